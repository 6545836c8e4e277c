"""Kill a training with SIGKILL at random moments, resume it each time, and compare it with an unbroken one.

Run it with the Python that has mtattn installed, on Linux or macOS.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import safetensors.numpy

from mtattn.runs.run import STATE, WEIGHTS, Run

STEPS_A_KILL = 16
MTATTN = (sys.executable, "-m", "mtattn")
CONFIG = """\
data: {source_lang: en, target_lang: de, train: pairs.tsv}
model: {embedding_size: 64, encoder_size: 64, decoder_size: 128, attention_size: 64, dropout: 0.2}
training: {batch_tokens: 500, checkpoint_every: 6, device: cpu, threads: 1}
"""


def start(folder: Path, steps: int) -> "subprocess.Popen[str]":
    flags = f"--config={folder.parent / 'config.yaml'}", f"--set=training.max_steps={steps}"
    command = [*MTATTN, "train", *flags, f"--out={folder}", "--resume"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def kill(process: "subprocess.Popen[str]", folder: Path, rng: Random, interval: float) -> str:
    """Saving takes little of the time, so some kills wait for it. Returns what the kill was aimed at."""
    aim = rng.choice(["start-up", "a save", "a save", "any step", "any step"])
    if aim == "start-up":
        time.sleep(rng.uniform(0, 3))
    else:
        next((line for line in process.stderr or [] if "dev BLEU" in line), None)
        stale = {*folder.glob("*.partial")}
        while aim == "a save" and process.poll() is None and not {*folder.glob("*.partial")} - stale:
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, 0.01 if aim == "a save" else interval))
    process.kill()
    process.communicate()
    if process.returncode != -9:
        sys.exit(f"error: the training ended with status {process.returncode} before it was killed")
    return aim


def outcome(folder: Path) -> tuple[object, ...]:
    run = Run.open(folder)
    state = {name: array.tobytes() for name, array in safetensors.numpy.load(run.read(STATE)).items()}
    del state["progress"]  # it has the times
    log = [(line.step, line.train_loss, line.dev_loss, line.dev_bleu, line.best) for line in run.read_log()]
    return run.manifest.finished, run.read(WEIGHTS), state, log


def main(kills: int, root: Path) -> None:
    steps, rng = STEPS_A_KILL * kills, Random(0)
    (root / "config.yaml").write_text(CONFIG)
    with (root / "pairs.tsv").open("wb") as file:
        subprocess.run([*MTATTN, "data", "sample", "--config=toy", "--count=400"], stdout=file, check=True)
    start(root / "unbroken", steps).communicate()
    log = Run.open(root / "unbroken").read_log()
    for number in range(1, kills + 1):
        aim = kill(start(root / "killed", steps), root / "killed", rng, log[-1].seconds / len(log))
        print(f"kill {number}, aimed at {aim}", file=sys.stderr)
    start(root / "killed", steps).communicate()
    if outcome(root / "killed") != outcome(root / "unbroken"):
        sys.exit("error: the two trainings differ")
    print(f"After {kills} kills, the weights, the optimiser and the log's scores are equal bit for bit.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args().kills, Path(temporary))

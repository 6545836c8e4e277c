"""Kill a training at random moments, resume it each time, and compare it with an unbroken one.

Run it with the Python that has mtattn installed, on Linux or macOS.
"""

import argparse
import signal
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


def start(folder: Path, settings: list[str]) -> "subprocess.Popen[str]":
    flags = f"--config={folder.parent / 'config.yaml'}", *(f"--set={each}" for each in settings)
    command = [*MTATTN, "train", *flags, f"--out={folder}", "--resume"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def kill(process: "subprocess.Popen[str]", folder: Path, rng: Random, interval: float) -> str:
    """Saving takes little of the time, so some kills wait for it. Says what it did."""
    aim = rng.choice(["start-up", "a save", "a save", "any step", "any step"])
    number = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGHUP, signal.SIGTERM])
    if aim == "start-up":
        time.sleep(rng.uniform(0, 3))
    else:
        next((line for line in process.stderr or [] if "dev BLEU" in line), None)
        stale = {*folder.glob("*.partial")}
        while aim == "a save" and process.poll() is None and not {*folder.glob("*.partial")} - stale:
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, 0.01 if aim == "a save" else interval))
    process.send_signal(number)
    process.communicate()
    if process.returncode not in (-number, 128 + number):
        sys.exit(f"error: the training ended with status {process.returncode} before it was killed")
    return f"{number.name} at {aim}"


def outcome(folder: Path) -> tuple[object, ...]:
    run = Run.open(folder)
    state = {name: array.tobytes() for name, array in safetensors.numpy.load(run.read(STATE)).items()}
    del state["progress"]  # it has the times
    log = [(line.step, line.train_loss, line.dev_loss, line.dev_bleu, line.best) for line in run.read_log()]
    return run.manifest.finished, run.read(WEIGHTS), state, log


def main(kills: int, changes: list[str], root: Path) -> None:
    settings, rng = [f"training.max_steps={STEPS_A_KILL * kills}", *changes], Random(0)
    (root / "config.yaml").write_text(CONFIG)
    with (root / "pairs.tsv").open("wb") as file:
        subprocess.run([*MTATTN, "data", "sample", "--config=toy", "--count=400"], stdout=file, check=True)
    start(root / "unbroken", settings).communicate()
    log = Run.open(root / "unbroken").read_log()
    for number in range(1, kills + 1):
        aim = kill(start(root / "killed", settings), root / "killed", rng, log[-1].seconds / len(log))
        print(f"kill {number}: {aim}", file=sys.stderr)
    start(root / "killed", settings).communicate()
    if outcome(root / "killed") != outcome(root / "unbroken"):
        sys.exit("error: the two trainings differ")
    print(f"After {kills} kills, the weights, the optimiser and the log's scores are equal bit for bit.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for train")
    arguments = parser.parse_args()
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the trainings would ignore it too
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.kills, arguments.set, Path(temporary))

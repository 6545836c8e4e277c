"""Race mtattn against OpenNMT-py and JoeyNMT on Multi30k, for docs/results.md.

Run it with the Python that has mtattn installed, on an idle Linux machine. It installs the peers into
an environment of their own.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean, median

from stopwatch import timed
from toolkits import (
    MTATTN,
    TRANSFORMER,
    Mtattn,
    OpenNMT,
    bleu_of_output,
    install_peers,
    joeynmt_speed,
    write_data,
)

from mtattn.config.loading import load_config
from mtattn.training.prepare import Prepared, prepare

RATES = (4e-3, 8e-3)
SEARCHES = {"Greedy": 1, "Beam 5": 5}
OWN_ATTENTION = Path(__file__).resolve().parent.parent / "docs/own-attention.md"
GOAL = 30  # dev BLEU
SPEED = "Training, target tokens a second"

Figures = dict[str, float]
Toolkit = Mtattn | OpenNMT


def training(toolkit: Toolkit) -> Figures:
    trained = toolkit.train(toolkit.rate)
    reached = (seconds for seconds, bleu in toolkit.dev_scores(trained) if bleu >= GOAL)
    figures = {
        "Parameters": trained.parameters,
        "Pairs seen": trained.pairs,
        SPEED: trained.tokens_per_second,
        "Three passes as a whole process, seconds": trained.process.seconds,
        f"Time to {GOAL} dev BLEU, seconds": next(reached, float("nan")),
        "Peak memory in training, MB": trained.process.megabytes,
    }
    for search, beam in SEARCHES.items():
        toolkit.translate("test", beam, 128)
        figures[f"{search}, test BLEU"] = bleu_of_output("test")
    return figures


def decoding(toolkit: Toolkit) -> Figures:
    sentences = len(Path("many.de").read_bytes().splitlines())
    start_up = median(toolkit.translate("one", 1, 1).seconds for _ in range(3))
    figures = {"Start-up, seconds to translate one sentence": start_up}
    for search, beam in SEARCHES.items():
        seconds = min(toolkit.translate("many", beam, size).seconds for size in toolkit.batch_sizes)
        figures[f"{search}, sentences a second"] = sentences / (seconds - start_up)
    return figures


def transformer(toolkit: Toolkit) -> Figures:
    trained = toolkit.transformer(steps=100)
    return {
        "Transformer: parameters": trained.parameters,
        "Pairs seen": trained.pairs,
        SPEED: trained.tokens_per_second,
    }


def race(measure: Callable[[Toolkit], Figures], prepared: Prepared, repeats: int) -> list[Figures]:
    """Measure the two in turn, print a table, and return our figures."""
    ours: list[Figures] = []
    theirs: list[Figures] = []
    for _ in range(repeats):
        for toolkit, figures in ((Mtattn(prepared), ours), (OpenNMT(prepared), theirs)):
            figures.append(measure(toolkit))
            print(toolkit.name, figures[-1], file=sys.stderr)
    _header("Measure", "mtattn", "OpenNMT-py", "Ratio (range)")
    for name in ours[0]:
        _row(name, [each[name] for each in ours], [each[name] for each in theirs])
    return ours


def race_all(prepared: Prepared, repeats: int) -> None:
    ours = race(training, prepared, repeats)
    race(decoding, prepared, repeats)
    race(transformer, prepare(load_config(TRANSFORMER)), repeats)

    joeynmt = [joeynmt_speed(prepared, steps=60) for _ in ours]
    speeds = [each[SPEED] for each in ours]
    _header(SPEED, "mtattn", "The other", "Ratio (range)")
    _row(f"JoeyNMT, with {joeynmt[0][1]:,} parameters", speeds, [speed for speed, _ in joeynmt])
    own = re.findall(r"```python\n(.*?)```", OWN_ATTENTION.read_text("utf-8"), re.DOTALL)[0]
    Path("my_attention.py").write_text(own, "utf-8")
    settings = [
        "model.attention=my_attention.Cosine",
        "model.layers=2",
        "model.cell=lstm",
    ]
    if "bf16" in Path("/proc/cpuinfo").read_text():
        settings.append("training.precision=bfloat16")
    _header(SPEED, "With the setting", "Without", "Ratio (range)")
    for setting in settings:
        pairs = [(Mtattn(prepared).speed(setting), Mtattn(prepared).speed()) for _ in speeds]
        _row(f"`{setting}`", *zip(*pairs, strict=True))

    _header("Seconds", "`mtattn --help`", "`import torch`", "Ratio (range)")
    commands = (*MTATTN, "--help"), (sys.executable, "-c", "import torch")
    _row("As a whole process", *([timed(*command).seconds for _ in range(5)] for command in commands))

    from products import print_shares  # last, since it imports torch

    print_shares(prepared, mean(speeds))


def tune(prepared: Prepared) -> None:
    _header("Dev BLEU after three passes, by learning rate", *map(str, RATES))
    for toolkit in (OpenNMT(prepared), Mtattn(prepared)):
        scores = []
        for rate in RATES:
            toolkit.train(rate)
            toolkit.translate("dev", 1, 128)
            scores.append(f"{bleu_of_output('dev'):.1f}")
        print(f"| {toolkit.name} | {' | '.join(scores)} |", flush=True)


def _header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'| --- ' * len(names)}|")


def _row(name: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    cells = [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (mean(ours), mean(theirs))]
    spread = f"{mean(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| {name} | {' | '.join(cells)} | {spread} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("runs/benchmark"), help="for the peers and data")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--tune", action="store_true", help="try each learning rate, in place of the race")
    parser.add_argument("--decoding", action="store_true", help="only decode, with the last race's models")
    parser.add_argument("--transformer", action="store_true", help="only race the Transformers' training")
    arguments = parser.parse_args()
    data = prepare(load_config("benchmark"))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    install_peers()
    write_data(data)
    if arguments.tune:
        tune(data)
    elif arguments.decoding:
        race(decoding, data, arguments.repeats)
    elif arguments.transformer:
        race(transformer, prepare(load_config(TRANSFORMER)), arguments.repeats)
    else:
        race_all(data, arguments.repeats)

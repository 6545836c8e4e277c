"""Race mtattn against OpenNMT-py and JoeyNMT on Multi30k, for docs/results.md.

Run it with the Python that has mtattn installed, on an idle Linux machine. It installs the peers into
an environment of their own.
"""

import argparse
import itertools
import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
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
from mtattn.training.plan import TrainingPlan, plan_training

RATES = (4e-3, 8e-3, 10e-3, 12e-3, 16e-3)  # that --tune tries
BUDGETS = (0.5, 1, 3)  # passes over the corpus
SEARCHES = {"Greedy": 1, "Beam 5": 5}
OWN_ATTENTION = Path(__file__).resolve().parents[2] / "docs/own-attention.md"
GOAL = 30  # dev BLEU
SPEED = "Training, target tokens a second"
SECONDS, DEV = "From raw text to a saved model, seconds", "Greedy, dev BLEU"

Figures = dict[str, float]
Curve = list[tuple[float, float]]  # the seconds and the dev BLEU of each budget
Toolkit = Mtattn | OpenNMT


def training(toolkit: Toolkit, passes: float) -> Figures:
    trained = toolkit.train(passes, toolkit.rates[passes])
    figures = {
        "Parameters": trained.parameters,
        "Pairs seen": trained.pairs,
        SPEED: trained.tokens_per_second,
        SECONDS: trained.seconds,
        "Peak memory in training, MB": trained.megabytes,
        DEV: _bleu(toolkit, "dev"),
    }
    if passes == max(BUDGETS):
        figures |= {f"{search}, test BLEU": _bleu(toolkit, "test", beam) for search, beam in SEARCHES.items()}
    return figures


def _bleu(toolkit: Toolkit, part: str, beam: int = 1) -> float:
    toolkit.translate(part, beam, 128)
    return bleu_of_output(part)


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


def race(measure: Callable[[Toolkit], Figures], toolkits: Sequence[Toolkit], repeats: int) -> list[Figures]:
    """Measure the toolkits in turns, print a table, and return the medians of each toolkit."""
    rounds: list[list[Figures]] = [[] for _ in toolkits]
    for _ in range(repeats):
        for toolkit, figures in zip(toolkits, rounds, strict=True):
            figures.append(measure(toolkit))
            print(toolkit.name, figures[-1], file=sys.stderr)
    _header("Measure", *(toolkit.name for toolkit in toolkits), "Ratio (range)")
    for name in rounds[0][0]:
        _row(name, *([each[name] for each in figures] for figures in rounds))
    return [{name: median(each[name] for each in figures) for name in figures[0]} for figures in rounds]


def race_budgets(toolkits: Sequence[Toolkit], repeats: int) -> list[Curve]:
    """Train each toolkit anew for each budget, as a user with that much time would."""
    medians = []
    for passes in BUDGETS:
        print(f"\nPasses: {passes}")
        medians.append(race(partial(training, passes=passes), toolkits, repeats))
    curves = [[(each[SECONDS], each[DEV]) for each in own] for own in zip(*medians, strict=True)]
    _header("Measure", *(toolkit.name for toolkit in toolkits), "Ratio")
    _row(f"Time to {GOAL} dev BLEU, seconds", *([time_to(GOAL, curve)] for curve in curves))
    return curves


def time_to(goal: float, curve: Curve) -> float:
    """Estimate when a score is reached, between the budgets on either side and with time on a log scale."""
    for (early, low), (late, high) in itertools.pairwise(curve):
        if low < goal <= high:
            return early * (late / early) ** ((goal - low) / (high - low))
    return math.nan


def plot(names: Sequence[str], curves: Sequence[Curve]) -> bytes:
    from mtattn.render.figures import Chart, Line, draw

    lines = [Line(name, *zip(*curve, strict=True)) for name, curve in zip(names, curves, strict=True)]
    title = "Multi30k, trained for a half, one and three passes"
    return draw(Chart(lines, "Seconds from raw text to a saved model", "Dev BLEU", title), "png")


def race_others(ours: Mtattn, plan: TrainingPlan, repeats: int) -> None:
    """Race JoeyNMT, and measure what some settings and the start-up cost."""
    speeds = [ours.speed() for _ in range(repeats)]
    joeynmt = [joeynmt_speed(plan, steps=60) for _ in speeds]
    _header(SPEED, "mtattn", "The other", "Ratio (range)")
    _row(f"JoeyNMT, with {joeynmt[0][1]:,} parameters", speeds, [speed for speed, _ in joeynmt])
    own = re.findall(r"```python\n(.*?)```", OWN_ATTENTION.read_text("utf-8"), re.DOTALL)[0]
    Path("my_attention.py").write_text(own, "utf-8")
    settings = [
        "model.attention=my_attention.Cosine",
        "model.layers=2",
        "model.cell=lstm",
    ]
    _header(SPEED, "With the setting", "Without", "Ratio (range)")
    for setting in settings:
        pairs = [(ours.speed(setting), ours.speed()) for _ in speeds]
        _row(f"`{setting}`", *zip(*pairs, strict=True))

    _header("Seconds", "`mtattn --help`", "`import torch`", "Ratio (range)")
    commands = (*MTATTN, "--help"), (sys.executable, "-c", "import torch")
    _row("As a whole process", *([timed(*command).seconds for _ in range(5)] for command in commands))

    from products import print_shares  # last, since it imports torch

    print_shares(plan, mean(speeds))


def tune(toolkits: Sequence[Toolkit]) -> None:
    _header("Dev BLEU by learning rate", "Passes", *map(str, RATES))
    for toolkit, passes in itertools.product(toolkits, BUDGETS):
        scores = []
        for rate in RATES:
            toolkit.train(passes, rate)
            scores.append(f"{_bleu(toolkit, 'dev'):.1f}")
        print(f"| {toolkit.name} | {passes} | {' | '.join(scores)} |", flush=True)


def _header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'| --- ' * len(names)}|")


def _row(name: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    cells = [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (median(ours), median(theirs))]
    spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| {name} | {' | '.join(cells)} | {spread} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("runs/benchmark"), help="for the peers and data")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--precision", default="auto", help="mtattn's, such as float32")
    parser.add_argument("--tune", action="store_true", help="try each learning rate, in place of the race")
    parser.add_argument("--decoding", action="store_true", help="only decode, with the last race's models")
    parser.add_argument("--transformer", action="store_true", help="only race the Transformers' training")
    arguments = parser.parse_args()
    data = plan_training(load_config("benchmark"))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    install_peers()
    write_data(data)
    ours = Mtattn(data, arguments.precision)
    both: list[Toolkit] = [ours, OpenNMT(data)]
    everything = not (arguments.tune or arguments.decoding or arguments.transformer)
    if arguments.tune:
        tune(both)
    if everything:
        curves = race_budgets(both, arguments.repeats)
    if everything or arguments.decoding:
        race(decoding, both, arguments.repeats)
    if everything or arguments.transformer:
        other = plan_training(load_config(TRANSFORMER))
        race(transformer, [Mtattn(other, arguments.precision), OpenNMT(other)], arguments.repeats)
    if everything:
        race_others(ours, data, arguments.repeats)
        Path("race.png").write_bytes(plot([toolkit.name for toolkit in both], curves))

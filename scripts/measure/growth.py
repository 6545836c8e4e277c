"""Time and memory against the size of a corpus, and of translate's input."""

import itertools
import json
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from stopwatch import timed
from toolkits import MTATTN

from mtattn.config.loading import load_config
from mtattn.corpus.parts import load_corpus
from mtattn.runs.run import Run
from mtattn.text.pairs import Pair

CORPORA = [(29_000, "tsv"), *((1_000_000, ending) for ending in ("tsv", "jsonl", "parquet"))]
LINES = (10_000, 100_000, 1_000_000)
STEPS = 50


def write_corpus(pairs: list[Pair], size: int, path: Path) -> None:
    """Repeat the pairs, each time with another number in front, so that no two are the same."""
    rng = Random(0)
    numbered = ((rng.randrange(10**6), pair) for pair in itertools.islice(itertools.cycle(pairs), size))
    rows = ({"de": f"{n} {source}", "en": f"{n} {target}"} for n, (source, target) in numbered)
    if path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"translation": [*rows]}), path)
        return
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            print(
                "\t".join(row.values()) if path.suffix == ".tsv" else json.dumps({"translation": row}),
                file=file,
            )


def train(pairs: list[Pair]) -> None:
    print("| Pairs | Format | Seconds before the first step | Tokens a second | Peak memory, MB |")
    print("| --- " * 5 + "|")
    for size, ending in CORPORA:
        with ProcessPoolExecutor(1) as pool:  # this process must stay smaller than those that it measures
            pool.submit(write_corpus, pairs, size, Path(f"corpus.{ending}")).result()
        shutil.rmtree("run", ignore_errors=True)
        settings = ["data.corpus=", f"data.train=corpus.{ending}", f"training.max_steps={STEPS}"]
        flags = [f"--set={setting}" for setting in (*settings, f"training.checkpoint_every={STEPS}")]
        process = timed(*MTATTN, "train", "--config", "benchmark", "--out", "run", *flags)
        ready, speed = process.find("^training ")[0][0], Run.open(Path("run")).read_log()[0].tokens_per_second
        print(f"| {size:,} | {ending} | {ready:.1f} | {speed:,.0f} | {process.megabytes:,.0f} |", flush=True)


def translate() -> None:
    """With the toy model, so that a million lines take minutes."""
    timed(*MTATTN, "train", "--config", "toy", "--out", "toy", "--set=training.max_steps=400")
    sentences = [source for source, _ in Run.open(Path("toy")).test_pairs() if len(source.split()) <= 10]
    print("\n| Lines | Seconds | Peak memory, MB |\n" + "| --- " * 3 + "|")
    for size in LINES:
        with Path("input").open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in itertools.islice(itertools.cycle(sentences), size))
        process = timed(*MTATTN, "translate", "toy", stdin=Path("input"))
        print(f"| {size:,} | {process.seconds:.1f} | {process.megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    multi30k = load_corpus(load_config("benchmark").data).train
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        train(multi30k)
        translate()

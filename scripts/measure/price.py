"""What attention costs: operations and time against length, for a source and a target equally long.

Run it with the Python that has mtattn installed. Given a run of toy-long, it times that run's
decoding instead.
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from mtattn.config.kinds import ATTENTION_KINDS
from mtattn.config.schema import ResolvedModel
from mtattn.model.context import make_context
from mtattn.model.seq2seq import Batch, Seq2Seq
from mtattn.runs.run import Run
from mtattn.translators.base import LoadOptions
from mtattn.translators.run import load_run

LENGTHS = [16, 64, 256, 512, 1024]
FITTED = 3  # the exponent is fitted to this many of the longest
BATCH, VOCABULARY = 16, 4000

Work = Callable[[], object]


def passes(kind: str, length: int) -> tuple[Work, Work]:
    """The whole forward pass with the default sizes, and just the calls that it makes for contexts."""
    config = ResolvedModel(attention=kind, query="current")
    model = Seq2Seq(config, VOCABULARY, VOCABULARY).eval()
    tokens, lengths = torch.randint(4, VOCABULARY, (BATCH, length)), torch.full((BATCH,), length)
    encoded = model.encoder(tokens, lengths)
    state, context = torch.randn(BATCH, 1, config.decoder_size), make_context(config).eval()

    def attention() -> None:
        memory = context.remember(encoded)
        for _ in range(length):
            memory = context(state, memory).memory

    return attention, lambda: model(Batch(tokens, lengths, tokens, tokens))


def millions_of_operations(work: Work) -> float:
    """torch counts the matrix products, a multiply-add as two. It leaves out tanh and softmax."""
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops() / BATCH / 1e6


def milliseconds(work: Work) -> float:
    return min(timeit.repeat(work, number=1, repeat=3)) / BATCH * 1000


def exponent(lengths: list[int], costs: list[float]) -> float:
    """The p of cost ∝ length^p: the slope on logarithmic axes."""
    return float(np.polyfit(np.log(lengths), np.log(costs), 1)[0])


def print_table(title: str, measure: Callable[[Work], float]) -> None:
    print(f"\n| {title} | Part | {' | '.join(f'{length:,}' for length in LENGTHS)} | Exponent |")
    print("| --- " * (len(LENGTHS) + 3) + "|")
    for kind in ATTENTION_KINDS:
        works = zip(*(passes(kind, length) for length in LENGTHS), strict=True)
        for part, each in zip(("attention", "whole model"), works, strict=True):
            if (kind, part) != ("none", "attention"):
                costs = [*map(measure, each)]
                cells = " | ".join(f"{cost:,.{1 if cost < 100 else 0}f}" for cost in costs)
                print(f"| `{kind}` | {part} | {cells} | {exponent(LENGTHS[-FITTED:], costs[-FITTED:]):.2f} |")


def print_decoding(folder: Path) -> None:
    """A trained toy-long model, from text to text."""
    translator, sources = (
        load_run(folder, LoadOptions()).quiet(),
        [pair.source for pair in Run.open(folder).test_pairs()],
    )
    print("\n| Words | Seconds for 30 sentences | For one alone |\n| --- | --- | --- |")
    for length in (100, 1000):
        some = [each for each in sources if len(each.split()) == length]
        times = (
            timeit.repeat(partial(translator.translate, each), number=1, repeat=5)
            for each in (some, some[:1])
        )
        print(f"| {length:,} | {' | '.join(f'{min(each):.3f}' for each in times)} |")


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    if sys.argv[1:]:
        print_decoding(Path(sys.argv[1]))
    else:
        with torch.no_grad():
            print_table("Million operations", millions_of_operations)
            print_table("Milliseconds", milliseconds)

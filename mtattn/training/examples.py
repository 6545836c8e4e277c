"""Sentence pairs as token ids, and the order in which training meets them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from mtattn.grouping import group


@dataclass(frozen=True)
class Examples:
    sources: list[list[int]]
    targets: list[list[int]]

    @property
    def target_tokens(self) -> int:
        """END included."""
        return sum(map(len, self.targets)) + len(self.targets)

    def epoch(self, batch_tokens: int, rng: Random) -> list[list[int]]:
        """Every row once, in shuffled batches of similar length. Each epoch has as many batches."""
        rows = list(range(len(self.targets)))
        rng.shuffle(rows)
        rows.sort(key=lambda row: (len(self.targets[row]), len(self.sources[row])))
        # A source counts once it is over twice its target, so that a lopsided pair cannot fill the memory.
        lengths = [max(len(t), len(s) // 2) + 1 for s, t in zip(self.sources, self.targets, strict=True)]
        batches = group(rows, lengths, batch_tokens)
        rng.shuffle(batches)
        return batches

    def batches(self, batch_tokens: int, seed: int) -> Iterator[list[int]]:
        """Epoch after epoch."""
        for epoch in itertools.count():
            yield from self.epoch(batch_tokens, Random(f"{seed} {epoch}"))

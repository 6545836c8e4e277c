"""Group sentences by the length of their source."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_MOST_BUCKETS = 7
_WELL_FILLED = 30


@dataclass(frozen=True)
class Bucket:
    min: int
    max: int
    rows: list[int]  # which sentences are in it

    @property
    def label(self) -> str:
        return f"{self.min}-{self.max}" if self.min < self.max else str(self.max)


def fill_buckets(lengths: Sequence[int], edges: Sequence[int]) -> list[Bucket]:
    """A bucket up to each edge, and one more for any sentences past the last."""
    longest = max(lengths)
    highs = [*edges, longest] if not edges or longest > edges[-1] else list(edges)
    lows = [min(1, *lengths), *(high + 1 for high in highs[:-1])]
    return [
        Bucket(low, high, [row for row, length in enumerate(lengths) if low <= length <= high])
        for low, high in zip(lows, highs, strict=True)
    ]


def even_edges(longest: int, width: int) -> list[int]:
    return list(range(width, longest + width, width))


def suitable_edges(lengths: Sequence[int]) -> list[int]:
    """Round edges that give a handful of buckets, with the thin ones at either end merged inwards."""
    usual = np.percentile(lengths, 98)
    widths = (step * 10**power for power in itertools.count() for step in (1, 2, 5))
    width = next(width for width in widths if usual <= width * _MOST_BUCKETS)
    fewest = min(_WELL_FILLED, max(1, len(lengths) // 4))
    return [
        edge
        for edge in even_edges(max(lengths), width)
        if fewest <= sum(length <= edge for length in lengths) <= len(lengths) - fewest
    ]

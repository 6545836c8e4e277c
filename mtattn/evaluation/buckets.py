"""Group sentences by the length of their source."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

_MOST_BUCKETS = 7


_WELL_FILLED = 30


_FAR_LONGER = 3  # times the median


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
    """Round edges that give a handful of buckets, with the thin ones at either end merged inwards.

    If most inputs would share the first while some are far longer, the buckets grow wider instead.
    """
    usual, median = np.percentile(lengths, [98, 50])
    width = next(width for width in _round_numbers() if usual <= width * _MOST_BUCKETS)
    fewest = min(_WELL_FILLED, max(1, len(lengths) // 4))
    edges = [
        edge
        for edge in even_edges(max(lengths), width)
        if fewest <= sum(length <= edge for length in lengths) <= len(lengths) - fewest
    ]
    is_crowded = not edges or edges[0] >= median
    if not (is_crowded and usual > _FAR_LONGER * median):
        return edges
    growing = {
        next(edge for edge in _round_numbers() if edge >= max(length, median / 2)) for length in set(lengths)
    }
    return sorted(growing)[:-1]


def _round_numbers() -> Iterator[int]:
    return (step * 10**power for power in itertools.count() for step in (1, 2, 5))

"""Sentence pairs as token ids, and the order in which training meets them."""

import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from mtattn.text.tokenizers import group


class Sentences:
    """Token ids end to end in one array: four bytes a token, a tenth of what lists of them take."""

    def __init__(self) -> None:
        self._ids, self._ends = array("i"), array("q", [0])

    def append(self, ids: Iterable[int]) -> None:
        self._ids.extend(ids)
        self._ends.append(len(self._ids))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, row: int) -> Sequence[int]:
        return self._ids[self._ends[row] : self._ends[row + 1]]

    @property
    def tokens(self) -> int:
        return len(self._ids)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self._ends).astype(np.int64)


@dataclass(frozen=True)
class Examples:
    sources: Sentences
    targets: Sentences

    @property
    def target_tokens(self) -> int:
        """END included."""
        return self.targets.tokens + len(self.targets)

    def tokens_in(self, rows: list[int]) -> int:
        """The target tokens of a batch, END included."""
        return sum(len(self.targets[row]) + 1 for row in rows)

    def epoch(self, batch_tokens: int, rng: Random) -> list[list[int]]:
        """Every row once, in shuffled batches of similar length. Each epoch has as many batches."""
        sources, targets = self.sources.lengths, self.targets.lengths
        shuffled = list(range(len(targets)))
        rng.shuffle(shuffled)
        rows = np.array(shuffled)[np.lexsort((sources[shuffled], targets[shuffled]))]
        # A source counts once it is over twice its target, so that a lopsided pair cannot fill the memory.
        batches = group(rows.tolist(), (np.maximum(targets, sources // 2) + 1).tolist(), batch_tokens)
        rng.shuffle(batches)
        return batches

    def batches(self, batch_tokens: int, seed: int, curriculum: int = 0) -> Iterator[list[int]]:
        """Epoch after epoch. Before step `curriculum`, a batch of too long sentences is passed over.

        Attention finds its alignments far sooner on short sentences, and those cost less too. The limit
        starts at the median target's length, and rises with the square of the step to the longest one's.
        """
        lengths, step = self.targets.lengths, 1
        median, longest = np.median(lengths), lengths.max()
        for epoch in itertools.count():
            batches = self.epoch(batch_tokens, Random(f"{seed} {epoch}"))
            widths = [lengths[rows].max() for rows in batches]
            first_limit = max(median, min(widths))  # some batch must pass
            for rows, width in zip(batches, widths, strict=True):
                progress = min(step / curriculum, 1) if curriculum else 1
                limit = first_limit + (longest - first_limit) * progress**2
                if width <= limit:
                    step += 1
                    yield rows

"""Which sentences of a long input have no counterpart in its translation. It needs no reference."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mtattn.text.languages import UNSPACED

KEPT_SHARE = 0.25  # of a sentence's weight must be found. Chosen with scripts/pretrained.py on dev data
_STEM = 5  # letters, so that "roten" matches "rotem"
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}.,;:!?\"()，。！？、；：]+")


@dataclass(frozen=True)
class JoinedInput:
    sentences: Sequence[str]
    alone: Sequence[str]  # the translation of each by itself
    output: str  # of all at once
    dropped: list[bool]


@dataclass(frozen=True)
class JoinedSize:
    """All the test sentences, in groups of one size."""

    size: int
    inputs: list[JoinedInput]
    length_ratio: float | None  # to the references or, without them, to the translations made alone
    score_if_split: float | None

    @property
    def dropped(self) -> float:
        return float(np.mean([one.dropped for one in self.inputs]))


class DropDetector:
    """Aligns the translations made alone with the joined output, in order and word by word.

    A word can be matched only once, so a dropped sentence cannot borrow the words of a similar one. Rare
    words weigh more, since "a man" proves little.
    """

    def __init__(self, translations: Sequence[str]) -> None:
        counts = Counter(stem for translation in translations for stem in set(_stems(translation)))
        self._weights = {stem: math.log(1 + len(translations) / count) for stem, count in counts.items()}

    def dropped(self, alone: Sequence[str], output: str) -> list[bool]:
        return [share < KEPT_SHARE for share in self.shares_found(alone, output)]

    def shares_found(self, alone: Sequence[str], output: str) -> list[float]:
        sentences = [_stems(translation) for translation in alone]
        wanted = [stem for stems in sentences for stem in stems]
        weights = np.array([self._weights[stem] for stem in wanted])
        owners = np.repeat(range(len(sentences)), [len(stems) for stems in sentences])
        found = _heaviest_common_subsequence(wanted, weights.tolist(), _stems(output))
        totals = np.bincount(owners, weights, len(sentences))
        matched = np.bincount(owners[found], weights[found], len(sentences))
        return [float(part / total) if total else 1.0 for part, total in zip(matched, totals, strict=True)]


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(text.casefold())]


def _heaviest_common_subsequence(wanted: list[str], weights: list[float], output: list[str]) -> list[int]:
    """The places in `wanted` of its words. best[i, j] is the weight for the first i and the first j words."""
    words = np.array(output, dtype=str)
    best = np.zeros((len(wanted) + 1, len(output) + 1))
    for i, (word, weight) in enumerate(zip(wanted, weights, strict=True)):
        best[i + 1, 1:] = np.maximum.accumulate(
            np.maximum(best[i, 1:], best[i, :-1] + weight * (words == word))
        )
    places, i, j = [], len(wanted), len(output)
    while i and j:
        if best[i, j] == best[i - 1, j]:
            i -= 1
        elif best[i, j] == best[i, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            places.append(i)
    return places

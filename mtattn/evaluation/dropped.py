"""Which sentences of a long input have no counterpart in its translation. It needs no reference."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtattn.evaluation.metrics import Metric
from mtattn.inspection.maps import AttentionMap
from mtattn.text.languages import UNSPACED
from mtattn.text.lines import is_wordless

# A sentence is kept if this share of it is found. It was chosen on dev data, with scripts/pretrained.py.
KEPT_SHARE = 0.25
MAX_LENGTH = 5000  # the longest input, in words or characters. The work of aligning grows with its square.
_STEM = 5  # letters, so that "roten" matches "rotem"
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}.,;:!?\"()，。！？、；：]+")
_TIE_BREAK = 1e-4


@dataclass(frozen=True)
class Passage:
    """An input of several sentences, and what its translation lost."""

    sentences: Sequence[str]
    alone: Sequence[str]  # the translation of each by itself
    output: str  # the translation of all sentences at once
    dropped: list[bool]


class WeightsByOutcome(NamedTuple):
    """The average attention weight of a source token, in the dropped sentences and in the kept ones."""

    is_dropped: list[bool]  # for each source token
    dropped: float | None
    kept: float | None


def weigh(attention: AttentionMap, passage: Passage) -> WeightsByOutcome:
    """Compare the attention that the dropped sentences got with that of the kept ones."""
    owners = attention.sentence_of_tokens(passage.sentences)
    fates = [None if owner is None else passage.dropped[owner] for owner in owners]

    def mean(wanted: bool) -> float | None:
        totals = [total for total, fate in zip(attention.totals, fates, strict=True) if fate is wanted]
        return fmean(totals) if totals else None

    return WeightsByOutcome([*map(bool, fates)], mean(True), mean(False))


class ShareDropped(Metric):
    """The percentage of sentences dropped.

    Its two counts are the sentences dropped and the sentences tested.
    """

    label, better = "dropped", -1


class DropDetector:
    """Finds dropped sentences. It aligns each sentence's own translation with the output for the whole input.

    A word can be matched only once, so a dropped sentence cannot borrow the words of a similar one. Rare
    words weigh more, since "a man" proves little.
    """

    def __init__(self, translations: Sequence[str]) -> None:
        """Learn which words are rare from `translations`, which has every sentence of the test translated
        alone.
        """
        counts = Counter(stem for translation in translations for stem in set(_stems(translation)))
        self._weights = {stem: math.log(1 + len(translations) / count) for stem, count in counts.items()}

    def examine(self, sentences: Sequence[str], alone: Sequence[str], output: str) -> Passage:
        shares = zip(sentences, self.shares_found(alone, output), strict=True)
        dropped = [share < KEPT_SHARE and not is_wordless(sentence) for sentence, share in shares]
        return Passage(sentences, alone, output, dropped)

    def shares_found(self, alone: Sequence[str], output: str) -> list[float]:
        """For each sentence, return the share of its own translation that is found in the whole output."""
        sentences = [_stems(translation) for translation in alone]
        wanted, written = [stem for stems in sentences for stem in stems], _stems(output)
        weights = np.array([self._weights[stem] for stem in wanted])
        owners = np.repeat(range(len(sentences)), [len(stems) for stems in sentences])
        is_whole = wanted == written
        found = [*range(len(wanted))] if is_whole else _heaviest_common_subsequence(wanted, weights, written)
        totals = np.bincount(owners, weights, len(sentences))
        matched = np.bincount(owners[found], weights[found], len(sentences))
        # A sentence may get no translation by itself. It is kept only if the output has words to spare.
        if_blank = float(len(written) > len(wanted))
        return [
            float(part / total) if total else if_blank for part, total in zip(matched, totals, strict=True)
        ]


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(text.casefold())]


def _heaviest_common_subsequence(
    wanted: list[str], weights: NDArray[np.float64], output: list[str]
) -> list[int]:
    """Return the places in `wanted` of the words that the output keeps.

    best[i, j] is the greatest weight that the first i wanted words and the first j output words share. Where
    a word could match in several places, it goes to the one where its neighbours match too.
    """
    same = np.pad(np.array(wanted, dtype=str)[:, None] == np.array(output, dtype=str), 1)
    best = np.zeros((len(wanted) + 1, len(output) + 1))
    for i, weight in enumerate(weights):
        gain = same[i + 1, 1:-1] * (weight + _TIE_BREAK * same[i, :-2] + _TIE_BREAK * same[i + 2, 2:])
        best[i + 1, 1:] = np.maximum.accumulate(np.maximum(best[i, 1:], best[i, :-1] + gain))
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

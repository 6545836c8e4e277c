"""Find the sentences of a long input that its translation leaves out. No reference is needed.

Each sentence is also translated alone, and the words of that translation are looked for in the translation of
the whole input. An output word can match only once, so a similar sentence cannot hide a missing one. Rare
words count for more, since finding "a man" proves little.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from mtattn.evaluation.bootstrap import Measurement
from mtattn.evaluation.metrics import Metric, Tally
from mtattn.evaluation.test_set import TestSet
from mtattn.inspection.maps import AttentionMap
from mtattn.text.lines import is_wordless
from mtattn.text.words import words

# A sentence is dropped if less than this share of its own translation is found. It was chosen on dev data.
KEPT_SHARE = 0.25
FAR_SHORTER = 2 / 3  # A text that has less than this share of its expected length has lost a part.
MAX_LENGTH = 5000  # the longest input, in words or characters. The work grows with the length squared.
_STEM = 5  # Only this many first letters of a word are compared, so that "kleinen" matches "kleiner".
_TIE_BREAK = 1e-4


@dataclass(frozen=True)
class Passage:
    """An input of several sentences, its translation, and what became of each sentence."""

    sentences: Sequence[str]
    alone: Sequence[str]  # the translation of each sentence by itself
    output: str
    dropped: list[bool]
    partly_lost: list[bool]

    @property
    def lost_text(self) -> bool:
        return any(self.dropped + self.partly_lost)


class ShareDropped(Metric):
    label, better = "dropped", -1


@dataclass(frozen=True)
class Dropping:
    passages: Mapping[int, Passage]  # by row
    dropped: Measurement  # in percent of the sentences
    partly_lost: Measurement
    length_ratios: list[float | None]  # the outputs' length over that of the translations made alone


def find_dropped(
    test: TestSet, outputs: Sequence[str], alone: Sequence[Sequence[str]], carried: Iterable[str] = ()
) -> Dropping:
    """Examine each input that has several sentences. `alone` has the translations of each one's sentences."""
    detector = DropDetector([*chain(*(alone[row] for row in test.distinct_rows))], carried)
    passages = {
        row: detector.examine(sentences, alone[row], outputs[row])
        for row, sentences in enumerate(test.sentences)
        if len(sentences) > 1
    }
    tested = [[row for row in rows if row in passages] for rows in test.groups]

    def share(fate: str) -> Measurement:
        counts = np.zeros((len(outputs), 2))
        for row, passage in passages.items():
            counts[row] = sum(getattr(passage, fate)), len(passage.sentences)
        return Measurement(test.with_spans(Tally(ShareDropped(), counts)), tested)

    def length_ratio(rows: list[int]) -> float | None:
        rows = [row for row in rows if row in passages] or rows
        expected = sum(len(words(text)) for row in rows for text in alone[row])
        return sum(len(words(outputs[row])) for row in rows) / expected if expected else None

    return Dropping(passages, share("dropped"), share("partly_lost"), [*map(length_ratio, test.groups)])


class DropDetector:
    def __init__(self, translations: Sequence[str], carried: Iterable[str] = ()) -> None:
        """Weigh each word by how rare it is in the `translations` of single sentences.

        The names and numbers in `carried` count for almost nothing, since mtattn puts them into a translation
        even if the model dropped their sentence.
        """
        counts = Counter(stem for translation in translations for stem in set(_stems(translation)))
        self._rarest = math.log(1 + len(translations))
        self._weights = {stem: math.log(1 + len(translations) / count) for stem, count in counts.items()}
        self._weights |= dict.fromkeys(_stems(" ".join(carried)), _TIE_BREAK)

    def examine(self, sentences: Sequence[str], alone: Sequence[str], output: str) -> Passage:
        own, written = [*map(_stems, alone)], _stems(output)
        wanted, owners = [*chain(*own)], np.repeat(range(len(own)), [*map(len, own)])
        weights = np.array([self._weights.get(stem, self._rarest) for stem in wanted])
        matches = _heaviest_common_subsequence(wanted, weights, written)
        found = np.bincount(owners[[*matches]], weights[[*matches]], len(own))
        totals = np.bincount(owners, weights, len(own))
        # A sentence whose own translation is blank counts as kept only if the output has words to spare.
        is_kept = np.where(totals > 0, found >= KEPT_SHARE * totals, len(written) > len(wanted))

        # A reworded sentence also lacks some words. But only a shortened one leaves too little room for them,
        # between the words of the kept sentences before it and after it.
        kept = {place: owners[index] for index, place in matches.items() if is_kept[owners[index]]}
        places, their_owners = np.array([-1, *kept, len(written)]), [*kept.values()]
        before, after = (np.searchsorted(their_owners, range(len(own)), side) for side in ("left", "right"))
        is_short = places[after + 1] - places[before] - 1 < FAR_SHORTER * np.array([*map(len, own)])

        has_words = ~np.array([*map(is_wordless, sentences)])
        dropped, partly_lost = has_words & ~is_kept, has_words & is_kept & is_short
        return Passage(sentences, alone, output, dropped.tolist(), partly_lost.tolist())


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in words(text)]


def _heaviest_common_subsequence(
    wanted: list[str], weights: NDArray[np.float64], output: list[str]
) -> dict[int, int]:
    """Match wanted words to output words in the same order, so that their total weight is the greatest.

    Return the index in `output` for each matched index in `wanted`. best[i, j] is the total for the first i
    wanted words and the first j output words. Of two equal places, the one whose neighbours match wins.
    """
    if wanted == output:
        return {index: index for index in range(len(wanted))}
    same = np.pad(np.array(wanted, dtype=str)[:, None] == np.array(output, dtype=str), 1)
    best = np.zeros((len(wanted) + 1, len(output) + 1))
    for i, weight in enumerate(weights):
        gain = same[i + 1, 1:-1] * (weight + _TIE_BREAK * same[i, :-2] + _TIE_BREAK * same[i + 2, 2:])
        best[i + 1, 1:] = np.maximum.accumulate(np.maximum(best[i, 1:], best[i, :-1] + gain))
    matches, i, j = [], len(wanted), len(output)
    while i and j:
        if best[i, j] == best[i - 1, j]:
            i -= 1
        elif best[i, j] == best[i, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            matches.append((i, j))
    return dict(reversed(matches))


def weigh(attention: AttentionMap, passage: Passage) -> tuple[float | None, float | None]:
    """Return the mean of the total weight that a source token got, in dropped sentences and in kept ones."""
    owners = attention.sentence_of_tokens(passage.sentences)
    fates = [None if owner is None else passage.dropped[owner] for owner in owners]

    def mean(wanted: bool) -> float | None:
        totals = [total for total, fate in zip(attention.totals, fates, strict=True) if fate is wanted]
        return fmean(totals) if totals else None

    return mean(True), mean(False)

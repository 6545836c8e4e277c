"""Find the sentences of a long input that its translation leaves out. No reference translation is needed."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtattn.evaluation.metrics import Metric
from mtattn.inspection.maps import AttentionMap
from mtattn.text.languages import UNSPACED
from mtattn.text.lines import is_wordless

# A sentence counts as kept if at least this fraction of its own translation is found in the whole output.
# The value was chosen on dev data, with scripts/measure/pretrained.py.
KEPT_SHARE = 0.25
MAX_LENGTH = 5000  # the longest input, in words or characters. The work grows with the length squared.
_STEM = 5  # Only this many first letters of a word are compared, so that "kleinen" matches "kleiner".
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}.,;:!?\"()，。！？、；：]+")
_TIE_BREAK = 1e-4


@dataclass(frozen=True)
class Passage:
    """An input of several sentences, its translation, and which sentences that translation left out."""

    sentences: Sequence[str]
    alone: Sequence[str]  # the translation of each sentence by itself
    output: str  # the translation of all sentences at once
    dropped: list[bool]


class WeightsByOutcome(NamedTuple):
    """The mean attention that a source token got, in the sentences that a translation dropped and kept.

    A dropped sentence is one that the translation left out. Each token's weights are first summed over all
    output steps.
    """

    is_dropped: list[bool]  # for each source token
    dropped: float | None
    kept: float | None


def weigh(attention: AttentionMap, passage: Passage) -> WeightsByOutcome:
    """Return the mean attention weight of a source token, in left-out sentences and in translated ones."""
    owners = attention.sentence_of_tokens(passage.sentences)
    fates = [None if owner is None else passage.dropped[owner] for owner in owners]

    def mean(wanted: bool) -> float | None:
        totals = [total for total, fate in zip(attention.totals, fates, strict=True) if fate is wanted]
        return fmean(totals) if totals else None

    return WeightsByOutcome([*map(bool, fates)], mean(True), mean(False))


class ShareDropped(Metric):
    """The percentage of source sentences that the translations left out (dropped).

    It is computed from two counts: the number of sentences dropped, and the number of sentences checked.
    """

    label, better = "dropped", -1


class DropDetector:
    """Finds the sentences of a long input that its translation left out.

    Each sentence is also translated alone, and the words of that translation are looked for in the
    translation of the whole input. An output word can be matched only once, so a missing sentence is not
    hidden by a similar sentence. Rare words count for more, since finding common words such as "a man" proves
    little.
    """

    def __init__(self, translations: Sequence[str], carried: Iterable[str] = ()) -> None:
        """Give each word in `translations` a weight that is higher for rarer words.

        `translations` has one item for each sentence of the test set: that sentence, translated alone.
        The names and numbers in `carried` count for almost nothing, since mtattn puts them into a translation
        even if the model dropped their sentence.
        """
        counts = Counter(stem for translation in translations for stem in set(_stems(translation)))
        self._weights = {stem: math.log(1 + len(translations) / count) for stem, count in counts.items()}
        self._weights |= dict.fromkeys(_stems(" ".join(carried)), _TIE_BREAK)

    def examine(self, sentences: Sequence[str], alone: Sequence[str], output: str) -> Passage:
        shares = zip(sentences, self.shares_found(alone, output), strict=True)
        dropped = [share < KEPT_SHARE and not is_wordless(sentence) for sentence, share in shares]
        return Passage(sentences, alone, output, dropped)

    def shares_found(self, alone: Sequence[str], output: str) -> list[float]:
        """For each text in `alone`, return the fraction of its words (0 to 1) that are found in `output`.

        `alone` has the translation of each sentence by itself, and `output` is the translation of all the
        sentences together. Rare words count for more than common words.
        """
        sentences = [_stems(translation) for translation in alone]
        wanted, written = [stem for stems in sentences for stem in stems], _stems(output)
        weights = np.array([self._weights[stem] for stem in wanted])
        owners = np.repeat(range(len(sentences)), [len(stems) for stems in sentences])
        is_whole = wanted == written
        found = [*range(len(wanted))] if is_whole else _heaviest_common_subsequence(wanted, weights, written)
        totals = np.bincount(owners, weights, len(sentences))
        matched = np.bincount(owners[found], weights[found], len(sentences))
        # A sentence's own translation may be blank. It then counts as kept only if the output has more words
        # than all the sentences' own translations together.
        if_blank = float(len(written) > len(wanted))
        return [
            float(part / total) if total else if_blank for part, total in zip(matched, totals, strict=True)
        ]


def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(text.casefold())]


def _heaviest_common_subsequence(
    wanted: list[str], weights: NDArray[np.float64], output: list[str]
) -> list[int]:
    """Return the indices in `wanted` of the words that also occur in `output`, in the same order.

    Each wanted word has a weight, and the matches with the greatest total weight are chosen. best[i, j] is
    that total for the first i wanted words and the first j output words. If a word could match in several
    places, it takes the place where its neighbours match too. The indices are returned from last to first.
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

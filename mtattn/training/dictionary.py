"""Make a small dictionary from sentence pairs, by counting which words occur together.

If "dog" is in nearly every translation of a sentence with "Hund", and in few others, it translates "Hund".
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, filterfalse, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtattn.text.items import find_letters, is_unspaced
from mtattn.text.pairs import Pair, sample

_MOST_PAIRS, _MOST_COMBINATIONS = 40_000, 8_000_000  # These keep the counting within a few seconds.
_FEWEST = 3  # Two terms must occur together this many times,
_LEAST_SHARE = 0.3  # and in this share of the sentences that have the term which is looked up.
_LEAST_LIFT = 2.5  # That must be this many times as often as by chance.
_LONGEST_UNSPACED = 4  # characters in a word of a script without spaces
# Half a Chinese word occurs at least as often as the word, so each character multiplies a score by this.
_WHOLE_WORD = 1.35
_DIGIT = re.compile(r"(?<![\d.,:])[2-9](?![.,:]?\d)")


class Dictionary(NamedTuple):
    forward: dict[str, str]  # the best target term for each source term
    backward: dict[str, str]

    @property
    def mutual(self) -> dict[str, str]:
        """Return the surest entries: those in which each term is the other's best translation."""
        return {
            source: target for source, target in self.forward.items() if self.backward.get(target) == source
        }

    @property
    def number_words(self) -> dict[str, str]:
        """Return entries such as "zwei": "two". They are known by translations that wrote a digit instead."""
        sources = {word for digit, word in self.backward.items() if digit.isdigit()}
        targets = {word for digit, word in self.forward.items() if digit.isdigit()}
        return {one: other for one, other in self.mutual.items() if one in sources or other in targets}


def learn_dictionary(pairs: Sequence[Pair]) -> Dictionary:
    sources, targets = [], []
    for source, target in sorted(sample(pairs, _MOST_PAIRS), key=lambda pair: len(pair.source)):
        ours, theirs = set(_DIGIT.findall(source)), set(_DIGIT.findall(target))
        sources.append(terms(source) | (ours - theirs))
        targets.append(terms(target, with_phrases=True) | (theirs - ours))
    (source_terms, source_ids), (target_terms, target_ids) = _numbered(sources), _numbered(targets)
    # Short sentences tell the most, so they are counted first.
    sizes = accumulate(len(one) * len(other) for one, other in zip(source_ids, target_ids, strict=True))
    used = max(sum(size <= _MOST_COMBINATIONS for size in sizes), 1)
    source_ids, target_ids, width = source_ids[:used], target_ids[:used], max(len(target_terms), 1)

    combinations = [(s[:, None] * width + t).ravel() for s, t in zip(source_ids, target_ids, strict=True)]
    codes, together = np.unique(np.concatenate(combinations), return_counts=True)
    (s, t), together = np.divmod(codes[together >= _FEWEST], width), together[together >= _FEWEST]
    with_s, with_t = np.bincount(np.concatenate(source_ids))[s], np.bincount(np.concatenate(target_ids))[t]
    # Local mutual information: how often two terms meet, times the log of how much more often than by chance.
    lifts = together * used / (with_s * with_t)
    scores = together * np.log(lifts)

    def best(keys: list[str], values: list[str], shares: NDArray[np.float64]) -> dict[str, str]:
        # A later entry replaces an earlier one, so the best comes last. Of two equals, the longer one wins.
        bonuses = [_WHOLE_WORD ** (len(value) - 1) if is_unspaced(value) else 1 for value in values]
        order = np.lexsort((np.array([*map(len, values)]), scores * np.array(bonuses))).tolist()
        winners = {keys[row]: row for row in order}
        return {
            key: values[row]
            for key, row in winners.items()
            if shares[row] >= _LEAST_SHARE and lifts[row] >= _LEAST_LIFT
        }

    ours_met, theirs_met = [source_terms[i] for i in s.tolist()], [target_terms[i] for i in t.tolist()]
    return Dictionary(
        best(ours_met, theirs_met, together / with_s), best(theirs_met, ours_met, together / with_t)
    )


def terms(text: str, with_phrases: bool = False) -> set[str]:
    """Return a text's words, and perhaps its phrases. Without spaces, any few characters may be a word."""
    words = find_letters(text.lower())
    spaced = [*filterfalse(is_unspaced, words)]
    found = {*spaced, *map(" ".join, pairwise(spaced if with_phrases and spaced == words else []))}
    for run in set(words) - found:
        found |= {run[i : i + size] for i in range(len(run)) for size in range(1, _LONGEST_UNSPACED + 1)}
    return found


def _numbered(sentences: list[set[str]]) -> tuple[list[str], list[NDArray[np.int64]]]:
    """Return a list of the frequent terms, and for each sentence the places of its terms in that list."""
    counts = Counter(chain.from_iterable(sentences))
    frequent = sorted(term for term, count in counts.items() if count >= _FEWEST)
    ids = {term: number for number, term in enumerate(frequent)}
    return frequent, [np.array([ids[term] for term in own if term in ids], np.int64) for own in sentences]

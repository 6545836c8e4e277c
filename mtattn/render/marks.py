"""Mark how a translation differs from its reference, by counting words as BLEU does."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import regex
from rapidfuzz.distance import LCSseq

from mtattn.text.words import WORD

# A word or a sign, with the spaces and invisible characters before it.
_TOKEN = regex.compile(rf"([\s\p{{Cf}}]*)({WORD.pattern}|[^\s\p{{Cf}}])", regex.V1)

Stretches = list[tuple[str, str]]  # the pieces of a text, each as (kind, text)


class Marks(NamedTuple):
    translation: Stretches  # "equal", "moved" or "extra"
    reference: Stretches  # "equal" or "missing"

    @property
    def lacks_words(self) -> bool:
        return any(kind == "missing" for kind, _ in self.reference)


def marks(translation: str, reference: str) -> Marks:
    """Mark a word as extra or missing only as often as one text has more of it than the other.

    Any other word is equal if it stands in the same order in both texts, and otherwise it has moved.
    """
    ours, theirs = tokens(translation), tokens(reference)
    blocks = LCSseq.editops(ours, theirs).as_matching_blocks()

    def kinds(own: list[str], others: list[str], in_order: set[int], spare: str, moved: str) -> Iterable[str]:
        excess = Counter(own) - Counter(others)
        for place, word in enumerate(own):
            excess[word] -= place not in in_order
            yield "equal" if place in in_order else spare if excess[word] >= 0 else moved

    here, there = ({block[side] + n for block in blocks for n in range(block.size)} for side in (0, 1))
    return Marks(
        _stretches(translation, kinds(ours, theirs, here, "extra", "moved")),
        _stretches(reference, kinds(theirs, ours, there, "missing", "equal")),
    )


def marked_words(text: str, kinds: Mapping[str, str]) -> Stretches:
    """Give each word or sign of the text its kind in `kinds`, if it has one there."""
    return _stretches(text, (kinds.get(word, "equal") for word in tokens(text)))


def tokens(text: str) -> list[str]:
    return [word for _, word in _TOKEN.findall(text)]


def _stretches(text: str, kinds: Iterable[str]) -> Stretches:
    marked = zip(kinds, map("".join, _TOKEN.findall(text)), strict=True)
    groups = itertools.groupby(marked, key=lambda token: token[0])
    return [(kind, "".join(piece for _, piece in group)) for kind, group in groups]

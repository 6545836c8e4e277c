"""Align a translation with its reference, to mark what is wrong, only moved, or missing."""

import difflib
import itertools
import re
from dataclasses import dataclass

from mtattn.text.languages import CJK

_WORD = re.compile(rf"\s*(?:[{CJK}]|[^\s{CJK}.,;:!?\"()，。！？、；：]+|\S)")  # with the space before it
_FURTHEST_MOVE = 6  # words: about a clause

Stretches = list[tuple[str, str]]  # "equal", "moved", "wrong" or "missing", and the text


@dataclass(frozen=True)
class Differences:
    translation: Stretches
    reference: Stretches

    @property
    def lacks_words(self) -> bool:
        return any(kind == "missing" for kind, _ in self.reference)


def differences(translation: str, reference: str) -> Differences:
    spaced = _WORD.findall(translation), _WORD.findall(reference)
    ours, theirs = ([word.strip() for word in side] for side in spaced)
    partners = _aligned(ours, theirs)
    our_kinds = ["equal" if place in partners else "wrong" for place in range(len(ours))]
    their_kinds = ["missing"] * len(theirs)
    for place in partners.values():
        their_kinds[place] = "equal"
    for first, last in _runs_of_wrong(our_kinds):
        expected = partners.get(first - 1, -1) + 1  # where the alignment stands in the reference
        if (
            last - first > _FURTHEST_MOVE // 2
        ):  # a whole clause is not right for having a few of the right words
            continue
        near = range(max(expected - _FURTHEST_MOVE, 0), min(expected + _FURTHEST_MOVE + 1, len(theirs)))
        for place in range(first, last):
            same = [at for at in near if their_kinds[at] == "missing" and theirs[at] == ours[place]]
            if same:
                our_kinds[place], their_kinds[same[0]] = "moved", "equal"
    return Differences(_stretches(our_kinds, spaced[0]), _stretches(their_kinds, spaced[1]))


def _aligned(ours: list[str], theirs: list[str]) -> dict[int, int]:
    """For each of our words that is in its place, that place. A short match amid wrong words is chance."""
    *blocks, _ = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    partners: dict[int, int] = {}
    for number, block in enumerate(blocks):
        wrong_before = block.a - (blocks[number - 1].a + blocks[number - 1].size if number else 0)
        wrong_after = (blocks[number + 1].a if number + 1 < len(blocks) else len(ours)) - block.a - block.size
        if min(wrong_before, wrong_after) <= block.size:
            partners |= {block.a + n: block.b + n for n in range(block.size)}
    return partners


def _runs_of_wrong(kinds: list[str]) -> list[tuple[int, int]]:
    return [found.span() for found in re.finditer("w+", "".join(kind[0] for kind in kinds))]


def _stretches(kinds: list[str], words: list[str]) -> Stretches:
    groups = itertools.groupby(zip(kinds, words, strict=True), key=lambda marked: marked[0])
    return [(kind, "".join(word for _, word in group)) for kind, group in groups]

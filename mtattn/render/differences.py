"""Which words of a translation are wrong, missing or only moved."""

import difflib
import itertools
import re
from dataclasses import dataclass

from mtattn.text.languages import CJK

_WORD = re.compile(rf"\s*(?:[{CJK}]|[^\s{CJK}.,;:!?\"()，。！？、；：]+|\S)")  # with the space before it


@dataclass(frozen=True)
class Differences:
    stretches: list[tuple[str, str]]  # of the translation: "equal", "moved" or "wrong", and the text
    missing: list[str]  # of the reference


def differences(translation: str, reference: str) -> Differences:
    spaced = _WORD.findall(translation)
    ours, theirs = [*map(str.strip, spaced)], [*map(str.strip, _WORD.findall(reference))]
    blocks = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    in_place = {block.a + n: block.b + n for block in blocks for n in range(block.size)}
    matched, kinds = {*in_place.values()}, []
    missing = [word for place, word in enumerate(theirs) if place not in matched]
    for place, word in enumerate(ours):
        kinds.append("equal" if place in in_place else "moved" if word in missing else "wrong")
        if kinds[-1] == "moved":
            missing.remove(word)
    groups = itertools.groupby(zip(kinds, spaced, strict=True), key=lambda each: each[0])
    return Differences([(kind, "".join(word for _, word in words)) for kind, words in groups], missing)

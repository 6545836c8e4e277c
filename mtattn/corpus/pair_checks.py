"""Look for pairs that would teach a model the wrong thing. A check is a function and an entry in CHECKS."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from html.entities import html5
from statistics import median
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from mtattn.errors import shortened
from mtattn.text.languages import Languages, other_language
from mtattn.text.pairs import Pair
from mtattn.text.words import words

Found = dict[int, str]  # for the index of each faulty pair, the text for the {} in Check.problem

_KEY = re.compile(
    r'[\[("#]?(\d++(?:[.:/-]\d+)*+\b|\w++(?:[./-]\w+|:\d+)*+)'  # such as 17, 3:16 or menu.open
    r'(?:"? ?([=|\])、.:：;,])| )[ |]*(?=\S)',  # the mark or the space that ends it
    re.ASCII,
)
_LIST_ITEM = re.compile(r"\(?\d{1,3}(\.\d+)*[.)、 ]")
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,31};)")
_FEWEST_SOURCES, _SURELY_TOO_MANY_SOURCES = 10, 50  # numbers of different sources with the same target
_PARAPHRASE = 55  # Two sources that share this percentage of their characters may mean the same.


def swapped_sides(pairs: Sequence[Pair], languages: Languages) -> Found:
    return {index: "" for index, pair in enumerate(pairs) if _is_swapped(pair, languages)}


def wrong_language(pairs: Sequence[Pair], languages: Languages) -> Found:
    found: Found = {}
    for index, pair in enumerate(pairs):
        if not _is_swapped(pair, languages):
            for side, tag, other in _wrong_sides(pair, languages):
                found[index] = f'a {side} that looks like "{other}" and not "{tag}"'
    return found


def copied_source(pairs: Sequence[Pair], languages: Languages) -> Found:
    """A name is often the same in two languages, so short copies count only if most pairs are copies."""
    if not languages.are_a_translation:
        return {}
    copies = [index for index, pair in enumerate(pairs) if _is_copy(pair)]
    if 2 * len(copies) <= len(pairs):
        copies = [index for index in copies if _is_a_phrase(pairs[index].source)]
    return dict.fromkeys(copies, "")


def repeated_target(pairs: Sequence[Pair], languages: Languages) -> Found:
    """Find a target that is given for many unrelated sources, as the footer of a web page is."""
    if not languages.are_natural:
        return {}  # In a task such as classification, many inputs have the same answer.
    counts, sources = Counter(pair.target for pair in pairs), defaultdict(set)
    for source, target in pairs:
        if counts[target] >= _FEWEST_SOURCES:
            sources[target].add(source)
    repeated = {target for target, own in sources.items() if _are_unrelated(sorted(own))}
    return {n: f'"{shortened(pair.target, 60)}"' for n, pair in enumerate(pairs) if pair.target in repeated}


def markup_entities(pairs: Sequence[Pair], languages: Languages) -> Found:
    found: Found = {}
    for index, (source, target) in enumerate(pairs):
        if "&" in source or "&" in target:
            for name in _ENTITY.findall(f"{source} {target}"):
                if name.startswith("#") or name in html5:
                    found.setdefault(index, f"&{name}")
    return found


def leading_keys(pairs: Sequence[Pair], languages: Languages) -> Found:
    """Find the pairs whose sides start with the same id or number, as in "17. Hello" or "menu.open=Open"."""
    if not languages.are_natural:
        return {}
    found: Found = {}
    for index, pair in enumerate(pairs):
        if pair.source[:1] == pair.target[:1] and (key := _shared_key(pair)):
            found[index] = f'"{key}"'
    if 2 * len(found) > len(pairs):
        return found
    # In real text, some sentences are the numbered items of a list.
    return {index: key for index, key in found.items() if not _LIST_ITEM.match(pairs[index].source)}


class Check(NamedTuple):
    find: Callable[[Sequence[Pair], Languages], Found]
    problem: str  # It follows "In 40 of 800 pairs,". The commonest text that `find` returned replaces {}.
    remedy: str
    is_slow: bool = False  # A slow check looks at only a sample of a large corpus.


CHECKS = [
    Check(swapped_sides, "the two sides are swapped", "Exchange them in those pairs", is_slow=True),
    Check(
        wrong_language,
        "a side is in another language, such as {}",
        "Remove those pairs, or correct the two languages that you named",
        is_slow=True,
    ),
    Check(copied_source, "the target is a copy of the source", "Translate or remove those pairs"),
    Check(repeated_target, "one target, such as {}, stands for many different sources", "Remove those pairs"),
    Check(
        markup_entities,
        "there is an HTML entity, such as {}",
        "Turn the entities into characters, as Python's html.unescape does",
    ),
    Check(
        leading_keys,
        "both sides begin with the same key or number, such as {}",
        "Remove the keys, or put them in a column of their own",
        is_slow=True,
    ),
]


@lru_cache(8192)  # Two checks ask about the same pairs.
def _wrong_sides(pair: Pair, languages: Languages) -> list[tuple[str, str, str]]:
    """Return each side that is in another language: its name, the tag it should have, and the one it has."""
    if _is_copy(pair):  # copied_source reports these pairs.
        return []
    return [
        (side, language.tag, other)
        for side, text, language in zip(Pair._fields, pair, (languages.source, languages.target), strict=True)
        if _is_a_phrase(text) and (other := other_language(text, language))
    ]


def _is_swapped(pair: Pair, languages: Languages) -> bool:
    """Tell whether a side is in the wrong language, but none would be if the two were exchanged."""
    source, target = pair
    return bool(_wrong_sides(pair, languages)) and not (
        other_language(source, languages.target) or other_language(target, languages.source)
    )


def _is_a_phrase(text: str) -> bool:
    return sum(not word.isnumeric() for word in words(text[:80])) >= 3


def _is_copy(pair: Pair) -> bool:
    source, target = pair
    return abs(len(source) - len(target)) < 4 and _plain(source) == _plain(target)


def _plain(text: str) -> str:
    return text.casefold().strip(' .!?"。！？')


def _are_unrelated(sources: list[str]) -> bool:
    if not _FEWEST_SOURCES <= len(sources) < _SURELY_TOO_MANY_SOURCES:
        return len(sources) >= _SURELY_TOO_MANY_SOURCES
    return median(map(ratio, sources, sources[len(sources) // 2 :])) < _PARAPHRASE


def _shared_key(pair: Pair) -> str | None:
    """Return the key that starts both sides, unless it may be a word, as in "2 men walk"."""
    first, second = _KEY.match(pair.source), _KEY.match(pair.target)
    if not (first and second and first.groups() == second.groups()):
        return None
    key, mark = first.groups()
    if mark == "=":
        return key if len(key) > 1 or key.isdigit() else None  # "x = 3" is a formula.
    if key.isalpha() and not key[0].islower():
        return None  # It is a name, as in "Tom: Hello."
    if mark and mark not in ".,;":
        return key
    source, target = pair.source[first.end() :], pair.target[second.end() :]
    starts_anew = not (source[0].islower() or target[0].islower())
    has_no_capitals = not key.isalpha() and source.islower() and target.islower()
    # In a date such as "3 May 2020", the 3 is not a key, because no sentence follows it.
    is_a_sentence = (len(source) > 1 and source[-1] in ".!?。") or _is_a_phrase(source)
    return key if is_a_sentence and (starts_anew or has_no_capitals) else None

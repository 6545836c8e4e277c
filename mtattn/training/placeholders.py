"""Teach the model to carry a placeholder token from the source to the right place in the translation.

Some training pairs are rewritten: "Anna has 12 cats" → "Anna a 12 chats" becomes "① has ❶ cats" → "① a ❶
chats". text/typed.py does the same to a user's sentence, and puts the real name and number back afterwards.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from random import Random
from typing import NamedTuple

from mtattn.text.items import (
    ALL_PLACEHOLDERS,
    LETTERS,
    PLACEHOLDERS,
    Kind,
    Span,
    find_items,
    find_letters,
    occurrences,
)
from mtattn.text.languages import Language
from mtattn.text.lexicon import Lexicon, usual_spellings
from mtattn.text.pairs import Pair, sample
from mtattn.training.dictionary import learn_dictionary, terms

_RARE = 20  # A model does not learn to spell a name that it sees fewer times than this.
_FEWEST = 5  # A placeholder is used only if this many training pairs had it.
# The share of the pairs that should have a placeholder of each kind. Chosen on dev data.
_SHARES: dict[Kind, float] = {"name": 0.05, "number": 0.02}


class Swap(NamedTuple):
    """The places in a pair's source and target at which one placeholder will stand."""

    source: Span
    target: Span
    kind: Kind


def with_placeholders(
    pairs: Sequence[Pair], source: Language, has_tokens: bool
) -> tuple[list[Pair], Lexicon]:
    """Return the pairs as the model should learn them, and the lexicon of their text.

    They stay as they are unless the tokeniser `has_tokens` for placeholders.
    """
    words, dictionary = usual_spellings(pair.source for pair in pairs), learn_dictionary(pairs)
    target_words = usual_spellings(pair.target for pair in sample(pairs, 50_000))
    spelt = {word.lower(): word for word, _ in reversed(target_words.most_common())}
    taught, names = list(pairs), set()
    if has_tokens:
        names = _rare_names(pairs, words, source)
        swaps = [_shared_items(pair, names) for pair in pairs]
        numbers = dictionary.number_words
        others = {one: other for one, other in dictionary.mutual.items() if one not in numbers}
        capitals = {
            word.lower() for word in words if word[1:] and word.istitle() and word.lower() not in words
        }
        name_like = {
            one: other
            for one, other in others.items()
            if one in capitals or (other[1:] and spelt.get(other, "").istitle())
        }
        _add_stand_ins(pairs, swaps, "name", name_like or others)
        _add_stand_ins(pairs, swaps, "number", numbers)
        taught = [_swapped(pair, own) if own else pair for pair, own in zip(pairs, swaps, strict=True)]
    # Without spaces, a few characters may be a whole sentence, so only the surest entries count as words.
    entries = dictionary.forward if source.has_spaces else dictionary.mutual
    lexicon = replace(
        Lexicon.of_sentences(pairs),
        words=[word for word, _ in words.most_common() if word not in names],
        has_all_words=True,
        dictionary={
            one: " ".join(spelt.get(word, word) for word in other.split())
            for one, other in sorted(entries.items())
            if not one.isdigit()
        },
        placeholders="".join(
            one for one in ALL_PLACEHOLDERS if sum(one in pair.target for pair in taught) >= _FEWEST
        ),
    )
    return taught, lexicon


def _rare_names(pairs: Sequence[Pair], words: Counter[str], source: Language) -> set[str]:
    """Return the rare source words that look like names, and that most translations copy."""
    rare = {
        word
        for word, count in words.items()
        if count < _RARE and word[1:] and not (source.has_spaces and word == word.lower())
    }
    seen: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    for pair in pairs:
        if own := rare.intersection(find_letters(pair.source)):
            seen.update(own)
            copied.update(own.intersection(find_letters(pair.target)))
    return {word for word, count in copied.items() if 2 * count > seen[word]}


def _shared_items(pair: Pair, names: set[str]) -> list[Swap]:
    """Return the items and the `names` that stand on both sides of the pair."""
    source, target = pair
    found = find_items(source)
    for word in LETTERS.finditer(source) if names.intersection(find_letters(source)) else []:
        if word[0] in names:
            start, end = word.span()
            if found and found[-1][1] == "name" and source[found[-1][0][1] : start] in (" ", "-"):
                start = found.pop()[0][0]  # "Anna Schmidt" is one name.
            found.append(((start, end), "name"))
    swaps: list[Swap] = []
    for span, kind in found:
        choices = (Swap(span, there, kind) for there in occurrences(source[slice(*span)], target))
        swaps += [swap for swap in choices if _is_free(swap, swaps)][:1]
    return swaps


def _add_stand_ins(
    pairs: Sequence[Pair], swaps: list[list[Swap]], kind: Kind, entries: dict[str, str]
) -> None:
    """Let words and their translations in `entries` play the part of items, until enough pairs have one.

    Some corpora, such as captions of photographs, have almost no real names or numbers to learn from.
    """
    wanted = int(_SHARES[kind] * len(pairs)) - sum(any(one.kind == kind for one in own) for own in swaps)
    rng = Random(kind)
    # At most half of the pairs are looked at, so that the model still learns the words themselves.
    for row in rng.sample(range(len(pairs)), len(pairs) // 2):
        if wanted <= 0:
            return
        source, target = (side.lower() for side in pairs[row])
        if swaps[row] or len(source + target) != len("".join(pairs[row])):  # "İ" grows in lower case.
            continue
        known = sorted(terms(source) & entries.keys())
        for term in rng.sample(known, min(rng.randint(1, 2), len(known))):
            here, there = occurrences(term, source), occurrences(entries[term], target)
            if len(here) == len(there) == 1:
                swap = Swap(here[0], there[0], kind)
                # A name has no article, so it stands for both words of "A man" at the start of a sentence.
                if kind == "name" and all(
                    re.fullmatch(r"\w+ ", side[:start])
                    for side, (start, _) in ((source, here[0]), (target, there[0]))
                ):
                    swap = Swap((0, here[0][1]), (0, there[0][1]), kind)
                swaps[row] += [swap] * _is_free(swap, swaps[row])
        wanted -= bool(swaps[row])


def _is_free(swap: Swap, others: list[Swap]) -> bool:
    """Tell whether a swap overlaps none of the others, in the source or in the target."""
    spans = [pair for other in others for pair in zip(swap[:2], other[:2], strict=True)]
    return all(ours[1] <= theirs[0] or theirs[1] <= ours[0] for ours, theirs in spans)


def _swapped(pair: Pair, swaps: list[Swap]) -> Pair:
    """Put the same placeholder in the place of each item, on both sides of the pair. Marks are taken out."""
    source, target = list(pair.source), list(pair.target)
    placeholders = {kind: cycle(own or [""]) for kind, own in PLACEHOLDERS.items()}
    for swap in sorted(swaps):
        placeholder = next(placeholders[swap.kind])
        for characters, (start, end) in ((source, swap.source), (target, swap.target)):
            characters[start:end] = [placeholder] + [""] * (end - start - 1)
    swapped = Pair(*(" ".join("".join(characters).split()) for characters in (source, target)))
    return swapped if all(swapped) else pair

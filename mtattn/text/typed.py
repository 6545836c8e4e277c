"""From typed text to the model.

A small model knows only text like its training text. So `prepare` gives it such text, and notes what it took
away or changed. text/restoring.py then undoes that in the translation:

    typed        1. „ANNA SIEHT 12 HUNDE“
    prepared     ① sieht ❶ Hunde.
    translated   ① sees ❶ dogs.
    restored     1. „ANNA SEES 12 DOGS“
"""

import re
from dataclasses import dataclass, field
from itertools import cycle

import regex

from mtattn.text.items import LETTERS, PLACEHOLDERS, Item, Kind, find_items, occurrences
from mtattn.text.lexicon import FINAL_STOP, Lexicon
from mtattn.text.sentences import LIST_MARKER
from mtattn.text.spelling import Speller

# While a text is worked on, each of its items is one private character, so that no rule can damage it.
# That character is the item's "key".
KEYS = "\U000f0000-\U0010ffff"
KEY = re.compile(f"[{KEYS}]")
_LONGEST = 50_000  # characters. The tokeniser refuses a longer text anyway.
_PAIRED = '"“”„«»「」『』()（）'
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}:\"“„«]")
# An item that follows the sentence, as in "Look here: ADDRESS".
_LAST_ITEM = regex.compile(rf"(?r)(?:[:：] ?|(?<=\p{{Sentence_Terminal}}) )[{KEYS}]$")


class Items(dict[str, Item]):
    """The items that were taken out of a sentence, by their keys."""

    def take(self, text: str, kind: Kind) -> str:
        key = chr(ord(KEYS[0]) + len(self))
        self[key] = Item(text, kind)
        return key

    @property
    def marks(self) -> str:
        return "".join(key for key, item in self.items() if item.kind == "mark")

    def longest_first(self) -> list[tuple[str, Item]]:
        return sorted(self.items(), key=lambda entry: -len(entry[1].text))


@dataclass(frozen=True)
class Prepared:
    text: str  # what the model reads
    answer: str | None = None  # It stands in for the model's output, if the model is not needed.
    items: Items = field(default_factory=Items)
    keyed: str = ""  # the sentence without its wrapping, with a key for each item
    placeholders: dict[str, str] = field(default_factory=dict)  # for each key in `keyed`. It may be blank
    before: str = ""  # the wrapping
    after: str = ""
    added_stop: bool = False
    in_capitals: bool = False


def prepare(sentence: str, speller: Speller) -> Prepared:
    if len(sentence) > _LONGEST:
        return Prepared(sentence)
    items, lexicon = Items(), speller.lexicon
    marker, text = _without_marker(sentence)
    for (start, end), kind in reversed(find_items(text)):
        text = text[:start] + items.take(text[start:end].translate(_WIDE_DIGITS), kind) + text[end:]
    before, text, after = _unwrapped(text, items, lexicon.source_stops)
    typed = _folded(text, speller, items)
    keyed = _respelt(typed, speller, items)
    placeholders = _placeholders(keyed, items, lexicon)
    text = _with_placeholders(keyed, placeholders)
    if not LETTERS.search(text):
        return Prepared("", answer=sentence)
    added_stop = bool(lexicon.source_stops) and not FINAL_STOP.search(text) and text[-1] not in ",;:，；："
    return Prepared(
        text + lexicon.source_stops[:1] * added_stop,
        _looked_up(keyed, typed, lexicon),
        items,
        keyed,
        placeholders,
        marker + before,
        after,
        added_stop,
        in_capitals=typed.isupper() and not keyed.isupper() and len(typed) > 3,
    )


def prepare_reference(reference: str, prepared: Prepared, lexicon: Lexicon) -> str:
    """Return a given translation as the model would have to write it: with the source's placeholders."""
    text = _without_marker(reference)[1] if prepared.before else reference
    for key, item in prepared.items.longest_first():
        for start, end in occurrences(item.text, text)[:1]:
            text = text[:start] + key + text[end:]
    if prepared.before or prepared.after:
        _, text, _ = _unwrapped(text, prepared.items, lexicon.target_stops)
    text = _with_placeholders(text, prepared.placeholders)
    return text + lexicon.target_stops[:1] * (prepared.added_stop and not FINAL_STOP.search(text))


def _without_marker(sentence: str) -> tuple[str, str]:
    marker = found[0] if (found := LIST_MARKER.match(sentence)) else ""
    return marker, sentence[len(marker) :]


def _unwrapped(text: str, items: Items, usual_stops: str) -> tuple[str, str, str]:
    """Cut a text into what stands before the sentence, the sentence, and what stands after it."""
    for wrappers in (f" {items.marks}'‘’‚{_PAIRED}", f" {items.marks}"):
        start = len(text) - len(text.lstrip(wrappers))
        has_stop_outside = start > 0 and text.endswith(".") and text[-2:-1] in _PAIRED
        inner = text[start : len(text) - has_stop_outside].rstrip(wrappers)
        if sum(map(inner.count, _PAIRED)) % 2 == 0:  # If not, a sign at the edge has its partner inside.
            break
    inner = _LAST_ITEM.sub("", inner)
    # A model that hardly saw a question mark would lose it, so it gets the usual stop in its place.
    for forms in ("?？", "!！", "…") if usual_stops else ():
        inner = inner if set(forms) & set(usual_stops) else inner.rstrip(forms)
    return text[:start], inner, text[start + len(inner) :]


def _folded(text: str, speller: Speller, items: Items) -> str:
    """Replace each character that the model cannot read by a known form. Any other such sign is an item."""
    strange = {
        character for character in set(text) if not (speller.can_read(character) or character in items)
    }

    def replacement(character: str) -> str:
        form = speller.folded(character)
        is_sign = form == character and not LETTERS.match(character)
        return items.take(character, "number" if character.isdecimal() else "mark") if is_sign else form

    return "".join(replacement(one) if one in strange else one for one in text) if strange else text


def _respelt(text: str, speller: Speller, items: Items) -> str:
    """Spell each word as the model knows it, or replace the word by a key if it is a name."""
    parts, is_caseless = LETTERS.split(text), speller.is_caseless(text)  # The words have the odd places.
    previous = ""
    for place in range(1, len(parts), 2):
        gap, word = parts[place - 1], parts[place]
        neighbour = previous if gap in (" ", "-") else ""
        spelt = speller.usual(word, is_caseless)
        # "Brown" is a colour, but not after a name or a title: "Anna Brown", "Mr Brown".
        is_surname = (neighbour in items or speller.is_title(neighbour)) and speller.is_odd_capital(word)
        if (is_surname and not is_caseless) or speller.is_name(word, spelt, is_caseless):
            if neighbour in items:
                items[neighbour] = Item(items[neighbour].text + gap + word, "name")
                parts[place - 1 : place + 1] = "", ""
                continue
            spelt = items.take(word, "name")
        elif speller.lexicon.starts_with_capital and spelt[0].islower():
            is_first = place == 1 and not gap
            if is_first or (gap != " " and _SENTENCE_END.search(gap) and (is_caseless or word[0].isupper())):
                spelt = spelt[0].upper() + spelt[1:]
        parts[place] = previous = spelt
    return "".join(parts)


def _placeholders(keyed: str, items: Items, lexicon: Lexicon) -> dict[str, str]:
    """Choose the placeholder for each key in the text. It is blank if the model learnt none of that kind."""
    learnt = {
        kind: cycle([one for one in own if one in lexicon.placeholders] or [""])
        for kind, own in PLACEHOLDERS.items()
    }
    return {key: next(learnt[items[key].kind]) for key in KEY.findall(keyed)}


def _with_placeholders(keyed: str, placeholders: dict[str, str]) -> str:
    text = KEY.sub(lambda key: placeholders.get(key[0]) or key[0], keyed)
    text = re.sub(f" ?[{KEYS}]++(?=[.,:;!?])", "", text)  # An item that is left out leaves no gap.
    return " ".join(KEY.sub(" ", text).split())


def _looked_up(keyed: str, typed: str, lexicon: Lexicon) -> str | None:
    """Return the dictionary's translation of a word that stands alone. The model would make it a sentence."""
    found = lexicon.dictionary.get(keyed.lower())
    return found[0].upper() + found[1:] if found and typed[0].isupper() else found

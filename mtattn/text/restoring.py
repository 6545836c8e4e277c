"""From the model back to text: undo what text/typed.py did to the sentence."""

import re
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
import regex

from mtattn.text.items import ALL_PLACEHOLDERS, Span, is_unspaced, occurrences, would_merge
from mtattn.text.languages import UNSPACED
from mtattn.text.lexicon import Lexicon
from mtattn.text.typed import KEY, KEYS, Prepared

_PLACEHOLDER = f"[{ALL_PLACEHOLDERS}]"
# An item is inserted between two of these: keys, words, or the characters of a script without spaces.
_UNIT = regex.compile(
    rf"[{KEYS}]|[[{UNSPACED}]--\p{{P}}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}'’-]--[{UNSPACED}]]+", regex.V1
)


def restore(output: str, prepared: Prepared, lexicon: Lexicon) -> str:
    """Turn what the model wrote into the translation of the typed text. Each item is in it exactly once."""
    if prepared.in_capitals:
        output = output.upper()
    if prepared.added_stop:
        output = output.removesuffix(".").removesuffix(lexicon.target_stops[:1]).rstrip()
    output = _with_keys(output, prepared)
    if missing := [key for key in prepared.placeholders if key not in output]:
        output = _inserted(missing, output, prepared, lexicon)
    text = ""
    for part in re.split(f"({KEY.pattern})", prepared.before + " ".join(output.split()) + prepared.after):
        shown = prepared.items[part].text if part in prepared.items else part
        text += " " * would_merge(text, shown) + shown
    return text


def labelled(pieces: Sequence[str], prepared: Prepared) -> list[str]:
    """Return the texts of tokens, with each placeholder shown as its item in brackets, such as "⟨Anna⟩"."""
    waiting = dict(prepared.placeholders)

    def label(found: re.Match[str]) -> str:
        key = _claimed(found[0], waiting)
        return f"⟨{prepared.items[key].text if key else ''}⟩"

    return [re.sub(_PLACEHOLDER, label, piece) for piece in pieces]


def _claimed(written: str, waiting: dict[str, str]) -> str:
    """Take the first key with this placeholder out of `waiting`. Return that key, or else a blank."""
    key = next((key for key, placeholder in waiting.items() if written in (key, placeholder)), "")
    waiting.pop(key, None)
    return key


def _with_keys(output: str, prepared: Prepared) -> str:
    """Replace the placeholders in the model's output by the keys of their items, using each key once."""
    output, waiting = KEY.sub("", output), dict(prepared.placeholders)
    for key, item in prepared.items.longest_first():  # The model may have written an item by itself.
        for start, end in reversed(occurrences(item.text, output)):
            output = output[:start] + key + output[end:]

    def key_for(found: re.Match[str]) -> str:
        key = _claimed(found[2], waiting)
        return key and found[1] + key

    return re.sub(f"( ?)({_PLACEHOLDER}|{KEY.pattern})", key_for, output)


def _inserted(missing: list[str], output: str, prepared: Prepared, lexicon: Lexicon) -> str:
    """Insert each missing item beside the counterpart of the word beside which it was typed."""
    keyed = prepared.keyed
    words = [unit for unit in _UNIT.finditer(keyed) if unit[0] not in missing]
    counterparts = _counterparts([word[0] for word in words], output, lexicon)
    insertions = []
    for key in missing:
        place, is_mark = keyed.index(key), prepared.items[key].kind == "mark"
        following = keyed[place + 1 : place + 2]
        left, right = keyed[place - 1 : place] == " ", following == " "
        earlier = sum(word.start() < place for word in words)
        # An opening tag goes before the next word. So does a name or a number, unless punctuation follows it.
        opens = bool(re.match(r"<\w|[(（]", prepared.items[key].text)) or (left and following.isalnum())
        opens |= not is_mark and (right or following.isalnum())
        if not earlier or (earlier < len(words) and opens):
            at = counterparts[earlier][0] if earlier else 0
            text = key + " " * (right or not is_mark)
        else:
            # What ends the source ends the output too, unless it closes a tag from inside the sentence.
            is_last = earlier == len(words) and (left or key == missing[0])
            at = counterparts[-1 if is_last else earlier - 1][1]
            text = " " * (left or not is_mark) + key
        insertions.append(
            (at, text.strip() if is_unspaced(output[max(at - 1, 0) : at + 1]) else text, is_mark)
        )
    # Marks keep their order, so that </b> never comes before <b>.
    in_order = iter(sorted(at for at, _, is_mark in insertions if is_mark))
    characters = [*output, ""]
    for at, text in reversed([(next(in_order) if is_mark else at, text) for at, text, is_mark in insertions]):
        characters[at] = text + characters[at]
    return "".join(characters)


def _counterparts(words: list[str], output: str, lexicon: Lexicon) -> list[Span]:
    """Return for each source word the span of the output that most likely translates it.

    That is its translation by the dictionary, or else lies in proportion between the nearest words that have
    one. The output's end comes last in the list.
    """
    units = [unit.span() for unit in _UNIT.finditer(output)] or [(0, 0)]
    starts, lower = [start for start, _ in units], "".join(one.lower()[0] for one in output)
    known: dict[int, Span] = {}
    for index, word in enumerate(words):
        expected = len(output) * index / len(words)
        if spans := occurrences(lexicon.dictionary.get(word.lower(), word).lower(), lower):
            known[index] = min(spans, key=lambda span: abs(span[0] - expected))
    anchors = [-1, *known, len(words)]
    places = [-1, *(bisect_right(starts, start) - 1 for start, _ in known.values()), len(units)]
    guesses = np.interp(range(len(words)), anchors, places).round().clip(0, len(units) - 1).astype(int)
    return [*(known.get(index, units[guess]) for index, guess in enumerate(guesses)), units[-1]]

"""Find the items that a translation must carry over unchanged."""

import re
from typing import Literal, NamedTuple, cast

import regex

from mtattn.text.languages import UNSPACED
from mtattn.text.words import finder

# A name and a number are parts of the sentence, so the model reads a placeholder token in their place.
# A mark, such as a tag or an emoji, only decorates the sentence, so the model never gets it.
Kind = Literal["name", "number", "mark"]
Span = tuple[int, int]  # the start and the end of a piece of text

# Unicode keeps these characters for a program's own use, so no real text has them. Two of a kind let the
# model change the order of two items. A third item uses the first placeholder again.
PLACEHOLDERS: dict[Kind, str] = {"name": "\ufdd2\ufdd3", "number": "\ufdd4\ufdd5", "mark": ""}
ALL_PLACEHOLDERS = "".join(PLACEHOLDERS.values())

# What the lexicon lists: a run of letters. In a script without spaces, it goes on to the next punctuation.
LETTERS = regex.compile(
    rf"((?:[A-Za-z]++|[[\p{{L}}\p{{M}}]--[{UNSPACED}]])++|[[{UNSPACED}]--\p{{P}}]++)", regex.V1
)
find_letters = finder(LETTERS)
EMOJI = r"[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff][\u200d\ufe0f\U000e0020-\U000e007f]*"
TAG = r"</?[A-Za-z][\w:-]{0,50}(?:\s[^<>]{0,500})?/?>"
_ADDRESS = (
    r"(?:https?://|ftp://|www\.)[!#-;=?-~]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.-])[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|io|de|cn|uk|fr|ch|eu|ru|jp)\b"
)
_FORMAT = r"(?<!\d)%(?:\(\w+\)|\d+\$)?[-+#0]?\d*(?:\.\d+)?l{0,2}"  # what precedes the letter in %s or %.2f
_VARIABLE = r"(?<!\d)%\d\b|[$%]?\{\{?\s?[\w.:!]{0,40}\s?\}\}?|\$[A-Za-z_]\w+|%[A-Z_]+%"
_CODE = r"\b[A-Za-z]+\d\w*(?:[-/.]\d+)*"  # such as MP3 or A5-0097/2000
_NUMBER = r"\d{1,3}(?: \d{3})+(?!\d)|\d+(?:[.,:：/-]\d+)+|\d\d+"
_PRIVATE = r"[\ufdd0-\ufdef\U000f0000-\U0010ffff]"  # If a user types these, they must not pass for ours.

# (?a: ...) lets \w match only ASCII, so that an address ends where Chinese text begins.
_ITEM = re.compile(
    rf"(?P<name>(?a:{_ADDRESS}|{_FORMAT}[cs@](?![A-Za-z])|{_VARIABLE}|{_CODE}))"
    rf"|(?P<number>(?a:{_FORMAT}[difxu](?![A-Za-z]))|{_NUMBER})"
    rf"|(?P<mark>(?:{TAG}|{EMOJI}|\[\d+\]|{_PRIVATE})+)"
)
# Most sentences have none of these signs. To look for them first saves time.
_SIGN_OF_AN_ITEM = re.compile(r"[\d<%{$@:\u2600-\U0010ffff]|\.\w")


class Item(NamedTuple):
    text: str
    kind: Kind


def find_items(text: str) -> list[tuple[Span, Kind]]:
    """Find the numbers, addresses, tags and the like in a text. Names are not found by their form alone."""
    found = _ITEM.finditer(text) if _SIGN_OF_AN_ITEM.search(text) else ()
    return [(item.span(), cast(Kind, item.lastgroup)) for item in found]


def is_unspaced(word: str) -> bool:
    """Tell whether a word is in a script that has no spaces, such as Chinese."""
    return word >= "\u0e00" and bool(re.match(f"[{UNSPACED}]", word))


def occurrences(piece: str, text: str) -> list[Span]:
    """Return each span at which `piece` stands in `text`, but not inside a longer word or number."""
    found, start = [], text.find(piece)
    while start >= 0:
        end = start + len(piece)
        is_whole = not (
            would_merge(text[start - 1 : start], piece) or would_merge(piece, text[end : end + 1])
        )
        if is_whole:
            found.append((start, end))
        start = text.find(piece, end if is_whole else start + 1)
    return found


def would_merge(left: str, right: str) -> bool:
    """Tell whether two texts would run together into one word or one number, with no space between them."""
    a, b = left[-1:], right[:1]
    if a.isalpha() and b.isalpha():
        return not (is_unspaced(a) or is_unspaced(b))
    return a.isdigit() and b.isdigit()

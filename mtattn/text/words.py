"""What counts as a word when two texts are compared. Tokenisers and lengths have their own rules."""

from collections.abc import Callable
from functools import lru_cache

import regex

from mtattn.text.languages import UNSPACED

# A word is a run of letters, accents and digits. In a script without spaces, each character is a word.
WORD = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1
)


def finder(pattern: "regex.Pattern[str]") -> Callable[[str], list[str]]:
    """Return a faster `findall`, for a pattern without spaces. It remembers what stood between two spaces."""
    find = lru_cache(50_000)(pattern.findall)
    return lambda text: [found for piece in text.split() for found in find(piece)]


_find_words = finder(WORD)


def words(text: str) -> list[str]:
    """Return the words of a text in lower case, without its punctuation."""
    return _find_words(text.casefold())

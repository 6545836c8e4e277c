"""What counts as a word when two texts are compared. Tokenisers and lengths have their own rules."""

import regex

from mtattn.text.languages import UNSPACED

# A word is a run of letters, accents and digits. In a script without spaces, each character is a word.
WORD = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1
)


def words(text: str) -> list[str]:
    """Return the words of a text in lower case, without its punctuation."""
    return WORD.findall(text.casefold())

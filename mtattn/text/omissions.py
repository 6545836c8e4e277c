"""Detect signs that a translation left out part of its source, and sources that are written unusually."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from mtattn.text.languages import UNSPACED
from mtattn.text.lines import is_wordless

# Patterns for the items that a translation must copy from its source unchanged.
_LITERALS = {
    "an address": r"(?:https?://|ftp://|www\.)[!#-;=?-~]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.-])[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|io|de|cn|uk|fr|ch|eu|ru|jp)\b",
    "a tag": r"</?[A-Za-z][\w:-]*(?:\s[^<>]{0,200})?/?>",
    "a placeholder": r"(?<!\d)%(?:\(\w+\)|\d+\$)?[-+#0]?\d*(?:\.\d+)?l{0,2}[csdifxu@](?![A-Za-z])"
    r"|(?<!\d)%\d\b|[$%]?\{\{?\s?[\w.:!]{0,40}\s?\}\}?|\$[A-Za-z_]\w+|%[A-Z_]+%",
}
_LITERAL = re.compile("|".join(f"({pattern})" for pattern in _LITERALS.values()), re.ASCII)
_NUMBER = re.compile(r"\d{1,3}(?:(?:,\d\d)*[.,' ]\d{3}(?!\d))+|\d+")
_SPELT_OUT = 12  # numbers up to this are often written as words
_CHINESE_NUMERAL = re.compile("[〇零一二两兩三四五六七八九十百千万萬亿億]")
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}.,;:!?，。]+")
_LONGEST_LOOP = 12  # words

NUMBER, WORDLESS = "a number", "without words"


def lost_items(source: str, translation: str) -> Iterator[tuple[str, str]]:
    """Yield (kind, text) for items that the translation should have copied from the source, but did not.

    The items are web and email addresses, HTML tags, placeholders such as %s, and at most one number. An
    example is ("a number", "42").
    """
    for found in _LITERAL.finditer(source):
        if translation.count(found[0]) < source.count(found[0]):
            yield list(_LITERALS)[(found.lastindex or 1) - 1], found[0]
    if number := lost_number(_LITERAL.sub(" ", source), translation):
        yield NUMBER, number


def has_loop(text: str) -> bool:
    """Tell whether a text repeats a phrase three times in a row, or a single word four times in a row."""
    words = [word for word in _WORD.findall(text.casefold()) if not word.isnumeric()]
    if len(words) - len(set(words)) < 3:
        return False
    for size in range(1, _LONGEST_LOOP + 1):
        repeated = 0
        for word, earlier in zip(words[size:], words, strict=False):
            repeated = repeated + 1 if word == earlier else 0
            if repeated >= max(2 * size, 3):
                return True
    return False


def style_of(text: str) -> str | None:
    """Return "in lower case", "in capitals", "in title case" or "without words" if a text is written so.

    An ordinary sentence gives None.
    """
    if is_wordless(text):
        return WORDLESS
    if sum(character.lower() != character.title() for character in text[:100]) < len(text[:100]) / 2:
        return None  # most of it is in a script without case
    if text.islower():
        return "in lower case"
    if text.isupper() and sum(map(str.isupper, text)) > 3:
        return "in capitals"
    return "in title case" if text.istitle() and text.count(" ") > 3 else None


def shares_of_styles(sources: Sequence[str]) -> dict[str, float]:
    counts = Counter(map(style_of, sources))
    return {style: count / len(sources) for style, count in counts.items() if style}


def numbers(text: str) -> set[str]:
    """Return the whole numbers in a text, as strings of the digits 0 to 9.

    Leading zeros and separators between thousands are removed, so "007 paid 1,200" gives {"7", "1200"}.
    """
    found = set()
    for number in _NUMBER.findall(text):
        digits = "".join(str(unicodedata.digit(digit)) for digit in number if digit.isdecimal())
        found.add(digits.lstrip("0") or "0")
    return found


def lost_number(source: str, translation: str) -> str | None:
    """Return one number that is in the source but missing from the translation, or None if there is none.

    A number does not count as missing if the translation may have written it in words, such as "three".
    """
    ours, theirs = numbers(source), numbers(translation)
    lost = sorted(ours - theirs)
    if not theirs - ours:  # with no other number in its place
        spelt_out = _CHINESE_NUMERAL.search(translation.replace("一", ""))
        lost = [
            number for number in lost if not (spelt_out or (len(number) < 3 and int(number) <= _SPELT_OUT))
        ]
    return next(iter(lost), None)

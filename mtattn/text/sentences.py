"""The sentences and the numbers in a line of text."""

import re
import unicodedata

# A closing mark, any closing quotation marks, and then a space unless the script has none.
_END = re.compile(r"""[.!?…।؟]["'”“’»)]{0,3} |[。！？](?![。！？])["”’」』）]{0,3}+ ?""")
# A day, an initial, or a word with no vowel or with a full stop inside: "3.", "J.", "Mrs.", "e.g.".
_ABBREVIATED = re.compile(
    r"(?:^|[\s(.])(?:\d\d?|[^\W\d]|[b-df-hj-np-tv-xz]{2,4}|prof|mme|mlle|sra|ca|usw|etc)$", re.IGNORECASE
)
_NUMBER = re.compile(r"\d+(?:[.,' ]\d{3}(?!\d))*")
_SPELT_OUT = 12  # numbers up to this are often written as words
_CHINESE_NUMERAL = re.compile("[〇零一二两兩三四五六七八九十百千万萬亿億]")


def split_sentences(line: str) -> list[str]:
    """A sentence ends at its closing mark, if the next begins with a letter that is not lower case."""
    sentences, start = [], 0
    for end in _END.finditer(line):
        following = line[end.end() : end.end() + 3].lstrip("\"'„“‘«(¿¡「『（ ")[:1]
        abbreviated = end[0] == ". " and _ABBREVIATED.search(line, max(end.start() - 5, 0), end.start())
        if following.isalpha() and not (abbreviated or (following.islower() and end[0][0] not in "。！？")):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [*sentences, line[start:]]


def numbers(text: str) -> set[str]:
    """In ASCII digits, without leading zeros or the marks between thousands."""
    found = (
        "".join(str(unicodedata.digit(c)) for c in each if c.isdecimal()) for each in _NUMBER.findall(text)
    )
    return {each.lstrip("0") or "0" for each in found}


def lost_number(source: str, translation: str) -> str | None:
    """A number that the translation lacks, unless it may well have written that number as a word."""
    ours, theirs = numbers(source), numbers(translation)
    lost = sorted(ours - theirs)
    if not theirs - ours:  # with no other number in its place
        spelt_out = _CHINESE_NUMERAL.search(translation)
        lost = [each for each in lost if not (spelt_out or (len(each) < 3 and int(each) <= _SPELT_OUT))]
    return next(iter(lost), None)

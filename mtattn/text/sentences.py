"""Split a line into its sentences."""

import regex

from mtattn.text.items import EMOJI, TAG, find_items
from mtattn.text.languages import Language

LIST_MARKER = regex.compile(
    r"(?:[-–—*+•·◦▪>#]+ |[-•](?=\p{L})|[(（]?(?:\d{1,3}(?:\.\d\d?)*[.)）、](?!\d)|[a-zA-Z][)）]) ?)*"
)
# A stop, with the quotation marks, tags and emoji that follow it.
_END = regex.compile(
    rf"(\p{{Sentence_Terminal}}++)(?:[\"'”“’‘«»」』)）\]\p{{Cf}}]|(?=</){TAG}|\[\d+\]| ?{EMOJI}| »(?= |$))*+"
)
_LETTERS = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}.]*")
# These languages write "the 2nd floor" as "the 2. floor".
_DOTTED_ORDINALS = regex.compile("bs|cs|da|de|et|fi|hr|hu|is|lv|no|pl|sk|sl|sr|tr")
_NEARBY = 100  # Only this many characters on each side of a stop are looked at.


def split_sentences(line: str, language: Language) -> list[str]:
    """Split a line of text into its sentences. A blank line gives one blank sentence."""
    stops = [end for end in _END.finditer(line) if end.end() < len(line)]
    in_items = {place for span, _ in find_items(line) for place in range(*span)} if stops else set()
    sentences, start = [], 0
    for end in stops:
        before = line[max(start, end.start() - _NEARBY) : end.start()].lstrip()
        after = line[end.end() : end.end() + _NEARBY]
        if end.start() not in in_items and _ends_sentence(before, end[1], end[0] != end[1], after, language):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [*sentences, line[start:].strip()]


def _ends_sentence(before: str, stop: str, is_closed: bool, after: str, language: Language) -> bool:
    """Tell whether a stop ends a sentence. It `is_closed` if a quotation mark, tag or emoji follows it."""
    import sentencex

    words, following = _LETTERS.findall(before), _LETTERS.search(regex.sub(TAG, "", after))
    if not (words and following) or LIST_MARKER.fullmatch(before + stop):
        return False
    last, first = words[-1], following[0]
    if not stop.isascii():  # Such a stop, as in Chinese, has no other use.
        return not (last[-1].isdigit() and after[0].isdigit())
    if after[0] in ",;:" or (after[0].isalnum() and not is_closed and _is_one_word(last, stop, first)):
        return False
    if first[0].islower() and not words[0].islower() and (stop != "." or len(last) < 5):
        return False  # as in "ca. three", or in "Stop!" he said
    if stop != ".":
        return not (stop.startswith("..") and first[0].islower())
    is_initial = len(last) == 1 and last.lower() != last.upper() and last not in "Ii"
    is_ordinal = last.isdigit() and len(last) < 4 and _DOTTED_ORDINALS.fullmatch(language.tag)
    if before.endswith(last) and (is_initial or (is_ordinal and not (words[2:] and words[-2].istitle()))):
        return False
    # sentencex knows each language's abbreviations, such as "Dr.". It splits only before a capital.
    capitalised = first.strip(".").capitalize() if first[0].isalpha() else "X"
    return is_closed or len(sentencex.segment(language.tag, f"x {last}. {capitalised}")) > 1


def _is_one_word(last: str, stop: str, first: str) -> bool:
    """Tell whether a stop with no space after it is inside a word, as in "file.txt", but not in "dog.The"."""
    return stop == "." and last[-1].isascii() and not (last[-1].islower() and first.istitle())

"""Warn of faults in a translation that no rule can prevent, since a model's output always looks fluent."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mtattn.errors import counted, some_of
from mtattn.text.bilingual import Bilingual, message, unit_name
from mtattn.text.items import find_items
from mtattn.text.languages import Language
from mtattn.text.pairs import quoted_pair
from mtattn.text.words import words

log = logging.getLogger(__name__)

_FAR_SHORTER = 0.9  # of the expected length. Complete translations by t5-small are seldom so short.
_LONGEST_LOOP = 12  # words
_CHINESE_NUMERAL = re.compile("[十百千万萬亿億]")


class Attempt(NamedTuple):
    """A sentence and its translation, with what the translator knows of possible faults."""

    source: str
    text: str
    capped: bool = False
    expected_length: int | None = None  # in characters
    is_copied: bool = False  # The translator could not read the source.
    unseen: Sequence[str] = ()  # the words that the model never saw, and that were not carried over


class Fault(NamedTuple):
    for_one: Bilingual  # This is shown next to the line that it is about.
    for_many: str = "{warning} in {lines}"

    def summary(self, count: int, example: Attempt) -> str:
        lines, translations = counted(count, "line"), counted(count, "translation")
        text = self.for_many.format(warning=self.for_one, lines=lines, translations=translations)
        return f"{text}. For example: {quoted_pair([example.source, example.text])}"


CAPPED = Fault(
    message("cut off a translation that grew far longer than the source"),
    "cut off {translations} that grew far longer than the source",
)
EMPTY = Fault(message("the translation is empty"))
_LOOP = Fault(message("the translation repeats a phrase over and over"))
_COPIED = Fault(
    message("the model knows no word of the source, so it was copied"),
    "copied {lines} in which the model knows no word",
)
_SHORT = Fault(
    message("the translation is far shorter than its source suggests, so text may be missing"),
    "the translation is far shorter than its source suggests in {lines}, so text may be missing",
)
_UNWRITABLE = Fault(
    message("the model wrote <unk>. That stands for a letter or sign that it has no token for"),
    "the model wrote <unk> in {lines}. That stands for a letter or sign that it has no token for",
)
# Only other systems can lose an item. A run gets its items put back by text/restoring.py.
_LOST = Fault(message("a number, address, tag or placeholder is missing from the translation"))


def failures(attempt: Attempt) -> Iterator[Fault]:
    """Yield the faults that are certain, which `eval` counts too."""
    if attempt.capped:
        yield CAPPED
    if attempt.source and not attempt.text:
        yield EMPTY


class TranslationWarnings:
    """Checks translations, and gives one warning for each kind of fault, however many lines have it."""

    def __init__(self, source: Language, longest_trained: int | None, has_sentences: bool) -> None:
        self._source, self._longest, self._has_sentences = source, longest_trained, has_sentences
        self._counts: Counter[Fault] = Counter()
        self._examples: dict[Fault, Attempt] = {}
        self._unseen: dict[str, None] = {}
        self._by_line: dict[int, dict[Bilingual, None]] = {}

    def note(self, line: int, attempt: Attempt) -> None:
        for fault in self._faults(attempt):
            self._counts[fault] += 1
            self._by_line.setdefault(line, {})[fault.for_one] = None
            self._examples.setdefault(fault, attempt)
        if attempt.unseen:
            self._unseen |= dict.fromkeys(attempt.unseen)
            self._by_line.setdefault(line, {})[_guessed(attempt.unseen)] = None

    def take(self, line: int) -> list[Bilingual]:
        """Return the warnings about one line, and forget them."""
        return [*self._by_line.pop(line, {})]

    def messages(self) -> list[str]:
        guessed = [_guessed(self._unseen).en] if self._unseen else []
        return guessed + [
            fault.summary(count, self._examples[fault]) for fault, count in self._counts.items()
        ]

    def warn(self) -> None:
        """Log the warnings about the faults found so far, and reset the counts."""
        for text in self.messages():
            log.warning(text)
        self._counts, self._examples, self._unseen = Counter(), {}, {}

    def _faults(self, attempt: Attempt) -> Iterator[Fault]:
        source, translation = attempt.source, attempt.text
        if attempt.is_copied:
            in_items = [word for (start, end), _ in find_items(source) for word in words(source[start:end])]
            if not all(word.isnumeric() or word in in_items for word in words(source)):
                yield _COPIED
            return
        yield from failures(attempt)
        if 0 < len(translation) < _FAR_SHORTER * (attempt.expected_length or 0):
            yield _SHORT
        if "<unk>" in translation and "<unk>" not in source:
            yield _UNWRITABLE
        if self._longest and self._source.length(source) > self._longest:
            longest = message("{} {unit}", self._longest, unit=unit_name(self._source.unit))
            yield Fault(
                message("the source is longer than any in training ({}), so parts may be lost", longest),
                f"the source is longer than any in training ({longest}) in {{lines}}, so parts may be lost",
            )
        if not self._longest and self._has_sentences and loses_an_item(source, translation):
            yield _LOST
        if not attempt.capped and has_loop(translation) and not has_loop(source):
            yield _LOOP


def _guessed(unseen: Iterable[str]) -> Bilingual:
    return message("the model never saw these words, and had to guess them: {}", some_of(unseen))


def loses_an_item(source: str, translation: str) -> bool:
    """Tell whether a number, an address, a tag or a placeholder of the source is missing from a translation.

    A number may have other separators there. It may also be in words, if it is small or they are Chinese.
    """
    for (start, end), kind in find_items(source):
        item = source[start:end]
        digits = re.sub(r"\D", "", item)
        if kind == "number" and item[0].isdigit():
            may_be_words = (len(digits) == 2 and int(digits) <= 12) or _CHINESE_NUMERAL.search(translation)
            if not (may_be_words or digits in re.sub(r"\D", "", translation)):
                return True
        elif item not in translation:
            return True
    return False


def has_loop(text: str) -> bool:
    """Tell whether a text repeats a phrase three times in a row, or a single word four times in a row."""
    written = [word for word in words(text) if not word.isnumeric()]
    if len(written) - len(set(written)) < 3:
        return False
    for size in range(1, _LONGEST_LOOP + 1):
        repeated = 0
        for word, earlier in zip(written[size:], written, strict=False):
            repeated = repeated + 1 if word == earlier else 0
            if repeated >= max(2 * size, 3):
                return True
    return False

"""Warn of faults in a translation that no rule can prevent, since a model's output always looks fluent."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtattn.errors import counted, shortened
from mtattn.text.bilingual import Bilingual, message, unit_name
from mtattn.text.items import WORD, find_items
from mtattn.text.languages import UNSPACED
from mtattn.translators.base import Attempt, Profile, some_of

log = logging.getLogger(__name__)

# Warn if a translation is shorter than this fraction of its expected length. Complete translations by
# t5-small are seldom so short.
_FAR_SHORTER = 0.9
_LONGEST_LOOP = 12  # words
_LOOP_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}.,;:!?，。]+")
_CHINESE_NUMERAL = re.compile("[十百千万萬亿億]")


class WarningKind(NamedTuple):
    """The text of one warning about translations, in two forms: for one input line, and for a whole file."""

    for_one: Bilingual  # shown next to the line that it is about
    for_many: str = "{warning} in {lines}"


_LOOP = WarningKind(message("the translation repeats a phrase over and over"))
_CAPPED = WarningKind(
    message("cut off a translation that grew far longer than the source"),
    "cut off {translations} that grew far longer than the source",
)
_EMPTY = WarningKind(message("the translation is empty"))
_COPIED = WarningKind(
    message("the model knows no word of the source, so it was copied"),
    "copied {lines} in which the model knows no word",
)
_SHORT = WarningKind(
    message("the translation is far shorter than its source suggests, so text may be missing"),
    "the translation is far shorter than its source suggests in {lines}, so text may be missing",
)
_UNWRITABLE = WarningKind(
    message("the model wrote <unk>. That stands for a letter or sign that it has no token for"),
    "the model wrote <unk> in {lines}. That stands for a letter or sign that it has no token for",
)
# Only other systems can lose an item. A run gets its items put back by text/restoring.py.
_LOST = WarningKind(message("a number, address, tag or placeholder is missing from the translation"))


class TranslationWarnings:
    """Checks translations for faults, and gives one warning for each kind, however many lines have it."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._source = profile, profile.languages.source
        self._longest = max(profile.train_lengths, default=None)
        self._counts: Counter[WarningKind] = Counter()
        self._examples: dict[WarningKind, str] = {}
        self._unseen: dict[str, None] = {}
        self._by_line: dict[int, dict[Bilingual, None]] = {}

    def note(self, line: int, attempt: Attempt) -> None:
        for kind in self._kinds(attempt):
            self._counts[kind] += 1
            self._by_line.setdefault(line, {})[kind.for_one] = None
            self._examples.setdefault(
                kind, f'"{shortened(attempt.source)}" → "{shortened(attempt.best.text)}"'
            )
        if attempt.unseen:
            self._unseen |= dict.fromkeys(attempt.unseen)
            self._by_line.setdefault(line, {})[_guessed(attempt.unseen)] = None

    def take(self, line: int) -> list[Bilingual]:
        """Return the warnings about input line number `line`, and forget them. They do not quote the line."""
        return [*self._by_line.pop(line, {})]

    def messages(self) -> list[str]:
        """Return one warning for each kind of fault that was found, with its count and an example."""
        messages = [_guessed(self._unseen).en] if self._unseen else []
        for kind, count in self._counts.items():
            text = kind.for_many.format(
                warning=kind.for_one, lines=counted(count, "line"), translations=counted(count, "translation")
            )
            messages.append(f"{text}. For example: {self._examples[kind]}")
        return messages

    def warn(self) -> None:
        """Log the warnings about the faults found so far, and reset the counts."""
        for text in self.messages():
            log.warning(text)
        self._counts, self._examples, self._unseen = Counter(), {}, {}

    def _kinds(self, attempt: Attempt) -> Iterator[WarningKind]:
        source, translation, capped = attempt.source, attempt.best.text, attempt.best.capped
        if attempt.is_copied:
            in_items = sum(len(WORD.findall(source[start:end])) for (start, end), _ in find_items(source))
            yield from [_COPIED] if len(WORD.findall(source)) > in_items else []
            return
        if capped:
            yield _CAPPED
        if source and not translation:
            yield _EMPTY
        elif attempt.expected_length and len(translation) < _FAR_SHORTER * attempt.expected_length:
            yield _SHORT
        if "<unk>" in translation and "<unk>" not in source:
            yield _UNWRITABLE
        if self._longest and self._source.length(source) > self._longest:
            longest = message("{} {unit}", self._longest, unit=unit_name(self._source.unit))
            yield WarningKind(
                message("the source is longer than any in training ({}), so parts may be lost", longest),
                f"the source is longer than any in training ({longest}) in {{lines}}, so parts may be lost",
            )
        if not self._longest and self._profile.has_sentences and loses_an_item(source, translation):
            yield _LOST
        if not capped and has_loop(translation) and not has_loop(source):
            yield _LOOP


def _guessed(words: Iterable[str]) -> Bilingual:
    return message("the model never saw these words, and had to guess them: {}", some_of(words))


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
    words = [word for word in _LOOP_WORD.findall(text.casefold()) if not word.isnumeric()]
    if len(words) - len(set(words)) < 3:
        return False
    for size in range(1, _LONGEST_LOOP + 1):
        repeated = 0
        for word, earlier in zip(words[size:], words, strict=False):
            repeated = repeated + 1 if word == earlier else 0
            if repeated >= max(2 * size, 3):
                return True
    return False

"""Warn of faults in a translation, such as missing text, since a model's output always looks fluent."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mtattn.errors import counted, shortened
from mtattn.text.bilingual import Bilingual, message, unit_name
from mtattn.text.languages import seems_unsplit, split_sentences
from mtattn.text.omissions import NUMBER, WORDLESS, has_loop, lost_items, style_of
from mtattn.translators.base import Attempt, Profile

log = logging.getLogger(__name__)

# Warn if a translation is shorter than this fraction of its expected length. Complete translations by
# t5-small are seldom so short.
_FAR_SHORTER = 0.9


class WarningKind(NamedTuple):
    """The text of one warning about translations, in two forms: for one input line, and for a whole file."""

    for_one: Bilingual  # shown next to the line that it is about
    for_many: str  # for the end of a file. {lines} or {translations} stands for how many there were.


SEVERAL = WarningKind(
    message("found several sentences, which the model may merge or drop"),
    "found several sentences in {lines}, which the model may merge or drop. Add --split-sentences",
)
_LOOP = WarningKind(
    message("the translation repeats a phrase over and over"),
    "the translation repeats a phrase over and over in {lines}",
)
_CAPPED = WarningKind(
    message("cut off a translation that grew far longer than the source"),
    "cut off {translations} that grew far longer than the source",
)
_EMPTY = WarningKind(
    message("the translation is empty"),
    "most translations are empty: {lines}. The model needs more pairs or more training",
)
_SHORT = WarningKind(
    message("the translation is far shorter than its source suggests, so text may be missing"),
    "the translation is far shorter than its source suggests in {lines}, so text may be missing",
)
_UNWRITABLE = WarningKind(
    message("the model wrote <unk>. That stands for a letter or sign that it has no token for"),
    "the model wrote <unk> in {lines}. That stands for a letter or sign that it has no token for",
)
_UNSPLIT = WarningKind(
    message(
        "splitting seems to have missed the ends of sentences. It finds none before a small letter, or "
        "inside quotation marks"
    ),
    "splitting seems to have missed the ends of sentences in {lines}. It finds none before a small letter, "
    "or inside quotation marks",
)


class TranslationWarnings:
    """Checks translations for faults, such as missing or repeated text, and counts each kind of fault.

    It can then give one warning for each kind, however many lines had that fault.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile, self._source = profile, profile.languages.source
        self._longest = max(profile.train_lengths, default=None)
        self._sentences = 0
        self._counts: Counter[WarningKind] = Counter()
        self._examples: dict[WarningKind, str] = {}
        self._by_line: dict[int, dict[WarningKind, None]] = {}

    def note(self, line: int, attempt: Attempt) -> None:
        self._sentences += bool(attempt.source)
        for kind in self._kinds(attempt):
            self._counts[kind] += 1
            self._by_line.setdefault(line, {})[kind] = None
            self._examples.setdefault(
                kind, f'"{shortened(attempt.source)}" → "{shortened(attempt.best.text)}"'
            )

    def take(self, line: int, leave_out: WarningKind | None = None) -> list[Bilingual]:
        """Return the warnings about the translation of input line number `line`, and forget them.

        The warnings do not quote the line, since they are shown next to it. Warnings of the kind `leave_out`
        are not returned.
        """
        return [kind.for_one for kind in self._by_line.pop(line, {}) if kind != leave_out]

    def messages(self) -> list[str]:
        """Return one warning for each kind of translation fault found, with its count and an example."""
        messages = []
        for kind, count in self._counts.items():
            if kind != _EMPTY or 2 * count > self._sentences:
                text = kind.for_many.format(
                    lines=counted(count, "line"), translations=counted(count, "translation")
                )
                messages.append(f"{text}. For example: {self._examples[kind]}")
        return messages

    def warn(self) -> None:
        """Log one warning for each kind of translation fault found so far, and reset the counts."""
        for text in self.messages():
            log.warning(text)
        self._sentences, self._counts, self._examples = 0, Counter(), {}

    def _kinds(self, attempt: Attempt) -> Iterator[WarningKind]:
        source, translation, capped = attempt.source, attempt.best.text, attempt.best.capped
        if capped:
            yield _CAPPED
        if source and not translation:
            yield _EMPTY
        elif attempt.expected_length and len(translation) < _FAR_SHORTER * attempt.expected_length:
            yield _SHORT
        if "<unk>" in translation and "<unk>" not in source:
            yield _UNWRITABLE
        if attempt.was_split and seems_unsplit(source):
            yield _UNSPLIT
        if not self._profile.reads_several_sentences and len(split_sentences(source, self._source)) > 1:
            yield SEVERAL
        if self._longest and self._source.length(source) > self._longest:
            longest = message("{} {unit}", self._longest, unit=unit_name(self._source.unit))
            yield WarningKind(
                message("the source is longer than any in training ({}), so parts may be lost", longest),
                f"the source is longer than any in training ({longest}) in {{lines}}, so parts may be lost",
            )
        style = style_of(source)
        if style and style != WORDLESS and self._profile.rarely_saw(style):
            yield WarningKind(
                message(
                    "the source is {}, unlike the training text. Case matters to the model, so write it as "
                    "usual",
                    message(style),
                ),
                f"the source is {style} in {{lines}}, unlike the training text. Case matters to the model, "
                "so write it as usual",
            )
        for kind in dict(lost_items(source, translation)):
            if not (kind == NUMBER and self._profile.rewrites_numbers):
                yield WarningKind(
                    message("{} of the source is missing from the translation", message(kind)),
                    f"{kind} of the source is missing from the translation in {{lines}}",
                )
        if not capped and has_loop(translation) and not has_loop(source):
            yield _LOOP

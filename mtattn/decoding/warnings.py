"""Notice what a translation may have lost, since a model gives a fluent answer to anything."""

import logging
from collections import Counter
from collections.abc import Iterator

from mtattn.errors import counted, shortened
from mtattn.runs.profile import Profile
from mtattn.text.losses import NUMBER, WORDLESS, has_loop, lost_items, style_of
from mtattn.text.sentences import split_sentences

log = logging.getLogger(__name__)

_SEVERAL = "found several sentences in {lines}, which the model may merge or drop. Add --split-sentences"
_LONG = "the source is longer than any in training ({longest}) in {lines}, so parts may be lost"
_LOST = " of the source is missing from the translation in {lines}"
_STYLE = " in {lines}, unlike the training text. Case matters to the model, so write it as usual"
_LOOP = "the translation repeats a phrase over and over in {lines}"
_CAPPED = "cut off {translations} that ran on far past the source's length"
_EMPTY = "most translations are empty: {lines}. The model needs more pairs or more training"


class TranslationWarnings:
    """Counts each kind of loss over any number of lines, to give one warning of each."""

    def __init__(self, profile: Profile, scored: bool = False, of_capped: bool = True) -> None:
        """If the translations are `scored`, the score shows what they lost. Only a failure is named then."""
        self._profile, self._source = profile, profile.languages.source
        self._longest = max(profile.train_lengths, default=None)
        self._scored, self._of_capped = scored, of_capped
        self._lines = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def note(self, source: str, translation: str, capped: bool) -> None:
        self._lines += bool(source)
        for kind in self._kinds(source, translation, capped):
            self._counts[kind] += 1
            self._examples.setdefault(kind, f'"{shortened(source)}" → "{shortened(translation)}"')

    def messages(self) -> list[str]:
        longest = f"{self._longest} {self._source.unit}"
        return [
            kind.format(lines=counted(n, "line"), translations=counted(n, "translation"), longest=longest)
            + f". For example: {self._examples[kind]}"
            for kind, n in self._counts.items()
            if kind != _EMPTY or 2 * n > self._lines
        ]

    def warn(self) -> None:
        """Of all that was noted since the last time."""
        for message in self.messages():
            log.warning(f"{self._profile.name}: {message}" if self._scored else message)
        self._lines, self._counts, self._examples = 0, Counter(), {}

    def _kinds(self, source: str, translation: str, capped: bool) -> Iterator[str]:
        if capped and self._of_capped:
            yield _CAPPED
        if source and not translation:
            yield _EMPTY
        if self._scored:
            return
        if not self._profile.reads_several_sentences and len(split_sentences(source, self._source)) > 1:
            yield _SEVERAL
        if self._longest and self._source.length(source) > self._longest:
            yield _LONG
        style = style_of(source)
        if style and style != WORDLESS and self._profile.is_unused_to(style):
            yield f"the source is {style}{_STYLE}"
        for kind in dict(lost_items(source, translation)):
            if not (kind == NUMBER and self._profile.rewrites_numbers):
                yield kind + _LOST
        if not capped and has_loop(translation) and not has_loop(source):
            yield _LOOP

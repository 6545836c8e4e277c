"""Notice what a translation may have lost, since a model gives a fluent answer to anything."""

import logging
from collections import Counter
from collections.abc import Iterator

from mtattn.errors import counted, shortened
from mtattn.text.bilingual import UNITS, Bilingual
from mtattn.text.languages import seems_unsplit, split_sentences
from mtattn.text.omissions import NUMBER, WORDLESS, has_loop, lost_items, style_of
from mtattn.translators.base import Attempt, Profile

log = logging.getLogger(__name__)

SEVERAL = Bilingual(
    "found several sentences in {lines}, which the model may merge or drop",
    "这里有好几个句子，模型可能把它们合并或丢掉",
)
_LONG = Bilingual(
    "the source is longer than any in training ({longest}) in {lines}, so parts may be lost",
    "原文比训练中的任何输入（{longest}）都长，可能会丢内容",
)
_LOOP = Bilingual("the translation repeats a phrase over and over in {lines}", "译文在反复重复同一个短语")
_CAPPED = Bilingual(
    "cut off {translations} that ran on far past the source's length", "译文远远超过原文的长度，已被截断"
)
_EMPTY = Bilingual(
    "most translations are empty: {lines}. The model needs more pairs or more training",
    "译文是空的。模型需要更多语料或更多训练",
)
_THIS_EMPTY = Bilingual("the translation is empty", "译文是空的")
_SHORT = Bilingual(
    "the translation is far shorter than its source suggests in {lines}, so text may be missing",
    "译文比原文应有的长度短得多，可能丢了内容",
)
_UNWRITABLE = Bilingual(
    "the model wrote <unk> in {lines}. That stands for a letter or sign that it has no token for",
    "译文里的 <unk> 表示模型的词表里没有的字母或符号",
)
_UNSPLIT = Bilingual(
    "splitting seems to have missed the ends of sentences in {lines}. It finds none before a small letter, "
    "or inside quotation marks",
    "拆句似乎漏掉了一些句末：小写字母之前和引号之内的句末是找不到的",
)
_FAR_SHORTER = 0.9  # of the expected length. Whole translations by t5-small are seldom below it.
_CHINESE = {
    "in lower case": "全是小写",
    "in capitals": "全是大写",
    "in title case": "每个词都以大写开头",
    "an address": "地址",
    "a tag": "标签",
    "a placeholder": "占位符",
    NUMBER: "数字",
}


class TranslationWarnings:
    """Counts each kind of loss over any number of lines, to give one warning of each."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._source = profile, profile.languages.source
        self._longest = max(profile.train_lengths, default=None)
        self._sentences = 0
        self._counts: Counter[Bilingual] = Counter()
        self._examples: dict[Bilingual, str] = {}
        self._by_line: dict[int, dict[Bilingual, None]] = {}

    def note(self, line: int, attempt: Attempt) -> None:
        self._sentences += bool(attempt.source)
        for kind in self._kinds(attempt):
            self._counts[kind] += 1
            self._by_line.setdefault(line, {})[kind] = None
            self._examples.setdefault(
                kind, f'"{shortened(attempt.source)}" → "{shortened(attempt.best.text)}"'
            )

    def take(self, line: int, leave_out: Bilingual | None = None) -> list[Bilingual]:
        """Return the warnings for one line, for a reader who has that line in view, and forget them."""
        kinds = [
            _THIS_EMPTY if kind == _EMPTY else kind
            for kind in self._by_line.pop(line, {})
            if kind != leave_out
        ]
        uncounted = [kind._replace(en=kind.en.replace(" in {lines}", "")) for kind in kinds]
        return [self._filled(kind, "", "a translation") for kind in uncounted]

    def messages(self) -> list[str]:
        messages = []
        for kind, count in self._counts.items():
            if kind != _EMPTY or 2 * count > self._sentences:
                text = self._filled(kind, counted(count, "line"), counted(count, "translation")).en
                remedy = ". Add --split-sentences" if kind == SEVERAL else ""
                messages.append(f"{text}{remedy}. For example: {self._examples[kind]}")
        return messages

    def warn(self) -> None:
        """Warn of all that was noted since the last time."""
        for message in self.messages():
            log.warning(message)
        self._sentences, self._counts, self._examples = 0, Counter(), {}

    def _filled(self, kind: Bilingual, lines: str, translations: str) -> Bilingual:
        unit = UNITS[self._source.unit]
        return Bilingual(
            kind.en.format(lines=lines, translations=translations, longest=f"{self._longest} {unit.en}"),
            kind.zh.format(longest=f"{self._longest} {unit.zh}"),
        )

    def _kinds(self, attempt: Attempt) -> Iterator[Bilingual]:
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
            yield _LONG
        style = style_of(source)
        if style and style != WORDLESS and self._profile.rarely_saw(style):
            yield Bilingual(
                f"the source is {style} in {{lines}}, unlike the training text. Case matters to the model, "
                f"so write it as usual",
                f"原文{_CHINESE[style]}，与训练文本不同。模型区分大小写，请按通常的方式书写",
            )
        for kind in dict(lost_items(source, translation)):
            if not (kind == NUMBER and self._profile.rewrites_numbers):
                yield Bilingual(
                    f"{kind} of the source is missing from the translation in {{lines}}",
                    f"原文里的{_CHINESE[kind]}没有出现在译文中",
                )
        if not capped and has_loop(translation) and not has_loop(source):
            yield _LOOP

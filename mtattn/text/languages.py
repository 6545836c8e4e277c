"""What depends on the language: how length is counted, and how BLEU finds words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

# The usual ways to name a language in a config or a table's header, by its two-letter tag.
_NAMES = {
    "zh": "zho chi cmn yue wuu lzh cn chs cht chinese mandarin cantonese 中文 汉语 漢語 简体中文 繁體中文",
    "en": "eng english englisch 英文 英语 英語",
    "de": "deu ger german deutsch 德文 德语",
    "fr": "fra fre french français 法语",
    "es": "spa spanish español 西班牙语",
    "it": "ita italian italiano",
    "pt": "por portuguese português",
    "nl": "nld dut dutch nederlands",
    "ru": "rus russian русский 俄语",
    "ja": "jpn jp japanese 日本語 日语 日文",
    "ko": "kor korean 한국어 韩语",
    "th": "tha thai",
    "lo": "lao",
    "km": "khm khmer",
    "my": "mya bur burmese",
    "bo": "bod tib tibetan",
}
_TAGS = {name: tag for tag, names in _NAMES.items() for name in (tag, *names.split())}
_WITHOUT_SPACES = {"zh", "ja", "th", "lo", "km", "my", "bo"}
CJK = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"  # kana and Chinese characters, as regex ranges
_WIDE = rf"[{CJK}\u3001-\u303f\uff01-\uff60]"  # with their punctuation
_STRAY_SPACE = re.compile(rf"(?<={_WIDE}) (?={_WIDE})")


@dataclass(frozen=True)
class Language:
    tag: str

    @classmethod
    def named(cls, name: str) -> "Language":
        """The language meant by "zh-CN", "zho_Hans", "Simplified Chinese" and the like."""
        first, *others = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()) or [""]
        if first in ("simplified", "traditional") and others:
            first = others[0]
        return cls(_TAGS.get(first, first))

    @property
    def has_spaces(self) -> bool:
        return self.tag not in _WITHOUT_SPACES

    @property
    def unit(self) -> str:
        return "words" if self.has_spaces else "characters"

    def length(self, text: str) -> int:
        """The length of raw text in `unit`s, which no tokeniser can change."""
        words = text.split()
        return len(words) if self.has_spaces else sum(map(len, words))

    def join(self, sentences: Iterable[str]) -> str:
        return (" " if self.has_spaces else "").join(filter(None, sentences))

    def could_be(self, text: str) -> bool:
        """False if the text is mostly Chinese or Japanese and this language is neither, or the reverse."""
        letters = [character for character in text if character.isalpha()]
        share = len(re.findall(f"[{CJK}]", "".join(letters))) / max(len(letters), 1)
        return share > 0.1 if self.tag in ("zh", "ja") else share < 0.5

    @property
    def bleu_tokenizer(self) -> str:
        """sacreBLEU's name for it. Its Japanese and Korean ones need more packages, so those use `char`."""
        if self.tag == "zh":
            return "zh"
        return "13a" if self.has_spaces and self.tag != "ko" else "char"


@dataclass(frozen=True)
class Languages:
    source: Language
    target: Language

    @classmethod
    def named(cls, source: str | None, target: str | None) -> "Languages":
        return cls(Language.named(source or ""), Language.named(target or ""))


def is_language_name(text: str) -> bool:
    return text.casefold() in _TAGS


def close_up(text: str) -> str:
    """Remove the spaces between Chinese or Japanese characters, which segmenters and subwords leave there."""
    return _STRAY_SPACE.sub("", text)

"""What depends on the language: its names, how length is counted, and how BLEU finds words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from mtattn.config.schema import DataConfig

# What people write for a language, though no standard does; and the varieties that are written like Chinese.
_CUSTOMARY = {"jp": "ja"} | dict.fromkeys(["cn", "chs", "cht", "yue", "wuu", "lzh", "汉语", "漢語"], "zh")
_WITHOUT_SPACES = {"zh", "ja", "th", "lo", "km", "my", "bo"}
CJK = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"  # kana and Chinese characters, as regex ranges
_WIDE = rf"[{CJK}\u3001-\u303f\uff01-\uff60]"  # with their punctuation
_STRAY_SPACE = re.compile(rf"(?<={_WIDE}) (?={_WIDE})")


@dataclass(frozen=True)
class Language:
    tag: str
    character_tokens: bool = field(default=False, compare=False)

    @classmethod
    def named(cls, name: str, character_tokens: bool = False) -> "Language":
        """The language meant by "zh-CN", "zho_Hans", "Simplified Chinese", "印地语" and the like.

        Any other name, such as "phones", is a tag of its own.
        """
        name = unicodedata.normalize("NFKC", name).casefold().strip()
        first = re.split(r"[\s_(-]", name)[0]
        return cls(tag_of_code(first) or tag_of_name(name) or tag_of_name(first) or first, character_tokens)

    @property
    def has_spaces(self) -> bool:
        return self.tag not in _WITHOUT_SPACES

    @property
    def unit(self) -> str:
        return "words" if self.has_spaces and not self.character_tokens else "characters"

    def units(self, text: str) -> list[str] | str:
        if self.character_tokens:
            return text
        return text.split() if self.has_spaces else "".join(text.split())

    def length(self, text: str) -> int:
        """The length of raw text in `unit`s, which no learnt tokeniser can change."""
        return len(self.units(text))

    def join(self, sentences: Iterable[str]) -> str:
        return (" " if self.has_spaces else "").join(filter(None, sentences))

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

    @classmethod
    def of(cls, data: DataConfig) -> "Languages":
        sides = zip((data.source_lang, data.target_lang), data.token_kinds, strict=True)
        return cls(*(Language.named(name or "", kind == "characters") for name, kind in sides))


@lru_cache
def tag_of_code(code: str) -> str | None:
    """ "de" for the ISO 639 codes "de", "deu" and "ger"."""
    import langcodes  # slow to import

    if code in _CUSTOMARY or not re.fullmatch("[a-z]{2,3}", code) or not langcodes.tag_is_valid(code):
        return _CUSTOMARY.get(code)
    tag = langcodes.Language.get(code).prefer_macrolanguage().language or code
    return _CUSTOMARY.get(tag, tag)


@lru_cache
def tag_of_name(name: str) -> str | None:
    """ "de" for "German", "Deutsch", "德语" and "德文". More words may follow the name."""
    import langcodes

    for spelling in (name, name.replace("文", "语")):
        try:
            return tag_of_code(langcodes.find(spelling).language or "")
        except LookupError:
            continue
    return None


def close_up(text: str) -> str:
    """Remove the spaces between Chinese or Japanese characters, which segmenters and subwords leave there."""
    return _STRAY_SPACE.sub("", text)

"""All that depends on the language: its names, its units of length, and how to recognise it in a text."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeVar

from mtattn.config.schema import DataConfig

# Codes and names that people commonly use for a language, and the varieties that are written like Chinese.
_CUSTOMARY = {"jp": "ja", "nb": "no", "romaji": "ja"}
_CUSTOMARY |= dict.fromkeys(
    ["cn", "chs", "cht", "yue", "wuu", "lzh", "汉语", "漢語", "简体", "繁體", "繁体", "pinyin"], "zh"
)
_SCRIPTS = {"latn": r"\b(latin|pinyin|romaji|romani[sz]ed)\b", "cyrl": r"\bcyrillic\b"}
_CHINESE_SCRIPTS = {
    "hant": r"traditional|cht|繁|正體|(?<![a-z])(tw|hk|mo)(?![a-z])",
    "hans": r"simplified|chs|[简簡]|[^a-z](cn|sg)(?![a-z])",
}
_WITHOUT_SPACES = {"zh", "ja", "th", "lo", "km", "my", "bo"}
_RIGHT_TO_LEFT = {"arab", "hebr", "syrc", "thaa", "nkoo", "adlm", "rohg"}  # scripts
CJK = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"  # kana and Chinese characters, as regex ranges
UNSPACED = rf"{CJK}\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # with Thai, Lao, Tibetan, Burmese and Khmer
_WIDE = rf"[{CJK}\u3001-\u303f\uff01-\uff60]"  # with their punctuation
_STRAY_SPACE = re.compile(rf"(?<={_WIDE}) (?={_WIDE})")

Key = TypeVar("Key")
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 40, 10_000
CLEAR = 0.03  # a difference between `evidence_for` scores that is too large to be chance
_LONGEST_SENTENCE = 300  # characters that are looked at
# Another language must beat the expected one in log-probability by this number times the square root of the
# sentence's length in bytes. In clean text of eight languages, that happens for about one sentence in 1,000.
# It happens for 98% of image captions that really are in another language.
_CLEAR_LEAD = 4


@dataclass(frozen=True)
class Language:
    tag: str
    character_tokens: bool = field(default=False, compare=False)
    script: str | None = field(default=None, compare=False)  # such as "hant", if the name implies one
    region: str | None = field(default=None, compare=False)  # such as "tw"
    name: str = field(default="", compare=False)  # as it was written

    @classmethod
    def named(cls, name: str, character_tokens: bool = False) -> "Language":
        """Return the language of a name such as "zh-CN" or "印地语". An unknown name is its own tag."""
        name = unicodedata.normalize("NFKC", name).casefold().strip()
        first, *subtags = re.split(r"[\s_()-]+", name)
        tag = tag_of_code(first) or tag_of_name(name) or tag_of_name(first) or first
        return cls(tag, character_tokens).variety(name, subtags)

    def variety(self, name: str, subtags: Sequence[str]) -> "Language":
        """Add the script and the region that a name in lower case states, such as "zh-hant-tw"."""
        region: str | None = next(
            (subtag for subtag in subtags if re.fullmatch(r"[a-z]{2}|\d{3}", subtag)), None
        )
        script = next(filter(_is_script, subtags), None)
        if not region and (found := re.search(r"\((.+)\)", name)):
            region = _region_named(found[1])
        signs = _SCRIPTS | _CHINESE_SCRIPTS if self.tag == "zh" else {} if self.tag == "la" else _SCRIPTS
        script = script or next((script for script, sign in signs.items() if re.search(sign, name)), None)
        return replace(self, script=script, region=region, name=name)

    def best_matches(self, labels: Mapping[Key, "Language | None"]) -> list[Key]:
        """Return the keys whose value is this language, in the same script and, if possible, region."""
        found = {
            key: label
            for key, label in labels.items()
            if label and label.tag == self.tag and len({label.script, self.script} - {None}) < 2
        }
        if self.region and any(label.region == self.region for label in found.values()):
            found = {key: label for key, label in found.items() if label.region in (None, self.region)}
        return list(found)

    def __str__(self) -> str:
        return "-".join(filter(None, [self.tag, (self.script or "").title(), (self.region or "").upper()]))

    @property
    def has_spaces(self) -> bool:
        return self.tag not in _WITHOUT_SPACES or self.script == "latn"

    @property
    def direction(self) -> str:
        """Return "rtl" for a language that is written from right to left, "ltr", or "" if unknown."""
        import langcodes

        if not tag_of_code(self.tag):
            return ""
        script = self.script or langcodes.Language.get(self.tag).maximize().script or ""
        return "rtl" if script.lower() in _RIGHT_TO_LEFT else "ltr"

    @property
    def is_natural(self) -> bool:
        """Tell whether this is human text, and not speech sounds, dates, or words read letter by letter."""
        return bool(tag_of_code(self.tag)) and not (self.character_tokens and self.has_spaces)

    @property
    def unit(self) -> str:
        return "words" if self.has_spaces and not self.character_tokens else "characters"

    def units(self, text: str) -> list[str] | str:
        if self.character_tokens:
            return text
        return text.split() if self.has_spaces else "".join(text.split())

    def length(self, text: str) -> int:
        """Count words or, in a language without spaces or with character tokens, characters."""
        return len(self.units(text))

    def join(self, sentences: Iterable[str]) -> str:
        return (" " if self.has_spaces else "").join(filter(None, sentences))

    @property
    def bleu_tokenizer(self) -> str:
        """Return sacreBLEU's tokeniser. Japanese and Korean get "char", which needs no extra package."""
        if self.script == "latn":
            return "13a"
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

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    @property
    def are_natural(self) -> bool:
        return self.source.is_natural and self.target.is_natural

    @property
    def are_a_translation(self) -> bool:
        """Tell whether these are two different human languages, so that a copy is no right answer."""
        return self.are_natural and self.source != self.target

    @classmethod
    def of(cls, data: DataConfig) -> "Languages":
        sides = zip((data.source_lang, data.target_lang), data.token_kinds, strict=True)
        return cls(*(Language.named(name or "", kind == "characters") for name, kind in sides))


def _region_named(name: str) -> str | None:
    import langcodes

    try:
        return (langcodes.find_name("territory", name, "en").territory or "").lower()
    except LookupError:
        return None


def _is_script(subtag: str) -> bool:
    import langcodes  # slow to import

    return len(subtag) == 4 and subtag.isalpha() and langcodes.tag_is_valid(f"und-{subtag}")


@lru_cache
def tag_of_code(code: str) -> str | None:
    """Return the standard tag for any ISO 639 code: "de", "deu" and "ger" all give "de"."""
    import langcodes

    if code in _CUSTOMARY or not re.fullmatch("[a-z]{2,3}", code) or not langcodes.tag_is_valid(code):
        return _CUSTOMARY.get(code)
    tag = langcodes.Language.get(code).prefer_macrolanguage().language or code
    return _CUSTOMARY.get(tag, tag)


@lru_cache
def tag_of_name(name: str) -> str | None:
    """Return the standard tag for a name: "German", "Deutsch" and "德文" all give "de"."""
    import langcodes

    for spelling in (name, name.replace("文", "语")):
        try:
            return tag_of_code(langcodes.find(spelling).language or "")
        except LookupError:
            continue
    return None


def remove_cjk_spaces(text: str) -> str:
    """Remove the spaces that tokenisers leave between Chinese or Japanese characters."""
    return _STRAY_SPACE.sub("", text)


def evidence_for(texts: Sequence[str], language: Language) -> float:
    """Return 0 if the texts are most likely in this language or too short to judge, and less if not.

    That is (L - B) / |B|, for its log-probability L and the best one B. A related language gets about -0.15.
    """
    text = " ".join(texts)[:_MOST_CHARACTERS]
    if len(text) < _FEWEST_CHARACTERS:
        return 0
    scores = _scores(text)
    best = max(scores.values())
    if language.tag not in scores:
        return -2 * CLEAR
    return (scores[language.tag] - best) / max(abs(best), 1)


def other_language(sentence: str, language: Language) -> str | None:
    """Return the sentence's language if it is clearly not the expected one."""
    import py3langid

    if not language.is_natural or (language.script and language.tag != "zh"):
        return None  # The identifier knows most languages only in their usual script.
    sentence = sentence[:_LONGEST_SENTENCE]
    code, best = py3langid.classify(sentence)
    if language.script == "latn" or _tag_of(code) in (language.tag, "zxx"):  # zxx means "no language".
        return None
    lead = best - _scores(sentence).get(language.tag, best)
    return _tag_of(code) if lead > _CLEAR_LEAD * len(sentence.encode()) ** 0.5 else None


@lru_cache(maxsize=256)
def _tag_of(code: str) -> str:
    return Language.named(code).tag


@lru_cache(maxsize=16)
def _scores(text: str) -> dict[str, float]:
    import py3langid  # it takes a second to load

    scores: dict[str, float] = {}
    for code, score in py3langid.rank(text):  # the best first
        scores.setdefault(_tag_of(code), float(score))
    return scores

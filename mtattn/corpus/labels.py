"""Interpret the name of a column or a key, such as "English", "translation.de" or "source"."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from mtattn.text.languages import Language, tag_of_code, tag_of_name

_SOURCE = {"source", "src", "original", "input", "in", "from", "front", "原文", "源语言"}
_TARGET = {"target", "tgt", "trg", "reference", "ref", "output", "out", "to", "back", "译文", "目标语言"}
_TRANSLATION = {"translation", "translations", "translated", "翻译"}
_TEXT = {word + ending for word in ("text", "sentence", "sent", "word", "phrase") for ending in ("", "s")}
_TEXT |= {"句子", "文本"}
_FILLERS = _SOURCE | _TARGET | _TRANSLATION | _TEXT | {"simplified", "traditional", "language", "lang"}
_WORD = re.compile(r"(句子|文本|翻译|原文|译文)|[\s\d_./:()\[\]-]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Label:
    language: Language | None = None
    role: int | None = None  # 0 for the source, 1 for the target
    by_code: bool = False  # True for a code such as "de". That is less sure: many short words are codes too.

    @property
    def says_anything(self) -> bool:
        return self.language is not None or self.role is not None

    @property
    def is_surely_a_language(self) -> bool:
        """Tell whether the label clearly names a language. The code "new" may well be a word."""
        import langcodes

        if self.language is None:
            return False
        tag = self.language.tag
        return (
            not self.by_code or len(tag) == 2 or langcodes.Language.get(tag).speaking_population() > 2_000_000
        )


@lru_cache(maxsize=4096)
def read_label(cell: str) -> Label:
    """Find the language and the role that a name such as "target_de" states. Its last words decide."""
    label = _read_whole(cell) if could_be_label(cell) else Label()
    if not label.is_surely_a_language and re.fullmatch(r"[\w-]+(\.[\w-]+){1,9}", cell):
        inner = read_label(cell.partition(".")[2])
        if not label.says_anything or (inner.language and inner.language != label.language):
            return inner
    return label


def _read_whole(cell: str) -> Label:
    cell = unicodedata.normalize("NFKC", cell)
    outside = re.sub(r"(?<=\w) ?\([\w ]+\)$", "", cell)  # as in Serbian (Latin)
    if outside != cell and (label := _read_whole(outside)).language:
        inside = re.findall(r"\w+", cell.removeprefix(outside).casefold())
        return replace(label, language=label.language.variety(cell.casefold(), inside))
    words = [word.casefold() for word in _WORD.split(cell) if word]
    roles = [(_SOURCE, 0), (_TARGET, 1), (_TRANSLATION, 1), (_TEXT, 0)]
    role = next((role for names, role in roles if names.intersection(words)), None)
    rest = [word for word in words if word not in _FILLERS]
    if not rest:
        return Label(None, role)
    name, *subtags = rest  # such as zh-Hans-CN, or English (US)
    has_variant = re.search(r"\b[a-z]{2,3}(-[a-z]{2,4})+-[a-z]{5,8}$", cell.casefold())  # ca-ES-valencia
    is_no_tag = len(subtags) > 2 or any(len(subtag) > 4 for subtag in subtags) or re.search(r"\w \w", cell)
    if is_no_tag and not has_variant:
        name, subtags = " ".join(rest), []
    if tag := tag_of_code(name) or _exactly_named(name):
        return Label(Language(tag).variety(cell.casefold(), subtags), role, by_code=bool(tag_of_code(name)))
    return Label()


def could_be_label(cell: str) -> bool:
    return len(cell) < 60 and len(cell.split()) <= 4 and not looks_finished(cell)


def looks_finished(cell: str) -> bool:
    return bool(re.search(r"""[.!?。！？।؟]["'”“’»」]?$""", cell[-2:]))


def _exactly_named(name: str) -> str | None:
    """Return the code of the language with exactly this name. langcodes alone would accept "germany"."""
    import langcodes

    if len(name.encode()) < 3 or not (tag := tag_of_name(name)):
        return None
    usual = {
        langcodes.Language.get(tag).display_name(reader).casefold()
        for reader in (tag, "en", "de", "fr", "zh")
    }
    return tag if name in usual or tag_of_name(name[:-1]) != tag else None

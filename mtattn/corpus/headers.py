"""What the label of a column says: "English", "translation.de", "hindi_sentence", "source"."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from mtattn.text.languages import tag_of_code, tag_of_name

_SOURCE = {"source", "src", "original", "input", "front", "原文", "源语言"}
_TARGET = {"target", "tgt", "trg", "reference", "ref", "output", "back", "译文", "目标语言"}
_TRANSLATION = {"translation", "translations", "translated", "翻译"}
_TEXT = {word + ending for word in ("text", "sentence", "sent", "word", "phrase") for ending in ("", "s")}
_TEXT |= {"句子", "文本"}
_FILLERS = _SOURCE | _TARGET | _TRANSLATION | _TEXT | {"simplified", "traditional", "language", "lang"}
_WORD = re.compile(r"(句子|文本|翻译|原文|译文)|[\s\d_./:()\[\]-]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Label:
    language: str | None = None  # its tag
    role: int | None = None  # 0 for the source, 1 for the target
    by_code: bool = False  # many short words are also some language's code


@lru_cache
def read_label(cell: str) -> Label:
    if not could_be_label(cell):
        return Label()
    words = [word.casefold() for word in _WORD.split(unicodedata.normalize("NFKC", cell)) if word]
    roles = [(_SOURCE, 0), (_TARGET, 1), (_TRANSLATION, 1), (_TEXT, 0)]
    role = next((role for names, role in roles if names & {*words}), None)
    rest = [word for word in words if word not in _FILLERS]
    if not rest:
        return Label(None, role)
    # Such as zh-Hans, or English (US).
    has_region = len(rest) == 2 and len(rest[1]) <= 4 and not re.search(r"\w \w", cell)
    name = rest[0] if has_region else " ".join(rest)
    if tag := tag_of_code(name):
        return Label(tag, role, by_code=True)
    return Label(tag, role) if (tag := _exactly_named(name)) else Label()


def could_be_label(cell: str) -> bool:
    return len(cell) < 60 and len(cell.split()) <= 4 and not looks_finished(cell)


def looks_finished(cell: str) -> bool:
    """Whether it ends as a sentence does."""
    return bool(re.search(r"""[.!?。！？।؟]["'”“’»」]?$""", cell[-2:]))


def _exactly_named(name: str) -> str | None:
    """The library also takes "Germany" and "English tea" for languages, by how they begin."""
    import langcodes

    if not (tag := tag_of_name(name)):
        return None
    usual = {
        langcodes.Language.get(tag).display_name(each).casefold() for each in (tag, "en", "de", "fr", "zh")
    }
    return tag if name in usual or tag_of_name(name[:-1]) != tag else None

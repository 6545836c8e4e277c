"""Pages and findings are in English and Chinese. chinese.toml gives the Chinese for each English message.

The code holds only English. A message that is missing from the catalogue is shown in English.
"""

import tomllib
from collections.abc import Iterable
from functools import cache, reduce
from pathlib import Path
from typing import Self


class Bilingual(str):
    """An English text that also knows its Chinese. It can stand wherever a string can."""

    zh: str

    def __new__(cls, en: str, zh: str | None = None) -> Self:
        text = super().__new__(cls, en)
        text.zh = en if zh is None else zh
        return text

    @property
    def en(self) -> str:
        return str(self)

    def as_sentence_start(self) -> "Bilingual":
        """Return the same text, with a capital as the first letter of its English."""
        return Bilingual(self[:1].upper() + self[1:], self.zh)


def message(english: str, /, *values: object, plural: str | None = None, **named: object) -> Bilingual:
    """Look up a message's Chinese, and fill in both languages as `str.format` does.

    English takes the `plural` form unless the value named `count` is 1. Chinese has only one form.
    A value that is itself a message is filled in with its Chinese in the Chinese text.
    """
    chinese = (
        catalogue()
        .get(english, english)
        .format(*map(_chinese, values), **{name: _chinese(value) for name, value in named.items()})
    )
    form = plural if plural and named["count"] != 1 else english
    return Bilingual(form.format(*values, **named), chinese)


@cache
def catalogue() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("chinese.toml").read_text("utf-8"))


def _chinese(value: object) -> object:
    return value.zh if isinstance(value, Bilingual) else value


def joined_by(pattern: str, items: Iterable[str]) -> Bilingual:
    """Join the items two at a time by a message such as "{}, {}". No items give an empty text."""
    first, *others = [*items] or [""]
    return reduce(lambda text, item: message(pattern, text, item), others, message("{}", first))


def enumeration(items: Iterable[str]) -> Bilingual:
    """Join the items as a sentence does: "a, b and c"."""
    *others, last = items
    return message("{} and {}", joined_by("{}, {}", others), last) if others else message("{}", last)


def unit_name(unit: str, count: int = 2) -> Bilingual:
    """Name the unit of length, which is "words" or "characters", in the form that suits `count`."""
    if unit == "words":
        return message("word", plural="words", count=count)
    return message("character", plural="characters", count=count)

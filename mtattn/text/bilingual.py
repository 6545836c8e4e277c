"""Pages and findings are in English and Chinese. chinese.toml gives the Chinese for each English message.

The code holds only English. A message that is missing from the catalogue is shown in English.
"""

import tomllib
from collections.abc import Iterable
from functools import cache, reduce
from pathlib import Path
from typing import Self


class Bilingual(str):
    """An English string that also holds its Chinese translation, in `zh`. It works like any other `str`."""

    zh: str

    def __new__(cls, en: str, zh: str | None = None) -> Self:
        text = super().__new__(cls, en)
        text.zh = en if zh is None else zh
        return text

    @property
    def en(self) -> str:
        return str(self)

    def as_sentence_start(self) -> "Bilingual":
        """Return a copy whose English text starts with a capital letter. The Chinese text is unchanged."""
        return Bilingual(self[:1].upper() + self[1:], self.zh)


def message(english: str, /, *values: object, plural: str | None = None, **named: object) -> Bilingual:
    """Fill in a message and its Chinese, as `str.format` does. `plural` is used unless `count` is 1."""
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
    """Join the items by a pattern for two of them, such as "{}, {}"."""
    first, *others = [*items] or [""]
    return reduce(lambda text, item: message(pattern, text, item), others, message("{}", first))


def enumeration(items: Iterable[str]) -> Bilingual:
    """Join the items as a list in a sentence, "a, b and c", in both English and Chinese."""
    *others, last = items
    return message("{} and {}", joined_by("{}, {}", others), last) if others else message("{}", last)


def unit_name(unit: str, count: int = 2) -> Bilingual:
    if unit == "words":
        return message("word", plural="words", count=count)
    return message("character", plural="characters", count=count)

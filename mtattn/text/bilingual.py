"""Pages and findings are in English and Chinese. Each sentence stands beside its translation."""

from typing import NamedTuple


class Bilingual(NamedTuple):
    en: str
    zh: str


UNITS = {"words": Bilingual("words", "词"), "characters": Bilingual("characters", "字")}  # of length

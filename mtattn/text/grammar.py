"""Read a synchronous grammar: rules that write a phrase and its translation at the same time.

docs/toy-language.md describes the notation. Reading spells out every column and feature, which leaves
plain rules between plain symbols.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

import yaml

START = "Sentence"
SPACE = " "
_PIECE = re.compile(r"<[^>]+>|\w+|\s+|[^\w\s]")

Features = Mapping[str, Mapping[str, float]]
Side = tuple[str | int, ...]  # a word, a punctuation mark, SPACE, or the index of a child


@dataclass(frozen=True)
class Rule:
    children: tuple[str, ...]
    source: Side
    target: Side
    weight: float
    entry: str | None  # the row of the lexicon that this is a form of

    @property
    def source_words(self) -> int:
        """How many source words the rule itself writes, its children aside."""
        return sum(isinstance(piece, str) and piece.isalnum() for piece in self.source)


@dataclass(frozen=True)
class Grammar:
    source_lang: str
    target_lang: str
    rules: Mapping[str, list[Rule]]  # by the symbol that they rewrite


def read_grammar(path: Path) -> Grammar:
    document = yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader)  # every value stays text
    features = {name: _shares(weights) for name, weights in document.get("features", {}).items()}
    rules = defaultdict(list)
    for section in ("rules", "words"):
        for heads, rows in document.get(section, {}).items():
            for row in rows:
                for symbol, rule in _read_row(heads, row, features, lexical=section == "words"):
                    rules[symbol].append(rule)
    return Grammar(document["source_lang"], document["target_lang"], dict(rules))


def _shares(weights: Mapping[str, str]) -> dict[str, float]:
    total = sum(map(float, weights.values()))
    return {value: float(weight) / total for value, weight in weights.items()}


def _read_row(heads: str, row: str, features: Features, lexical: bool) -> Iterator[tuple[str, Rule]]:
    columns, _, weight = row.partition("@")
    source = ""
    for symbols, column in zip(heads.split("|"), columns.split("|"), strict=True):
        source, target = column.split("=>") if "=>" in column else (source, column)
        for symbol in symbols.split():
            for share, (head, *sides) in _substitute([symbol, source, target], features):
                yield head, _rule(sides, float(weight or 1) * share, row if lexical else None)


def _substitute(texts: list[str], features: Features) -> Iterator[tuple[float, list[str]]]:
    """Every way to give the $features in the texts their values, with its share of the weight."""
    names = Template(" ".join(texts)).get_identifiers()
    for values in itertools.product(*(features[name] for name in names)):
        chosen = dict(zip(names, values, strict=True))
        share = math.prod(features[name][value] for name, value in chosen.items())
        yield share, [Template(text).substitute(chosen) for text in texts]


def _rule(sides: list[str], weight: float, entry: str | None) -> Rule:
    children: dict[str, str] = {}  # a symbol's name, which links the two sides, to the symbol in full

    def read(piece: str) -> str | int:
        if not piece.startswith("<"):
            return piece.strip() or SPACE
        name = piece[1:-1].split(".")[0]
        children.setdefault(name, piece[1:-1])
        return list(children).index(name)

    source, target = (tuple(map(read, _PIECE.findall(side.strip()))) for side in sides)
    return Rule(tuple(children.values()), source, target, weight, entry)

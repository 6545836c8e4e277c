"""Read a synchronous grammar: rules that write a phrase and its translation at the same time.

A "symbol", such as <Noun>, is a placeholder that one of its rules replaces. The symbols inside a rule are its
"children". docs/toy-language.md describes the notation. Its short forms (columns and $features) are expanded
during reading, so that only plain rules remain.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template
from typing import Any

import yaml

from mtattn.config.loading import place, read_yaml
from mtattn.errors import UserError, listing
from mtattn.text.lines import clean

START = "Sentence"
SPACE = " "
MAX_PIECES = 300_000  # the most words, symbols and other pieces in all the expanded rules together
_SECTIONS = {"source_lang", "target_lang", "features", "rules", "words"}
_PIECE = re.compile(r"<[^>]+>|\w+|\s+|[^\w\s]")

Features = Mapping[str, Mapping[str, float]]
Side = tuple[str | int, ...]  # a word, a punctuation mark, SPACE, or the index of a child


@dataclass(frozen=True)
class Rule:
    children: tuple[str, ...]
    source: Side
    target: Side
    weight: float
    entry: str | None  # the row under "words" in the grammar file that this rule comes from, if any

    @cached_property
    def reading_order(self) -> Side:
        """Return the words in lower case and the children's indices: "The <N> <V>." gives ("the", 0, 1).

        A child that only the translation has comes last, since the parser must fill it in too.
        """
        pieces = [piece for piece in self.source if isinstance(piece, int) or piece.isalnum()]
        pieces += [index for index in range(len(self.children)) if index not in pieces]
        return tuple(piece if isinstance(piece, int) else piece.lower() for piece in pieces)

    @cached_property
    def source_words(self) -> int:
        """Count the words in this grammar rule's source text, without symbols: "the <Noun> sleeps" has 2."""
        return sum(isinstance(piece, str) and piece.isalnum() for piece in self.source)


@dataclass(frozen=True)
class Grammar:
    path: Path
    source_lang: str
    target_lang: str
    rules: Mapping[str, list[Rule]]  # by the symbol that they replace


def read_grammar(path: Path) -> Grammar:
    reader = _Reader(path)
    document = reader.mapping(read_yaml(path))
    if not {"source_lang", "target_lang", "rules"} <= document.keys() <= _SECTIONS:
        raise UserError(f"{path}: a grammar has {listing(sorted(_SECTIONS), 'and')}. Check its top level.")
    features = {name: reader.shares(node) for name, node in reader.mapping(document.get("features")).items()}
    rules: dict[str, list[Rule]] = defaultdict(list)
    for section in ("rules", "words"):
        for heads, rows in reader.mapping(document.get(section)).items():
            for row in reader.expect(rows, yaml.SequenceNode, "a list of rules"):
                for symbol, rule in reader.rules(heads, row, features, lexical=section == "words"):
                    rules[symbol].append(rule)
    return Grammar(
        path, reader.text(document["source_lang"]), reader.text(document["target_lang"]), dict(rules)
    )


class _Reader:
    """Takes values out of the parsed YAML of a grammar file. For a wrong value, the error names its line."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0

    def expect(self, node: yaml.Node, kind: type[yaml.Node], what: str) -> Any:
        if not isinstance(node, kind):
            raise self._fault(node, f"this must be {what}")
        return node.value

    def text(self, node: yaml.Node) -> str:
        return clean(self.expect(node, yaml.ScalarNode, "plain text"))

    def mapping(self, node: yaml.Node | None) -> dict[str, yaml.Node]:
        found = {}
        for key, value in self.expect(node, yaml.MappingNode, 'lines of "name: value"') if node else []:
            if self.text(key) in found:
                raise self._fault(key, f'"{self.text(key)}" is given twice')
            found[self.text(key)] = value
        return found

    def shares(self, node: yaml.Node) -> dict[str, float]:
        try:
            weights = {value: _weight(self.text(weight)) for value, weight in self.mapping(node).items()}
        except ValueError as error:
            raise self._fault(node, str(error)) from None
        return {value: weight / sum(weights.values()) for value, weight in weights.items()}

    def rules(
        self, heads: str, row: yaml.Node, features: Features, lexical: bool
    ) -> Iterator[tuple[str, Rule]]:
        try:
            for symbol, rule in _read_row(heads, self.text(row), features, lexical):
                self._size += 1 + len(rule.source) + len(rule.target)
                if self._size > MAX_PIECES:
                    raise ValueError(f"spelt out, the rules go over the limit of {MAX_PIECES:,} pieces")
                yield symbol, rule
        except ValueError as error:
            raise self._fault(row, str(error)) from None

    def _fault(self, node: yaml.Node, cause: str) -> UserError:
        return UserError(f"{place(self._path, node.start_mark.line)}: {cause}. See docs/toy-language.md.")


def _weight(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6})?", text.strip()) or not float(text):
        raise ValueError(f'the weight "{text}" must be a number above 0, such as 2 or 0.5')
    return float(text)


def _read_row(heads: str, row: str, features: Features, lexical: bool) -> Iterator[tuple[str, Rule]]:
    columns, _, weight = row.partition("@")
    if columns.count("|") != heads.count("|"):
        raise ValueError(f'the row must have as many columns as "{heads}"')
    source = ""
    for symbols, column in zip(heads.split("|"), columns.split("|"), strict=True):
        source, target = column.split("=>", 1) if "=>" in column else (source, column)
        for symbol in symbols.split():
            for share, (head, *sides) in _substitute([symbol, source, target], features):
                yield head, _rule(sides, _weight(weight or "1") * share, row if lexical else None)


def _substitute(texts: list[str], features: Features) -> Iterator[tuple[float, list[str]]]:
    """Yield (probability, filled-in texts) for every way to fill in the $variables in `texts`."""
    names = Template(" ".join(texts)).get_identifiers()
    if unknown := [name for name in names if not features.get(name)]:
        raise ValueError(f"${unknown[0]} has no values under features")
    for values in itertools.product(*(features[name] for name in names)):
        chosen = dict(zip(names, values, strict=True))
        share = math.prod(features[name][value] for name, value in chosen.items())
        yield share, [Template(text).substitute(chosen) for text in texts]


def _rule(sides: list[str], weight: float, entry: str | None) -> Rule:
    children: dict[str, str] = {}  # such as {"Noun": "Noun.m"}. The short name links source and target.

    def read(piece: str) -> str | int:
        if len(piece) < 3 or not piece.startswith("<"):
            return piece.strip() or SPACE
        name = piece[1:-1].split(".")[0]
        children.setdefault(name, piece[1:-1])
        return list(children).index(name)

    source, target = (tuple(map(read, _PIECE.findall(side.strip()))) for side in sides)
    for side in (source, target):
        if len(used := [piece for piece in side if isinstance(piece, int)]) > len(set(used)):
            raise ValueError("two symbols of one side have the same name before the dot")
    return Rule(tuple(children.values()), source, target, weight, entry)

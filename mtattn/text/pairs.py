"""Sentences with their translations."""

import hashlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

import regex

from mtattn.errors import UserError, shortened
from mtattn.text.languages import Languages

Item = TypeVar("Item")
_BETWEEN_WORDS = regex.compile(r"[\p{P}\s]+")
# What a spreadsheet writes into a cell whose formula has failed.
CELL_ERRORS = {"#N/A", "#NAME?", "#GETTING_DATA", "#DIV/0!", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
CELL_ERRORS |= {"#BLOCKED!", "#BUSY!", "#CALC!", "#CONNECT!", "#ERROR!", "#FIELD!", "#SPILL!", "#UNKNOWN!"}


class Pair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class Recipe:
    """How a run's data was prepared, where no setting says it. A resumed run keeps its recipe."""

    groups_twins: bool = True  # Sources that differ only in punctuation stay in one part of the corpus.
    has_placeholders: bool = True
    skips_cell_errors: bool = True


TODAYS_RECIPE = Recipe()


@dataclass(frozen=True)
class HeldOut:
    """The sources of a dev or test set, each with one or more references."""

    sources: list[str]
    references: list[tuple[str, ...]]
    firsts: list[bool]  # for each pair that was read: False if it is left out, or merged into an earlier one
    numbers: list[int]  # for each sentence, the number of its first pair, from 1

    @classmethod
    def of(cls, pairs: Sequence[Pair], merge: bool) -> "HeldOut":
        """Build a dev or test set from (source, translation) pairs.

        With `merge`, a source's translations become its references. Scored apart, only one of them could be
        matched, and since short sentences repeat most, that would look like an effect of length.
        """
        ways: dict[str, dict[str, None]] = defaultdict(dict)
        for source, target in filter(all, pairs if merge else []):
            ways[source][target] = None
        held_out, seen = cls([], [], [], []), set()
        for number, (source, target) in enumerate(pairs, 1):
            several = len(ways[source]) > 1
            held_out.firsts.append(not (several and source in seen))
            seen.add(source)
            if held_out.firsts[-1]:
                held_out.numbers.append(number)
                held_out.sources.append(source)
                held_out.references.append(tuple(ways[source]) if several else (target,))
        return held_out

    def without_blanks(self) -> "HeldOut":
        """Leave out each sentence that is blank or, if others have a reference, that has none."""
        has_references = any(map(any, self.references))
        kept = [
            bool(source and (any(ways) or not has_references))
            for source, ways in zip(self.sources, self.references, strict=True)
        ]
        numbers = [*compress(self.numbers, kept)]
        firsts = [*map(set(numbers).__contains__, range(1, len(self.firsts) + 1))]
        return HeldOut([*compress(self.sources, kept)], [*compress(self.references, kept)], firsts, numbers)

    @property
    def pairs(self) -> list[Pair]:
        return [Pair(source, ways[0]) for source, ways in zip(self.sources, self.references, strict=True)]


class Note(NamedTuple):
    """A message about a corpus file. Of several with the same `kind`, only the first is shown in full."""

    kind: str
    text: str
    level: int = logging.WARNING


@dataclass
class Ledger:
    """All the pairs of a table, or of two aligned files, with the reason for each one that is skipped."""

    name: str
    units: list[Pair]
    reasons: dict[int, str] = field(default_factory=dict)  # why a pair is skipped, by its index in `units`
    numbers: Sequence[int] = ()  # each pair's position in the file. If empty, the pairs count from 1
    noun: str = "line"  # what those numbers count
    notes: list[Note] = field(default_factory=list)
    table: Path | None = None  # the file, if it is a table with both sources and targets
    swapped_columns: tuple[int, int] = (2, 1)  # the columns that would exchange source and target
    is_swapped: bool = False
    has_wrong_sides: bool = False  # Source and target are swapped, or one is in the wrong writing system.

    def place(self, index: int) -> str:
        return f"{self.noun} {self.numbers[index] if self.numbers else index + 1:,}"

    @property
    def kept(self) -> list[Pair]:
        return [pair for index, pair in enumerate(self.units) if index not in self.reasons]

    @property
    def skipped(self) -> Counter[str]:
        return Counter(self.reasons.values())

    def skip(self, why: Callable[[Pair], str | None]) -> None:
        for index, pair in enumerate(self.units):
            if index not in self.reasons and (reason := why(pair)):
                self.reasons[index] = reason


def kept_pairs(ledgers: Sequence[Ledger]) -> list[Pair]:
    return [pair for ledger in ledgers for pair in ledger.kept]


@dataclass(frozen=True)
class Corpus:
    languages: Languages
    train: list[Pair]
    dev: list[Pair]
    test: list[Pair]
    # A checksum for each of train, dev and test that was read, taken before any pair was moved or skipped.
    checksums: dict[str, str]
    ledgers: dict[str, list[Ledger]] = field(default_factory=dict)  # the files read for train, dev and test
    train_joins: list[int] = field(default_factory=list)  # how many sentences each pair has, if joined
    test_joins: list[int] = field(default_factory=list)
    first: Pair | None = None  # the first pair of the training file, before it was shuffled


def sample(items: Sequence[Item], size: int = 200) -> Sequence[Item]:
    """Pick up to `size` items, always the same ones, and keep their order."""
    return (
        items
        if len(items) <= size
        else [items[row] for row in sorted(Random(0).sample(range(len(items)), size))]
    )


def divisible(pairs: list[Item], sizes: Sequence[int], option: str) -> list[Item]:
    """Drop items from the end, until each of the sizes divides their number."""
    multiple = math.lcm(*sizes)
    if len(pairs) < multiple:
        needed = f"{multiple:,} test pairs or more" if multiple < 10**9 else "over a billion test pairs"
        raise UserError(
            f"{option} needs {needed}, so that each size divides them, and there are {len(pairs):,}. "
            "Give more pairs or fewer sizes."
        )
    return pairs[: len(pairs) - len(pairs) % multiple]


def checksum(pairs: Iterable[Pair]) -> str:
    digest = hashlib.sha256()
    for source, target in pairs:
        digest.update(f"{source}\t{target}\n".encode())
    return digest.hexdigest()


def twin_key(source: str) -> str:
    """Return a text that is equal for two sentences if they differ only in case or punctuation."""
    return _BETWEEN_WORDS.sub("", source.casefold()) or source


def quoted_pair(pair: Iterable[str]) -> str:
    return " → ".join(f'"{shortened(text, 60)}"' for text in pair)

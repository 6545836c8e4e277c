"""Sentences with their translations."""

import hashlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from mtattn.errors import UserError, shortened
from mtattn.text.languages import Languages

Item = TypeVar("Item")


class Pair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class HeldOut:
    """Dev or test sentences, each with one right translation or several."""

    sources: list[str]
    references: list[tuple[str, ...]]
    firsts: list[bool]  # for each pair that was read, whether it is the first of its sentence
    numbers: list[int]  # for each sentence, the number of its first pair, from 1

    @classmethod
    def of(cls, pairs: Sequence[Pair], merge: bool) -> "HeldOut":
        """Make test sentences from pairs.

        With `merge`, pairs that translate one source in different ways become one sentence.

        Scored apart, all but one of them would count as wrong. Short sentences are repeated the most, so
        that would look like an effect of length.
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

    @property
    def pairs(self) -> list[Pair]:
        """Return each source with its first reference."""
        return [Pair(source, ways[0]) for source, ways in zip(self.sources, self.references, strict=True)]


class Note(NamedTuple):
    """Something to tell the user about a file. Of the notes of one kind, only the first is shown in full."""

    kind: str
    text: str
    level: int = logging.WARNING


@dataclass
class Ledger:
    """A record of every unit of one file, or of two aligned files.

    A unit is kept unless there is a reason to skip it.
    """

    name: str
    units: list[Pair]
    reasons: dict[int, str] = field(default_factory=dict)  # by the unit's index
    numbers: Sequence[int] = ()  # where each unit stands in the file. Without them, units count from 1
    noun: str = "line"  # what those numbers count
    notes: list[Note] = field(default_factory=list)
    table: Path | None = None  # the file, if it is a table with both sides
    swapped_columns: tuple[int, int] = (2, 1)  # the columns that would exchange a table's sides
    is_swapped: bool = False
    has_wrong_sides: bool = False  # They are swapped, or a whole side is in the wrong script.

    def place(self, index: int) -> str:
        """Say where a unit is in the file, as in "line 12"."""
        return f"{self.noun} {self.numbers[index] if self.numbers else index + 1:,}"

    @property
    def kept(self) -> list[Pair]:
        return [pair for index, pair in enumerate(self.units) if index not in self.reasons]

    @property
    def skipped(self) -> Counter[str]:
        return Counter(self.reasons.values())

    def skip(self, why: Callable[[Pair], str | None]) -> None:
        """Skip each unit for which `why` gives a reason.

        A unit that is skipped already keeps its first reason.
        """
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
    # One for each part that was read, taken before any pair was split off or skipped.
    checksums: dict[str, str]
    ledgers: dict[str, list[Ledger]] = field(default_factory=dict)  # the ledgers of each part that was read
    train_joins: list[int] = field(default_factory=list)  # how many sentences each pair has, if joined
    test_joins: list[int] = field(default_factory=list)
    first: Pair | None = None  # the first pair of the training file, before it was shuffled


def sample(items: Sequence[Item], size: int = 200) -> Sequence[Item]:
    """Pick up to `size` items at random from the whole sequence, in their order.

    The choice is always the same.
    """
    return (
        items
        if len(items) <= size
        else [items[row] for row in sorted(Random(0).sample(range(len(items)), size))]
    )


def divisible(pairs: list[Item], sizes: Sequence[int], option: str) -> list[Item]:
    """Keep as many of the first pairs as every one of the `sizes` divides, so that each size gets the very
    same pairs.
    """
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


def source_key(source: str) -> str:
    """Return the form by which two sources count as the same one. Case is ignored."""
    return source.casefold()


def quoted_pair(pair: Iterable[str]) -> str:
    return " → ".join(f'"{shortened(text, 60)}"' for text in pair)

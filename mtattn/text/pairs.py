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

import regex

from mtattn.errors import UserError, shortened
from mtattn.text.languages import Languages

Item = TypeVar("Item")


class Pair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class HeldOut:
    """The source sentences of a dev or test set, each with one or more correct translations (references)."""

    sources: list[str]
    references: list[tuple[str, ...]]
    firsts: list[bool]  # for each pair that was read: False if it was merged into an earlier pair
    numbers: list[int]  # for each sentence, the number of its first pair, from 1

    @classmethod
    def of(cls, pairs: Sequence[Pair], merge: bool) -> "HeldOut":
        """Build a dev or test set from (source, translation) pairs.

        With `merge`, pairs that have the same source but different translations become one sentence with
        several correct translations. If they were scored separately, a model could match only one of them.
        Short sentences are repeated most often, so those errors would look like an effect of sentence length.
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
        """Return a pair for each source sentence, with its first correct translation as the target."""
        return [Pair(source, ways[0]) for source, ways in zip(self.sources, self.references, strict=True)]


class Note(NamedTuple):
    """A message for the user about a corpus file, such as a warning.

    If several messages have the same `kind`, only the first one is shown in full.
    """

    kind: str
    text: str
    level: int = logging.WARNING


@dataclass
class Ledger:
    """All the sentence pairs that were read from a corpus file, with the reason for each one that is skipped.

    The pairs (`units`) come from one file, or from a source file and a target file that match line by line. A
    pair is kept unless a reason to skip it is recorded.
    """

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
        """Return where the sentence pair with this index is in its corpus file, such as "line 12"."""
        return f"{self.noun} {self.numbers[index] if self.numbers else index + 1:,}"

    @property
    def kept(self) -> list[Pair]:
        return [pair for index, pair in enumerate(self.units) if index not in self.reasons]

    @property
    def skipped(self) -> Counter[str]:
        return Counter(self.reasons.values())

    def skip(self, why: Callable[[Pair], str | None]) -> None:
        """Mark each of the file's sentence pairs as skipped if `why(pair)` returns a reason.

        A pair that is skipped already keeps its first reason.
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
    # A checksum for each of train, dev and test that was read, taken before any pair was moved or skipped.
    checksums: dict[str, str]
    ledgers: dict[str, list[Ledger]] = field(default_factory=dict)  # the files read for train, dev and test
    train_joins: list[int] = field(default_factory=list)  # how many sentences each pair has, if joined
    test_joins: list[int] = field(default_factory=list)
    first: Pair | None = None  # the first pair of the training file, before it was shuffled


def sample(items: Sequence[Item], size: int = 200) -> Sequence[Item]:
    """Return up to `size` items, picked at random from the whole sequence and kept in their original order.

    The random seed is fixed, so the same input always gives the same result.
    """
    return (
        items
        if len(items) <= size
        else [items[row] for row in sorted(Random(0).sample(range(len(items)), size))]
    )


def divisible(pairs: list[Item], sizes: Sequence[int], option: str) -> list[Item]:
    """Drop pairs from the end of the list, until its length is a multiple of every number in `sizes`.

    For example, 10 pairs and the sizes 2 and 4 give the first 8 pairs. Groups of each size can then be made
    from exactly the same pairs. If no pair would remain, raise a UserError that names `option`.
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


def twin_key(source: str) -> str:
    """Return a text that is equal for two sentences if they differ only in case or punctuation."""
    return regex.sub(r"[\p{P}\s]+", "", source.casefold()) or source


def quoted_pair(pair: Iterable[str]) -> str:
    return " → ".join(f'"{shortened(text, 60)}"' for text in pair)

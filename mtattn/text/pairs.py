"""Sentences with their translations."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from mtattn.text.languages import Languages


class Pair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    languages: Languages
    train: list[Pair]
    dev: list[Pair]
    test: list[Pair]
    checksums: dict[str, str]  # of each part that was read, before any was split off or skipped
    skipped: dict[str, list[Pair]] = field(default_factory=dict)  # training pairs, by reason
    train_joins: list[int] = field(default_factory=list)  # how many sentences each pair has, if joined
    test_joins: list[int] = field(default_factory=list)


def checksum(pairs: list[Pair]) -> str:
    digest = hashlib.sha256()
    for source, target in pairs:
        digest.update(f"{source}\t{target}\n".encode())
    return digest.hexdigest()

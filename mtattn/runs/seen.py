"""Which sources a model was trained on, as hashes: enough to notice a test that was in training."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtattn.text.pairs import identity


@dataclass(frozen=True)
class SeenSources:
    hashes: NDArray[np.uint64]  # sorted, and little-endian on every machine

    @classmethod
    def of(cls, sources: Iterable[str]) -> "SeenSources":
        return cls(np.unique(_hashes(sources)))

    @classmethod
    def from_bytes(cls, saved: bytes) -> "SeenSources":
        return cls(np.frombuffer(saved, "<u8", len(saved) // 8))

    def union(self, other: "SeenSources") -> "SeenSources":
        return SeenSources(np.union1d(self.hashes, other.hashes))

    def contains(self, sources: Iterable[str]) -> list[bool]:
        return np.isin(_hashes(sources), self.hashes).tolist()


def _hashes(sources: Iterable[str]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(identity(source).encode(), digest_size=8).digest() for source in sources)
    return np.fromiter((int.from_bytes(digest, "little") for digest in digests), "<u8")

"""Subword sampling: show the model other ways to cut the same source.

With its usual cut alone, a model meets "hund" inside "hunde" only by luck. Undoing some merges at
random teaches it the smaller pieces that rare words come in (Provilkov et al. 2020).
"""

from collections.abc import Mapping
from random import Random


def split_some(
    ids: list[int], halves: Mapping[int, tuple[int, int]], chance: float, rng: Random
) -> list[int]:
    """Replace each token by its two halves with the given chance, and each half likewise."""
    pieces = []
    for token in ids:
        if token in halves and rng.random() < chance:
            pieces += split_some([*halves[token]], halves, chance, rng)
        else:
            pieces.append(token)
    return pieces

"""Where in a sentence a model goes wrong."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

PARTS = 10


def accuracy_by_position(sentences: Sequence[NDArray[np.bool_]]) -> list[float | None]:
    """The share of right tokens in each tenth of the sentences. A token lies where its middle does."""
    right, seen = np.zeros(PARTS), np.zeros(PARTS)
    for tokens in filter(len, sentences):
        parts = (2 * np.arange(len(tokens)) + 1) * PARTS // (2 * len(tokens))
        right += np.bincount(parts, tokens, PARTS)
        seen += np.bincount(parts, minlength=PARTS)
    return [float(hits / count) if count else None for hits, count in zip(right, seen, strict=True)]

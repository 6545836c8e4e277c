"""Where in a sentence a model goes wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

PARTS = 10
_FOLDS = 5


def accuracy_by_position(sentences: Sequence[NDArray[np.bool_]]) -> list[float | None]:
    """The share of right tokens in each tenth of the sentences. A token lies where its middle does."""
    right, seen = np.zeros(PARTS), np.zeros(PARTS)
    for tokens in filter(len, sentences):
        parts = (2 * np.arange(len(tokens)) + 1) * PARTS // (2 * len(tokens))
        right += np.bincount(parts, tokens, PARTS)
        seen += np.bincount(parts, minlength=PARTS)
    return [float(hits / count) if count else None for hits, count in zip(right, seen, strict=True)]


def blind_guesses(references: Sequence[Sequence[int]]) -> list[NDArray[np.bool_]]:
    """Which tokens a model that cannot see the source gets right: the control for accuracy by position.

    It guesses what most often followed the last two tokens, or else the last one, in other references.
    """
    histories = [[*zip([-1, -1, *tokens], [-1, *tokens], tokens, strict=False)] for tokens in references]
    right = [np.zeros(0, bool)] * len(references)
    for fold in range(_FOLDS):
        followers: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        others = Counter(each for row, own in enumerate(histories) if row % _FOLDS != fold for each in own)
        for (a, b, token), count in others.items():
            for before in ((a, b), (b,), ()):
                followers[before][token] += count
        best = {before: max(counts, key=counts.__getitem__) for before, counts in followers.items()}
        for row in range(fold, len(references), _FOLDS):
            guesses = [best.get((a, b), best.get((b,), best.get(()))) == c for a, b, c in histories[row]]
            right[row] = np.array(guesses, bool)
    return right

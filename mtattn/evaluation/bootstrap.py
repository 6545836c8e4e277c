"""How far a score depends on luck: on which sentences are in the test, and on the seeds of training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtattn.evaluation.metrics import Tally

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float
    p: float | None = None  # of a difference: the chance of one so large between equal systems


def estimate(seeds: Sequence[Tally], baselines: Sequence[Tally] = ()) -> Estimate | None:
    """A system's mean score over its seeds, less any baseline's. None if there is too little to score.

    All are scored on the same resamples of the sentences, and a baseline has the same seeds in the same
    order. So a difference is paired by both.
    """
    if not seeds[0].metric.can_score(seeds[0].counts):
        return None
    rng = np.random.default_rng(0)
    scores = _resample([*seeds, *baselines], rng)
    if baselines:
        scores = scores[:, : len(seeds)] - scores[:, len(seeds) :]
    draws = scores[1:].mean(1) + _luck_of_seeds(scores[0], rng)
    if not baselines:
        draws = draws.clip(0, 100 if seeds[0].metric.better > 0 else None)
    low, high = np.percentile(draws, [2.5, 97.5])
    across = min((draws <= 0).sum(), (draws >= 0).sum())
    p = min(2 * (int(across) + 1) / (RESAMPLES + 1), 1.0) if baselines else None
    return Estimate(float(scores[0].mean()), float(low), float(high), p)


def _resample(tallies: Sequence[Tally], rng: np.random.Generator) -> NDArray[np.float64]:
    """A column for each tally: its score as it is, and then on each draw with replacement."""
    counts, metric = np.hstack([each.independent_counts for each in tallies]), tallies[0].metric
    size = len(counts)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    sums = np.array([counts.sum(0), *(times @ counts for times in draws)])
    return np.array([[*map(metric.score, row)] for row in sums.reshape(len(sums), len(tallies), -1).tolist()])


def _luck_of_seeds(scores: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64] | float:
    """How far the mean of all possible seeds may lie from the mean of these.

    Resampling three seeds would understate that. Student's t allows for how little they tell of their spread.
    Seeds also differ because each errs on other sentences. That part counts twice, so intervals err wide.
    """
    if len(scores) == 1:
        return 0.0
    return rng.standard_t(len(scores) - 1, RESAMPLES) * scores.std(ddof=1) / np.sqrt(len(scores))

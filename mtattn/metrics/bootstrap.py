"""How far a score depends on which sentences happen to be in the test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mtattn.metrics.metric import Tally

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def estimate(systems: Sequence[Tally], baselines: Sequence[Tally] = ()) -> Estimate | None:
    """The mean score of the systems, less that of any baselines. None if there is too little to score.

    All are scored on the same resamples of the sentences, so the interval of a difference is a paired one.
    """
    if not systems[0].metric.can_score(systems[0].counts):
        return None
    scores = np.mean([*map(_resample, systems)], axis=0)
    if baselines:
        scores -= np.mean([*map(_resample, baselines)], axis=0)
    low, high = np.percentile(scores[1:], [2.5, 97.5])
    return Estimate(float(scores[0]), float(low), float(high))


def _resample(tally: Tally) -> list[float]:
    """The score of the sentences as they are, then of each draw with replacement. The draws never change."""
    size, rng = len(tally.counts), np.random.default_rng(0)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return [tally.score, *(tally.metric.score((times @ tally.counts).tolist()) for times in draws)]

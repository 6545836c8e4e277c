"""Estimate how much a score depends on chance: on the choice of test sentences, and on the training seed.

The bootstrap makes many test sets by picking inputs of the real one at random, with replacement, and scores
each of them (Koehn 2004). The picks are the same as those of `sacrebleu --confidence`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mtattn.evaluation.metrics import Metric, Tally

RESAMPLES, _SEED = 1000, 12345
FEWEST_INPUTS = 20  # An interval from fewer inputs cannot be trusted.


@dataclass(frozen=True)
class Estimate:
    """A score or a difference of scores, with its 95% interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None  # the p-value of a difference

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True)
class Resampled:
    metric: Metric
    inputs: int
    value: float  # the score on the real inputs
    draws: NDArray[np.float64] | None  # the score on each resampled test set, if there are enough inputs

    @property
    def unpaired(self) -> "Resampled":
        """Return the draws in another order, to compare them with a score on other inputs."""
        return replace(self, draws=None if self.draws is None else self.draws[::-1])


def resample(tally: Tally) -> Resampled:
    counts, rng = tally.independent_counts, np.random.default_rng(_SEED)
    size, draws = len(counts), None
    if size >= FEWEST_INPUTS:
        picks = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
        draws = np.array([tally.metric.score((times @ counts).tolist()) for times in picks])
    return Resampled(tally.metric, size, tally.score, draws)


@dataclass(frozen=True)
class Measurement:
    """One system's scores by one metric, for each group of inputs. A group without a score has None."""

    tally: Tally
    groups: list[list[int]]

    @cached_property
    def _tallies(self) -> list[Tally | None]:
        tallies = (self.tally[rows] for rows in self.groups)
        return [each if each.metric.can_score(each.counts) else None for each in tallies]

    @cached_property
    def values(self) -> list[float | None]:
        return [each.score if each else None for each in self._tallies]

    @cached_property
    def resampled(self) -> list[Resampled | None]:
        return [resample(each) if each else None for each in self._tallies]


def estimate(
    seeds: Sequence[Resampled], baselines: Sequence[Resampled] = (), over_seeds: bool = True
) -> Estimate:
    """Return a system's mean score over its seeds or, with `baselines`, its mean difference from those."""

    def paired(field: str) -> NDArray[np.float64]:
        ours, theirs = (np.array([getattr(each, field) for each in group]) for group in (seeds, baselines))
        return ours - theirs if baselines else ours

    values = paired("value")
    value = float(values.mean())
    if any(each.draws is None for each in [*seeds, *baselines]):
        return Estimate(value)
    draws = np.sort(paired("draws").mean(0) + (_luck_of_seeds(values) if over_seeds else 0))
    low, high, p = float(draws[RESAMPLES // 40]), float(draws[-1 - RESAMPLES // 40]), None
    if baselines:
        across_zero = min((draws <= 0).sum(), (draws >= 0).sum())
        p = min(2 * (int(across_zero) + 1) / (RESAMPLES + 1), 1.0)
    else:
        low, high = max(low, 0), min(high, 100 if seeds[0].metric.better > 0 else np.inf)
    # If all inputs score alike, the bootstrap cannot tell how much other inputs would differ.
    return Estimate(value, p=p) if np.isclose(low, high) else Estimate(value, low, high, p)


def too_few(seeds: Sequence[Resampled], baselines: Sequence[Resampled]) -> Literal["inputs", "seeds"] | None:
    """Return what is too few to show that two scores differ, or None if the difference is shown."""

    def is_shown(over_seeds: bool) -> bool:
        return (estimate(seeds, baselines, over_seeds).p or 1) < 0.05

    return None if is_shown(over_seeds=True) else "seeds" if is_shown(over_seeds=False) else "inputs"


def _luck_of_seeds(scores: NDArray[np.float64]) -> NDArray[np.float64] | float:
    """Draw random errors for the mean of the seeds' scores, from Student's t distribution."""
    if len(scores) == 1:
        return 0.0
    draws = np.random.default_rng(1).standard_t(len(scores) - 1, RESAMPLES)
    return draws * scores.std(ddof=1) / np.sqrt(len(scores))

"""How far a score depends on luck: on which sentences are in the test, and on the seeds of training.

The bootstrap draws new tests from the inputs of the real one, and scores each (Koehn 2004). It knows only
what those inputs show, so it is corrected for small tests and for rare events.
tests/evaluation/test_bootstrap.py checks the result against a known truth.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtattn.evaluation.metrics import Metric, Tally

RESAMPLES = 1000
FEWEST_INPUTS = 20  # With fewer, an interval is too wide to say anything, or too narrow to be trusted.
_MANY_INPUTS = 100
_HANDFUL = 5


@dataclass(frozen=True)
class Estimate:
    """A value, with its 95% interval if there are enough inputs for one."""

    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None  # the p-value, if this is a difference between two systems

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True)
class Resampled:
    """One system's score on some inputs, and on tests that were drawn from those inputs."""

    metric: Metric
    value: float
    of_inputs: NDArray[np.float64]  # the score of each input alone
    of_draws: NDArray[np.float64] | None  # None if there are too few inputs
    rarest: int  # how many inputs have the rarest thing that the metric counts, such as a matching 4-gram


def resample(tally: Tally) -> Resampled | None:
    """Score the draws, or return None if there is too little to score. Every system gets the same draws."""
    if not tally.metric.can_score(tally.counts):
        return None
    counts, rng = tally.independent_counts, np.random.default_rng(0)

    def scores(sums: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
        return np.array([tally.metric.score(row.tolist()) for row in sums])

    size = len(counts)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    of_draws = scores([times @ counts for times in draws]) if size >= FEWEST_INPUTS else None
    if of_draws is not None and size <= _MANY_INPUTS:
        # A small sample understates its own spread. This is about the correction that Student's t makes.
        of_draws = tally.score + (of_draws - tally.score) * (1 + 2 / size)
    rarest = int(np.count_nonzero(counts, axis=0).min())
    return Resampled(tally.metric, tally.score, scores(list(counts)), of_draws, rarest)


def estimate(seeds: Sequence[Resampled], baselines: Sequence[Resampled] = ()) -> Estimate:
    """Estimate a system's mean score over its seeds, less that of any baseline.

    A baseline has the same draws, and the same seeds in the same order. So a difference is paired by both.
    """

    def paired(field: str) -> NDArray[np.float64]:
        ours, theirs = (np.array([getattr(each, field) for each in group]) for group in (seeds, baselines))
        return ours - theirs if baselines else ours

    values, everyone = paired("value"), [*seeds, *baselines]
    if any(each.of_draws is None for each in everyone):
        return Estimate(float(values.mean()))
    draws = paired("of_draws").mean(0) + _luck_of_seeds(values)
    margin = _margin_for_the_unseen(
        paired("of_inputs").mean(0), max(each.rarest for each in everyone), not baselines
    )
    low, high = np.percentile(draws, [2.5, 97.5]) + np.array([-margin, margin])
    if not baselines:
        best = 100 if seeds[0].metric.better > 0 else np.inf
        return Estimate(float(values.mean()), float(max(low, 0)), float(min(high, best)))
    across = min((draws <= margin).sum(), (draws >= -margin).sum())
    p = min(2 * (int(across) + 1) / (RESAMPLES + 1), 1.0)
    return Estimate(float(values.mean()), float(low), float(high), p)


def _margin_for_the_unseen(scores: NDArray[np.float64], rarest: int, is_one_sided: bool) -> float:
    """Return the points to add on each side of an interval, if it hangs on a handful of the inputs.

    The draws cannot show that the test may have missed more of such inputs. A kind of input that n inputs
    never show can still make up 3 / n of all inputs (the "rule of three").
    """
    _, times = np.unique(scores.round(6), return_counts=True)
    squares = np.sort((scores - scores.mean()) ** 2)
    others_are_alike = len(scores) - times.max() <= _HANDFUL or rarest <= _HANDFUL
    # Outliers mislead where they all lie on one side. In a difference, each system has its own.
    has_outliers = len(scores) >= _MANY_INPUTS and squares[-_HANDFUL:].sum() > squares.sum() / 2
    hangs_on_a_handful = others_are_alike or (has_outliers and is_one_sided)
    return 300 / len(scores) if hangs_on_a_handful else 0.0


def _luck_of_seeds(scores: NDArray[np.float64]) -> NDArray[np.float64] | float:
    """Draw how far the mean of all possible seeds may lie from the mean of these.

    Resampling three seeds would understate that. Student's t allows for how little they tell of their spread.
    Seeds also differ because each errs on other sentences. That part counts twice, so intervals err wide.
    """
    if len(scores) == 1:
        return 0.0
    draws = np.random.default_rng(1).standard_t(len(scores) - 1, RESAMPLES)
    return draws * scores.std(ddof=1) / np.sqrt(len(scores))

"""Estimate how much a score depends on chance: on the choice of test sentences, and on the training seed.

The bootstrap makes many resampled test sets, by picking inputs of the real test set at random with
replacement, and scores each one (Koehn 2004). It knows only what those inputs show, so it is corrected for
small test sets and for rare events. tests/evaluation/test_bootstrap.py checks the result on cases where the
true answer is known.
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
    """A score or a difference of scores, with its 95% confidence interval if there are enough test inputs."""

    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None  # the p-value, if this is a difference between two systems

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True)
class Resampled:
    """One system's score on some test inputs, and its scores on resampled test sets.

    Each resampled test set is made by picking from the same inputs at random, with replacement.
    """

    metric: Metric
    value: float
    of_inputs: NDArray[np.float64]  # the score of each input alone
    of_draws: NDArray[np.float64] | None  # each resampled test set's score. None if inputs are too few.
    rarest: int  # how many inputs have the rarest thing that the metric counts, such as a matching 4-gram


def resample(tally: Tally) -> Resampled | None:
    """Compute a system's score on the real test set and on 1,000 resampled test sets (the bootstrap).

    `tally` holds the metric's counts for each test input. A resampled test set picks from these inputs at
    random, with replacement, and every system gets the same picks. With fewer than 20 inputs, only the real
    test set is scored. Return None if there is too little text for the metric to score.
    """
    if not tally.metric.can_score(tally.counts):
        return None
    counts, rng = tally.independent_counts, np.random.default_rng(0)

    def scores(sums: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
        return np.array([tally.metric.score(row.tolist()) for row in sums])

    size = len(counts)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    of_draws = scores([times @ counts for times in draws]) if size >= FEWEST_INPUTS else None
    if of_draws is not None and size <= _MANY_INPUTS:
        # A small test set makes the spread look too small. Widen it, roughly as Student's t would.
        of_draws = tally.score + (of_draws - tally.score) * (1 + 2 / size)
    rarest = int(np.count_nonzero(counts, axis=0).min())
    return Resampled(tally.metric, tally.score, scores(list(counts)), of_draws, rarest)


def estimate(seeds: Sequence[Resampled], baselines: Sequence[Resampled] = ()) -> Estimate:
    """Return a system's mean score over its training seeds, with a 95% confidence interval if possible.

    With `baselines`, return the system's score minus the baseline system's score instead, with a p-value. The
    baseline must have the same resampled test sets and the same seeds in the same order, because the scores
    are subtracted pair by pair.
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
    """Return the points by which to widen a score's confidence interval, if very few inputs decide the score.

    The result is 300 / n for n test inputs, or 0 if many inputs contribute to the score. The reason is that a
    small test set may miss rare inputs. A kind of input that never occurs among n inputs can still make up 3
    / n of all inputs (the "rule of three").
    """
    _, times = np.unique(scores.round(6), return_counts=True)
    squares = np.sort((scores - scores.mean()) ** 2)
    others_are_alike = len(scores) - times.max() <= _HANDFUL or rarest <= _HANDFUL
    # Outliers mislead only if they are all too high or all too low. In a difference between two systems,
    # each system has its own outliers, so they go in both directions.
    has_outliers = len(scores) >= _MANY_INPUTS and squares[-_HANDFUL:].sum() > squares.sum() / 2
    hangs_on_a_handful = others_are_alike or (has_outliers and is_one_sided)
    return 300 / len(scores) if hangs_on_a_handful else 0.0


def _luck_of_seeds(scores: NDArray[np.float64]) -> NDArray[np.float64] | float:
    """Simulate how much a model's mean score could change if it were trained with other random seeds.

    `scores` has one score for each seed. The result is an array of random errors of their mean, or 0 if there
    is only one seed. The errors follow Student's t distribution, which suits a mean of very few values.

    The caller adds these errors to those that come from the choice of test sentences. The two kinds overlap a
    little, so the confidence intervals are slightly too wide.
    """
    if len(scores) == 1:
        return 0.0
    draws = np.random.default_rng(1).standard_t(len(scores) - 1, RESAMPLES)
    return draws * scores.std(ddof=1) / np.sqrt(len(scores))

"""Intervals and p-values, against a truth that is known."""

from statistics import NormalDist, fmean

import numpy as np
import pytest

from mtattn.evaluation import bootstrap
from mtattn.evaluation.bootstrap import estimate
from mtattn.evaluation.metrics import ExactMatch, Tally

SENTENCES, TRIALS = 200, 400


def system(rng, difficulty, seeds, spread):
    """Each seed has a skill of its own, and gets a sentence right if skill and luck beat its difficulty."""
    right = (0.5 + rng.normal(0, spread) + rng.normal(size=SENTENCES) > difficulty for _ in range(seeds))
    return [Tally(ExactMatch(), np.stack([each, np.ones(SENTENCES)], 1).astype(int)) for each in right]


@pytest.mark.parametrize(("seeds", "spread"), [(3, 0.2), (5, 0.4)])
def test_intervals_cover_the_truth_and_equal_systems_are_seldom_told_apart(seeds, spread, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    rng, truth = np.random.default_rng(0), 100 * NormalDist().cdf(0.5 / (2 + spread**2) ** 0.5)
    covered, told_apart = [], []
    for _ in range(TRIALS):
        difficulty = rng.normal(size=SENTENCES)
        one, other = (system(rng, difficulty, seeds, spread) for _ in range(2))
        mean = estimate(one)
        covered.append(mean.low <= truth <= mean.high)
        told_apart.append(estimate(one, other).p < 0.05)
    assert 0.9 <= fmean(covered) <= 0.99
    assert fmean(told_apart) <= 0.08


def test_a_real_difference_is_found():
    rng = np.random.default_rng(0)
    difficulty = rng.normal(size=SENTENCES)
    assert estimate(system(rng, difficulty - 1, 3, 0.05), system(rng, difficulty, 3, 0.05)).p < 0.02


def test_a_sentence_that_is_in_several_rows_is_resampled_as_one():
    (alone,) = system(np.random.default_rng(0), np.zeros(SENTENCES), 1, 0)
    spans = np.array([(n, n + 1) for n in range(SENTENCES)] * 4)
    repeated = Tally(alone.metric, np.tile(alone.counts, (4, 1)), spans)
    assert estimate([repeated]) == estimate([alone])
    joined = Tally(
        alone.metric, np.ones((6, 2), int), np.array([(0, 1), (1, 2), (2, 3), (3, 4), (0, 2), (2, 4)])
    )
    assert joined.independent_counts.tolist() == [[3, 3], [3, 3]]
    assert len(joined[[0, 1, 2, 3]].independent_counts) == 4

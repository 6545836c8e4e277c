"""Intervals and p-values, against a truth that is known."""

from functools import cache
from random import Random
from statistics import NormalDist, fmean

import numpy as np
import pytest

from mtattn.evaluation import bootstrap
from mtattn.evaluation.bootstrap import FEWEST_INPUTS, estimate, resample
from mtattn.evaluation.dropped import ShareDropped
from mtattn.evaluation.metrics import Bleu, ExactMatch, Tally, WordErrorRate

SENTENCES, TRIALS, POPULATION = 200, 400, 4000


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 300)


def estimated(seeds, baselines=()):
    return estimate([*map(resample, seeds)], [*map(resample, baselines)])


def system(rng, difficulty, seeds, spread):
    """Each seed has a skill of its own, and gets a sentence right if skill and luck beat its difficulty."""
    right = (0.5 + rng.normal(0, spread) + rng.normal(size=SENTENCES) > difficulty for _ in range(seeds))
    return [Tally(ExactMatch(), np.stack([each, np.ones(SENTENCES)], 1)) for each in right]


@pytest.mark.parametrize(("seeds", "spread"), [(3, 0.2), (5, 0.4)])
def test_intervals_over_seeds_cover_the_truth_and_equal_systems_are_seldom_told_apart(seeds, spread):
    rng, truth = np.random.default_rng(0), 100 * NormalDist().cdf(0.5 / (2 + spread**2) ** 0.5)
    covered, told_apart = [], []
    for _ in range(TRIALS):
        difficulty = rng.normal(size=SENTENCES)
        one, other = ([*map(resample, system(rng, difficulty, seeds, spread))] for _ in range(2))
        mean = estimate(one)
        covered.append(mean.low <= truth <= mean.high)
        told_apart.append(estimate(one, other).p < 0.05)
    assert 0.9 <= fmean(covered) <= 0.99
    assert fmean(told_apart) <= 0.08


def translations(metric, joined=1, errors=(2, 5)):
    """Each sentence has a difficulty of its own, which both systems share."""
    rng, references, outputs = Random(0), [], ([], [])
    for _ in range(POPULATION):
        words, difficulty = rng.choices(range(500), k=rng.randint(5, 20)), rng.betavariate(*errors)
        references.append([" ".join(map(str, words))])
        for own in outputs:
            own.append(" ".join("x" if rng.random() < difficulty else str(word) for word in words))
    tallies = [metric.tally(own, references).counts for own in outputs]
    groups = np.random.default_rng(0).integers(POPULATION, size=(POPULATION, joined))
    return [Tally(metric, counts[groups].sum(1)) for counts in tallies]


def shares(metric, size, rate, together=False):
    """Of each input's `size` sentences, each counts at that rate. Or else all count `together`, or none."""
    rng = np.random.default_rng(0)
    counts = (
        size * rng.binomial(1, rate, POPULATION) if together else rng.binomial(size, rate, POPULATION)
        for _ in "ab"
    )
    return [Tally(metric, np.stack([each, np.full(POPULATION, size)], 1).astype(float)) for each in counts]


KINDS = {
    "BLEU": lambda: translations(Bleu()),
    "BLEU of a poor system": lambda: translations(Bleu(), errors=(5, 3)),
    "BLEU of a very poor system": lambda: translations(Bleu(), errors=(7, 2.5)),
    "BLEU of a nearly perfect system": lambda: translations(Bleu(), errors=(0.05, 5)),
    "BLEU of 16 joined": lambda: translations(Bleu(), joined=16),
    "WER": lambda: translations(WordErrorRate()),
    "half are right": lambda: shares(ExactMatch(), 1, 0.5),
    "most are right": lambda: shares(ExactMatch(), 1, 0.85),
    "nearly all are right": lambda: shares(ExactMatch(), 1, 0.98),
    "a quarter is dropped": lambda: shares(ShareDropped(), 4, 0.25),
    "a little is dropped": lambda: shares(ShareDropped(), 16, 0.02),
    "a few inputs lose all": lambda: shares(ShareDropped(), 16, 0.1, together=True),
}


@cache
def population(kind):
    return KINDS[kind]()


def simulate(kind, inputs, trials):
    """Return how often the score's interval and the difference's cover the truth, and how often p < 0.05."""
    rng, (one, other), outcomes = np.random.default_rng(inputs), population(kind), []
    for _ in range(trials):
        rows = rng.integers(POPULATION, size=inputs).tolist()
        ours, theirs = resample(one[rows]), resample(other[rows])
        score, gain = estimate([ours]), estimate([ours], [theirs])
        if score.interval:
            truth = one.score - other.score
            outcomes.append(
                (score.low <= one.score <= score.high, gain.low <= truth <= gain.high, gain.p < 0.05)
            )
        else:
            assert (gain.low, gain.high, gain.p) == (None, None, None)
    return [*map(fmean, zip(*outcomes, strict=True))]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "sizes",
    [range(1, FEWEST_INPUTS + 1), pytest.param([25, 30, 50, 100, 300], marks=pytest.mark.slow)],
    ids=["few", "more"],
)
def test_an_interval_is_shown_only_where_it_covers_the_truth(kind, sizes):
    for inputs in sizes:
        outcomes = simulate(kind, inputs, TRIALS if inputs >= FEWEST_INPUTS else 2)
        assert bool(outcomes) == (inputs >= FEWEST_INPUTS)
        if outcomes:
            score, difference, told_apart = outcomes
            assert min(score, difference) >= 0.9 and told_apart <= 0.1, (inputs, outcomes)


def test_the_plain_bootstrap_would_break_the_promise(monkeypatch):
    monkeypatch.setattr(bootstrap, "_margin_for_the_unseen", lambda *_: 0)
    assert simulate("nearly all are right", FEWEST_INPUTS, 100)[0] < 0.9


def test_a_perfect_score_on_a_small_test_is_not_certain():
    perfect = estimated([Tally(ExactMatch(), np.ones((50, 2)))])
    assert (perfect.low, perfect.high) == (94, 100)


def test_a_real_difference_is_found():
    rng = np.random.default_rng(0)
    difficulty = rng.normal(size=SENTENCES)
    assert estimated(system(rng, difficulty - 1, 3, 0.05), system(rng, difficulty, 3, 0.05)).p < 0.02


def test_a_sentence_that_is_in_several_rows_is_resampled_as_one():
    (alone,) = system(np.random.default_rng(0), np.zeros(SENTENCES), 1, 0)
    spans = np.array([(n, n + 1) for n in range(SENTENCES)] * 4)
    repeated = Tally(alone.metric, np.tile(alone.counts, (4, 1)), spans)
    assert estimated([repeated]) == estimated([alone])
    joined = Tally(alone.metric, np.ones((6, 2)), np.array([(0, 1), (1, 2), (2, 3), (3, 4), (0, 2), (2, 4)]))
    assert joined.independent_counts.tolist() == [[3, 3], [3, 3]]
    assert len(joined[[0, 1, 2, 3]].independent_counts) == 4

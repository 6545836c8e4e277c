"""Intervals and p-values, against a truth that is known."""

from random import Random
from statistics import NormalDist, fmean

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF

from mtattn.evaluation import bootstrap
from mtattn.evaluation.bootstrap import FEWEST_INPUTS, Estimate, estimate, resample
from mtattn.evaluation.metrics import Bleu, Chrf, ExactMatch, Tally

SENTENCES, TRIALS = 200, 400


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 300)


def estimated(seeds, baselines=()):
    return estimate([*map(resample, seeds)], [*map(resample, baselines)])


def system(rng, difficulty, seeds, spread):
    """Each seed has a skill of its own, and gets a sentence right if skill and luck beat its difficulty."""
    right = (0.5 + rng.normal(0, spread) + rng.normal(size=SENTENCES) > difficulty for _ in range(seeds))
    return [Tally(ExactMatch(), np.stack([each, np.ones(SENTENCES)], 1)) for each in right]


@pytest.mark.parametrize(("seeds", "spread"), [(3, 0.2), pytest.param(5, 0.4, marks=pytest.mark.slow)])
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


@pytest.mark.parametrize("size", [20, 57, 300])
@pytest.mark.parametrize(("metric", "theirs"), [(Bleu(), BLEU()), (Chrf(), CHRF())], ids=["BLEU", "chrF"])
def test_an_interval_over_sentences_is_that_of_sacrebleu(metric, theirs, size, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 1000)
    rng = Random(size)
    references = [rng.choices(range(500), k=rng.randint(5, 20)) for _ in range(size)]
    outputs = [" ".join("x" if rng.random() < 0.3 else str(word) for word in words) for words in references]
    references = [" ".join(map(str, words)) for words in references]
    found = estimated([metric.tally(outputs, [[each] for each in references])])
    expected = theirs.corpus_score(outputs, [references], n_bootstrap=1000)
    assert (found.value, (found.high - found.low) / 2) == pytest.approx(
        (expected.score, expected._ci), abs=1e-3
    )


def test_there_is_no_interval_for_few_inputs_or_for_inputs_that_all_score_alike():
    def some_right(right, inputs):
        return Tally(ExactMatch(), np.array([[n < right, 1] for n in range(inputs)], float))

    assert estimated([some_right(10, FEWEST_INPUTS)]).interval
    assert estimated([some_right(10, FEWEST_INPUTS - 1)]).interval is None
    assert estimated([some_right(200, 200)]) == Estimate(100)
    assert estimated([some_right(200, 200)], [some_right(0, 200)]).p < 0.01
    assert estimated([some_right(100, 200)], [some_right(100, 200)]) == Estimate(0, p=1)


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

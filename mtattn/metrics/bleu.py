"""sacreBLEU's corpus score, with bootstrap intervals.

BLEU is a function of a few counts, summed over the sentences. Keeping each sentence's counts lets us
score any subset, or any resample, without tokenising again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

RESAMPLES = 1000
_ORDER = 4
# A row for each sentence: output length, reference length, matching 1- to 4-grams, all 1- to 4-grams.
Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def count_ngrams(hypotheses: Sequence[str], references: Sequence[str], tokenizer: str) -> Counts:
    metric = BLEU(tokenize=tokenizer, force=True)
    scores = (metric.corpus_score([h], [[r]]) for h, r in zip(hypotheses, references, strict=True))
    rows = [[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores]
    return np.array(rows, dtype=np.int64).reshape(-1, 2 + 2 * _ORDER)


def signature(tokenizer: str) -> str:
    metric = BLEU(tokenize=tokenizer)
    metric.corpus_score([""], [[""]])  # it learns the number of references by scoring
    return str(metric.get_signature())


def bleu(counts: Counts) -> float:
    return _score(counts.sum(0).tolist())


def length_ratio(counts: Counts) -> float | None:
    output_length, reference_length = counts.sum(0)[:2].tolist()
    return output_length / reference_length if reference_length else None


def estimate(systems: Sequence[Counts], baselines: Sequence[Counts] = ()) -> Estimate | None:
    """The mean BLEU of the systems, less that of any baselines, with a bootstrap interval.

    All are scored on the same resamples of the sentences, so the interval of a difference is a paired one.
    None if no reference is long enough for a 4-gram: even a perfect output would score 0 then.
    """
    if not (systems[0][:, 1] >= _ORDER).any():
        return None
    scores = np.mean([*map(_resample, systems)], axis=0)
    if baselines:
        scores -= np.mean([*map(_resample, baselines)], axis=0)
    low, high = np.percentile(scores[1:], [2.5, 97.5])
    return Estimate(float(scores[0]), float(low), float(high))


def _resample(counts: Counts) -> list[float]:
    """The BLEU of the sentences as they are, then of each draw with replacement. The draws never change."""
    size, rng = len(counts), np.random.default_rng(0)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return [bleu(counts), *(_score((times @ counts).tolist()) for times in draws)]


def _score(sums: list[int]) -> float:
    output_length, reference_length, *ngrams = sums
    score = BLEU.compute_bleu(ngrams[:_ORDER], ngrams[_ORDER:], output_length, reference_length, "exp").score
    return min(score, 100.0)  # rounding takes a perfect score a hair over

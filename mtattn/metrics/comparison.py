"""Several systems' scores on one test set, averaged over their seeds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mtattn.metrics.bleu import Estimate, bleu, estimate
from mtattn.metrics.scores import Scores, estimate_json

BASELINE = "none"


@dataclass(frozen=True)
class System:
    """One trained model."""

    attention: str
    seed: int
    run: str  # its folder
    scores: Scores


@dataclass(frozen=True)
class Cell:
    """One kind of attention on one set of sentences."""

    bleu: Estimate  # the mean over the seeds
    seeds: list[float]  # each seed's BLEU
    gain: Estimate | None  # over the baseline, paired by sentence

    @property
    def spread(self) -> float:
        return statistics.stdev(self.seeds)


@dataclass(frozen=True)
class Series:
    """One kind of attention. A cell is None where there is too little to score."""

    name: str
    parameters: int
    by_length: list[Cell | None]
    overall: Cell | None


@dataclass(frozen=True)
class Comparison:
    systems: list[System]

    @property
    def test_set(self) -> Scores:
        """For what all the systems share: the buckets, their unit and the signature."""
        return self.systems[0].scores

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(system.seed for system in self.systems))

    @cached_property
    def series(self) -> list[Series]:
        names = dict.fromkeys(system.attention for system in self.systems)
        return [self._series(name) for name in names]

    def to_json(self) -> dict[str, Any]:
        return {"systems": [self._system_json(system) for system in self.systems]}

    def _scores(self, attention: str) -> list[Scores]:
        return [system.scores for system in self.systems if system.attention == attention]

    def _series(self, name: str) -> Series:
        scores, baselines = self._scores(name), [] if name == BASELINE else self._scores(BASELINE)
        by_length = [_cell(scores, baselines, bucket.rows) for bucket in self.test_set.buckets]
        overall = _cell(scores, baselines, list(range(self.test_set.sentences)))
        return Series(name, scores[0].parameters or 0, by_length, overall)

    def _system_json(self, system: System) -> dict[str, Any]:
        fields = {
            "attention": system.attention,
            "seed": system.seed,
            "run": system.run,
            **system.scores.to_json(),
        }
        for other in self.systems:
            if other.attention == BASELINE != system.attention and other.seed == system.seed:
                ours, theirs = system.scores.counts, other.scores.counts
                fields["gain"] = estimate_json(estimate([ours], [theirs]))
                for entry, bucket in zip(fields["buckets"], system.scores.buckets, strict=True):
                    entry["gain"] = estimate_json(estimate([ours[bucket.rows]], [theirs[bucket.rows]]))
        return fields


def _cell(scores: Sequence[Scores], baselines: Sequence[Scores], rows: list[int]) -> Cell | None:
    ours, theirs = ([each.counts[rows] for each in group] for group in (scores, baselines))
    mean = estimate(ours)
    if mean is None:
        return None
    return Cell(mean, [*map(bleu, ours)], estimate(ours, theirs) if theirs else None)

"""Several systems' scores on one test set, averaged over their seeds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mtattn.metrics.alignment import AttentionMap
from mtattn.metrics.bootstrap import Estimate, estimate
from mtattn.metrics.learning import Checkpoint
from mtattn.metrics.scores import Scores

HYPOTHESES = "--hypotheses"  # what varies among outputs that were read from files


@dataclass(frozen=True)
class Sample:
    """A test sentence to show."""

    source: str
    reference: str
    translation: str
    length: str  # such as "45 words"
    attention: AttentionMap | None


@dataclass(frozen=True)
class System:
    """One trained model, or one file of translations."""

    name: str  # what sets it apart, the seed aside
    scores: Scores
    attention: str | None = None
    seed: int | None = None
    run: str | None = None  # its folder
    log: Sequence[Checkpoint] = ()
    samples: Sequence[Sample] = ()
    dev_metric: str = "BLEU"  # by which the log is scored


@dataclass(frozen=True)
class Cell:
    """One system on one set of sentences."""

    score: Estimate  # the mean over the seeds
    seeds: list[float]  # each seed's score
    gain: Estimate | None  # over the baseline, paired by sentence

    @property
    def spread(self) -> float:
        return statistics.stdev(self.seeds)


@dataclass(frozen=True)
class Series:
    """One system, over its seeds. A cell is None where there is too little to score."""

    name: str
    parameters: int
    by_length: list[Cell | None]
    overall: Cell | None
    alignment_error: float | None


@dataclass(frozen=True)
class Comparison:
    systems: list[System]
    varied: str = "model.attention"
    beam: int = 1

    @property
    def test_set(self) -> Scores:
        """For what all the systems share: the buckets, their unit and the signature."""
        return self.systems[0].scores

    @property
    def seeds(self) -> list[int | None]:
        return list(dict.fromkeys(system.seed for system in self.systems))

    @property
    def by_name(self) -> dict[str, list[System]]:
        names = dict.fromkeys(system.name for system in self.systems)
        return {name: [system for system in self.systems if system.name == name] for name in names}

    @property
    def baseline(self) -> str | None:
        """The system that the others are set against: `none`, or the first value of another key."""
        first, *others = self.by_name
        if not others:
            return None
        return first if self.varied != "model.attention" else "none" if "none" in self.by_name else None

    @property
    def description(self) -> str:
        kinds = [*dict.fromkeys(system.attention for system in self.systems)]
        if self.varied == HYPOTHESES:
            return "Each system is a file of translations."
        if len(self.by_name) == 1:
            return f"One system, whose model.attention is {kinds[0]}."
        if self.varied == "model.attention":
            return f"The systems differ only in {self.varied}."
        if len(kinds) == 1:
            return f"The systems differ only in {self.varied}; model.attention is {kinds[0]}."
        return f"The systems differ only in model.attention and {self.varied}."

    @cached_property
    def series(self) -> list[Series]:
        return [*map(self._series, self.by_name)]

    def to_json(self) -> dict[str, Any]:
        systems = [*map(self._system_json, self.systems)]
        return {
            "varied": self.varied,
            "beam": self.beam,
            "metric": self.test_set.metric.name,
            "systems": systems,
        }

    def _series(self, name: str) -> Series:
        scores = [system.scores for system in self.by_name[name]]
        baselines = [system.scores for system in self.systems if system.name == self.baseline != name]
        by_length = [_cell(scores, baselines, bucket.rows) for bucket in self.test_set.buckets]
        overall = _cell(scores, baselines, list(range(self.test_set.sentences)))
        errors = [each.insights[-1].alignment_error for each in scores if each.insights]
        known = [error for error in errors if error is not None]
        return Series(
            name, scores[0].parameters or 0, by_length, overall, statistics.mean(known) if known else None
        )

    def _system_json(self, system: System) -> dict[str, Any]:
        fields = {
            "name": system.name,
            "attention": system.attention,
            "seed": system.seed,
            "run": system.run,
            **system.scores.to_json(),
        }
        for other in self.systems:
            if other.name == self.baseline != system.name and other.seed == system.seed:
                fields["gain"] = system.scores.estimates_json([*range(other.scores.sentences)], other.scores)
                for entry, bucket in zip(fields["buckets"], system.scores.buckets, strict=True):
                    entry["gain"] = system.scores.estimates_json(bucket.rows, other.scores)
        return fields


def _cell(scores: Sequence[Scores], baselines: Sequence[Scores], rows: list[int]) -> Cell | None:
    ours, theirs = ([each.tally[rows] for each in group] for group in (scores, baselines))
    mean = estimate(ours)
    if mean is None:
        return None
    return Cell(mean, [each.score for each in ours], estimate(ours, theirs) if theirs else None)

"""Several systems' scores on one test set, averaged over their seeds."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from mtattn.errors import listing
from mtattn.metrics.alignment import AttentionMap
from mtattn.metrics.bootstrap import Estimate, estimate
from mtattn.metrics.buckets import Bucket
from mtattn.metrics.learning import Checkpoint
from mtattn.metrics.scores import Scores

ATTENTION = "model.attention"
# What may vary besides config keys: whole configs, outputs that were read from files, or one run's weights.
CONFIGS, HYPOTHESES, WEIGHTS = "--config", "--hypotheses", "--weights"


@dataclass(frozen=True)
class Sample:
    """A test sentence to show."""

    source: str
    reference: str
    translation: str
    length: int
    unit: str
    score: float  # of this sentence alone, by chrF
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
    settings: Mapping[str, Any] = field(default_factory=dict)
    finished: bool = True
    worst: Sequence[Sample] = ()
    capped: int = 0  # translations that ran on until they were cut off


@dataclass(frozen=True)
class Cell:
    """One system on one set of sentences."""

    score: Estimate  # the mean over the seeds
    seeds: list[float]  # each seed's score
    gain: Estimate | None  # over the baseline
    unseen: bool  # these sentences are longer than any that the system was trained on


@dataclass(frozen=True)
class Series:
    """One system, over its seeds. A cell is None where there is too little to score."""

    name: str
    parameters: int
    seconds: float | None  # of training
    by_length: list[Cell | None]
    overall: Cell | None
    alignment_error: float | None
    capped: int  # over all its seeds

    @property
    def cells(self) -> list[Cell | None]:
        return [*self.by_length, self.overall]


@dataclass(frozen=True)
class Comparison:
    systems: list[System]
    varied: str = ATTENTION  # several keys have ", " between them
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
        """The system that the others are set against: `none` if there is one of that name, else the first."""
        first, *others = self.by_name
        return None if not others else "none" if self.varied == ATTENTION and "none" in others else first

    def is_unseen(self, bucket: Bucket) -> bool:
        """Whether it is longer than anything that any of the systems was trained on."""
        return all(system.scores.is_unseen(bucket) for system in self.systems)

    @cached_property
    def differences(self) -> dict[str, list[Any]]:
        """Each setting in which the systems differ, with each one's value."""
        firsts = [systems[0].settings for systems in self.by_name.values()]
        keys = dict.fromkeys(key for settings in firsts for key in settings)
        values = {key: [settings.get(key) for settings in firsts] for key in keys}
        return {key: own for key, own in values.items() if any(value != own[0] for value in own)}

    @property
    def description(self) -> str:
        kinds = [*dict.fromkeys(system.attention for system in self.systems)]
        if self.varied == HYPOTHESES:
            return "Each system is a file of translations."
        if self.varied == WEIGHTS:
            return "Each system is the same model, with its attention weights replaced in one way."
        if len(self.by_name) == 1:
            return f"One system, whose model.attention is {kinds[0]}." if kinds[0] else "One system."
        keys = listing([*self.differences] or [self.varied], "and")
        return f"The systems differ only in {keys}{f'; {ATTENTION} is {kinds[0]}' * (len(kinds) == 1)}."

    @cached_property
    def series(self) -> list[Series]:
        return [*map(self._series, self.by_name)]

    def to_json(self) -> dict[str, Any]:
        return {
            "varied": self.varied,
            "beam": self.beam,
            "metric": self.test_set.metric.name,
            "systems": [*map(self._system_json, self.systems)],
            "means": [*map(self._series_json, self.series)],
        }

    def _baselines_for(self, name: str) -> list[System]:
        """One for each seed. The baseline itself has none."""
        if self.baseline is None or self.baseline == name:
            return []
        return self.by_name[self.baseline]

    def _series(self, name: str) -> Series:
        systems = self.by_name[name]
        scores = [system.scores for system in systems]
        baselines = [system.scores for system in self._baselines_for(name)]

        def cell(rows: list[int], unseen: bool) -> Cell | None:
            ours, theirs = ([each.tally[rows] for each in group] for group in (scores, baselines))
            if (mean := estimate(ours)) is None:
                return None
            return Cell(
                mean, [each.score for each in ours], estimate(ours, theirs) if theirs else None, unseen
            )

        return Series(
            name,
            scores[0].parameters or 0,
            _mean([system.log[-1].seconds for system in systems if system.log]),
            [cell(bucket.rows, scores[0].is_unseen(bucket)) for bucket in self.test_set.buckets],
            cell([*range(self.test_set.sentences)], False),
            _mean([each.diagnostics[-1].alignment_error for each in scores if each.diagnostics]),
            sum(system.capped for system in systems),
        )

    def _series_json(self, series: Series) -> dict[str, Any]:
        *buckets, overall = (cell and asdict(cell) for cell in series.cells)
        return {"name": series.name, "seconds": series.seconds, "all": overall, "buckets": buckets}

    def _system_json(self, system: System) -> dict[str, Any]:
        fields = {
            "name": system.name,
            "attention": system.attention,
            "seed": system.seed,
            "run": system.run,
            **system.scores.to_json(),
        }
        for other in self._baselines_for(system.name):
            if other.seed == system.seed:
                fields["gain"] = system.scores.estimates_json([*range(other.scores.sentences)], other.scores)
                for entry, bucket in zip(fields["buckets"], system.scores.buckets, strict=True):
                    entry["gain"] = system.scores.estimates_json(bucket.rows, other.scores)
        return fields


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.mean(known) if known else None

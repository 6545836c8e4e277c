"""The result of an evaluation: each system's scores by length, and the systems side by side."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property
from typing import Any

from mtattn.errors import listing
from mtattn.evaluation.bootstrap import Estimate, estimate
from mtattn.evaluation.buckets import Bucket
from mtattn.evaluation.dropped import JoinedSize
from mtattn.evaluation.metrics import Metric, Tally
from mtattn.inspection.maps import AttentionMap
from mtattn.runs.learning import Checkpoint
from mtattn.text.languages import Languages

JOINED = "sentences joined"


@dataclass(frozen=True)
class Details:
    """Why a set of sentences scored as it did. None is what cannot be known of another system."""

    chrf: float | None
    length_ratio: float | None  # output to reference
    unknown_rate: float | None = None  # of the source's tokens
    capped: int | None = None
    training_share: float | None = None


@dataclass(frozen=True)
class Diagnostics:
    """What the model does when it is fed the references. Only toy sentences have a true alignment."""

    accuracy_by_position: list[float | None]
    alignment_error: float | None
    diagonal_error: float | None
    blind_accuracy_by_position: list[float | None]  # of a model that cannot see the source


@dataclass(frozen=True)
class Overlap:
    """Test sentences whose source was in training."""

    sentences: int
    score_without: float | None  # None if no other is left


@dataclass(frozen=True)
class Scores:
    tally: Tally
    bleu: Tally  # JSON has BLEU whatever the metric
    buckets: list[Bucket]
    signature: str
    unit: str  # of length: "words", "characters" or JOINED
    longest_trained: int | None = None
    parameters: int | None = None
    details: list[Details] | None = None  # for each bucket, then for all
    diagnostics: list[Diagnostics] | None = None  # likewise
    overlap: Overlap | None = None
    joined: list[JoinedSize] | None = None  # for each bucket
    has_references: bool = True
    languages: Languages | None = None

    @property
    def overlap_warning(self) -> str | None:
        if self.overlap is None:
            return None
        rest = self.overlap.score_without
        return (
            f"{self.overlap.sentences:,} of the {self.sentences:,} test sources were in the training data "
            f"of this "
            "run, or of one that it started from. "
        ) + ("Test on others" if rest is None else f"Without them, {self.metric.label} is {rest:.1f}")

    @property
    def diagonal_error(self) -> float | None:
        """The alignment error of a plain diagonal over all sentences, where the true alignment is known."""
        return self.diagnostics[-1].diagonal_error if self.diagnostics else None

    @property
    def sentences(self) -> int:
        return len(self.tally.counts)

    @property
    def metric(self) -> Metric:
        return self.tally.metric

    @property
    def axis(self) -> str:
        return self.unit if self.unit == JOINED else f"source length in {self.unit}"

    @cached_property
    def overall(self) -> Estimate | None:
        return estimate([self.tally]) if self.has_references else None

    @cached_property
    def by_length(self) -> list[Estimate | None]:
        return [
            estimate([self.tally[bucket.rows]]) if self.has_references else None for bucket in self.buckets
        ]

    def is_unseen(self, bucket: Bucket) -> bool:
        """Whether all of the bucket is longer than anything in training."""
        return self.longest_trained is not None and bucket.min > self.longest_trained

    @property
    def longest_seen(self) -> int:
        """The index of the last bucket that has sentences of a length met in training, if any has."""
        filled = [index for index, bucket in enumerate(self.buckets) if bucket.rows]
        return max((index for index in filled if not self.is_unseen(self.buckets[index])), default=filled[0])

    def to_json(self) -> dict[str, Any]:
        buckets: list[dict[str, Any]] = [
            {
                "min": b.min,
                "max": b.max,
                "sentences": len(b.rows),
                **self.estimates_json(b.rows),
                "unseen": self.is_unseen(b),
            }
            for b in self.buckets
        ]
        whole: dict[str, Any] = {
            **self.estimates_json([*range(self.sentences)]),
            "metric": self.metric.name,
            "signature": self.signature,
            "sentences": self.sentences,
            "parameters": self.parameters,
            "unit": self.unit,
            "overlap": self.overlap and asdict(self.overlap),
        }
        for index, fields in enumerate([*buckets, whole]):
            fields |= asdict(self.details[index]) if self.details else {}
            fields |= asdict(self.diagnostics[index]) if self.diagnostics else {}
        if self.joined:
            whole["joined"] = [
                {
                    "size": row.size,
                    "score": bucket["score"],
                    "length_ratio": row.length_ratio,
                    "dropped": row.dropped,
                }
                for row, bucket in zip(self.joined, buckets, strict=True)
            ]
        return whole | {"buckets": buckets}

    def estimates_json(self, rows: list[int], baseline: "Scores | None" = None) -> dict[str, float | None]:
        """Of these sentences, less the baseline's if there is one."""
        bleu = score = estimate([self.bleu[rows]], [baseline.bleu[rows]] if baseline else [])
        if self.metric != self.bleu.metric and self.has_references:
            score = estimate([self.tally[rows]], [baseline.tally[rows]] if baseline else [])
        values = (value for each in (bleu, score) for value in (astuple(each)[:3] if each else [None] * 3))
        fields = dict(zip(("bleu", "low", "high", "score", "score_low", "score_high"), values, strict=True))
        return fields | ({"p": score.p if score else None} if baseline else {})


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

"""The result of an evaluation: each system's scores by length, and the systems side by side.

A list "for each group" has an item for each bucket, and then one for the whole test.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from mtattn.errors import listing
from mtattn.evaluation.bootstrap import Estimate, Resampled, estimate, resample
from mtattn.evaluation.dropped import Passage
from mtattn.evaluation.metrics import Tally, length_ratio
from mtattn.evaluation.test_set import Bucket, TestSet
from mtattn.inspection.diagnostics import Diagnostics
from mtattn.inspection.maps import AttentionMap
from mtattn.translators.base import Training

ATTENTION = "model.attention"
# What may vary besides config keys: whole configs, files of outputs, one run's weights, or anything at all.
CONFIGS, HYPOTHESES, WEIGHTS, SYSTEMS = "--config", "--hypotheses", "--weights", "systems"
_FEW_PASSAGES = 0.1  # With a smaller share of inputs of several sentences, the tables leave dropping out.

# What is measured: the test's metric, BLEU whatever that metric is, and the share of sentences dropped.
# The last two are what a system would get with --split-sentences.
Measure = Literal["score", "bleu", "dropped", "score_if_split", "dropped_if_split"]


@dataclass(frozen=True)
class Details:
    """Figures that may explain the score of some sentences.

    A figure that cannot be known for a system is None.
    """

    chrf: float | None
    length_ratio: float | None  # the output's length over the reference's
    unknown_rate: float | None = None  # the share of source tokens that are unknown
    capped: int | None = None
    training_share: float | None = None


@dataclass(frozen=True)
class Overlap:
    """Test sentences whose source was in training."""

    sentences: int
    score_without: float | None  # None if no other is left


@dataclass(frozen=True)
class Sample:
    """A test sentence to show."""

    source: str
    reference: str
    translation: str
    length: int
    unit: str
    score: float  # of this sentence alone, by chrF
    attention: AttentionMap | None = None
    rare: Mapping[str, str] = field(default_factory=dict)  # source words that are "rare" or "unknown"


@dataclass(frozen=True)
class System:
    """What one translator did on the test."""

    name: str  # All seeds of a system have the same name.
    test: TestSet
    outputs: list[str]
    tallies: Mapping[Measure, Tally]  # one for each measure that could be taken
    passages: Mapping[int, Passage] = field(default_factory=dict)  # by row: the inputs of several sentences
    lengths: Tally | None = None  # BLEU's counts against the references, or else the translations made alone
    training: Training = field(default_factory=Training)
    parameters: int | None = None
    longest_trained: int | None = None  # in the test's unit
    capped: int = 0  # translations that ran on until they were cut off
    overlap: Overlap | None = None
    details: list[Details] | None = None  # for each group
    diagnostics: list[Diagnostics] | None = None  # for each group
    samples: Sequence[Sample] = ()
    worst: Sequence[Sample] = ()
    rare_shares: tuple[float, float] | None = None  # of the source words: in `worst`, and in the whole test
    mapped_loss: tuple[Passage, AttentionMap] | None = None  # an input that lost text, with its map
    _resampled: dict[int, list[Resampled | None]] = field(default_factory=dict, init=False, repr=False)

    def resampled(self, measure: Measure) -> list[Resampled | None]:
        """Resample each group. That is slow, so it is done only once for each tally."""
        if (tally := self.tallies.get(measure)) is None:
            return [None] * len(self.test.groups)
        if id(tally) not in self._resampled:
            self._resampled[id(tally)] = [resample(tally[rows]) for rows in self._tested(measure)]
        return self._resampled[id(tally)]

    def values(self, measure: Measure) -> list[float | None]:
        """Return the measure for each group, without intervals."""
        tally, groups = self.tallies.get(measure), self._tested(measure)
        return [
            tally[rows].score if tally and tally.metric.can_score(tally[rows].counts) else None
            for rows in groups
        ]

    def _tested(self, measure: Measure) -> list[list[int]]:
        if not measure.startswith("dropped"):
            return self.test.groups
        return [[row for row in rows if row in self.passages] for rows in self.test.groups]

    @property
    def length_ratios(self) -> list[float | None]:
        return [length_ratio(self.lengths[rows]) if self.lengths else None for rows in self.test.groups]

    def is_unseen(self, bucket: Bucket) -> bool:
        """Tell whether all of the bucket is longer than anything in training."""
        return self.longest_trained is not None and bucket.min > self.longest_trained

    @property
    def longest_seen(self) -> int:
        """Return the index of the longest bucket that has sentences and whose length occurred in training."""
        buckets = self.test.buckets
        filled = [index for index, bucket in enumerate(buckets) if bucket.rows]
        return max((index for index in filled if not self.is_unseen(buckets[index])), default=filled[0])

    @property
    def copies_source(self) -> bool:
        """Tell whether most outputs equal their sources, in a task where they should not."""
        inputs, languages = self.test.inputs, self.test.languages
        rows = [
            row
            for row, source in enumerate(inputs.sources)
            if source and source not in inputs.references[row]
        ]
        copied = sum(self.outputs[row] == inputs.sources[row] for row in rows)
        return languages.source != languages.target and 2 * copied > sum(map(bool, inputs.sources))

    @property
    def diagonal_error(self) -> float | None:
        """Return the alignment error rate of a plain diagonal, if the true alignment is known."""
        return self.diagnostics[-1].diagonal_error if self.diagnostics else None


@dataclass(frozen=True)
class Cell:
    """One measure of one system on one group."""

    score: Estimate  # the mean over the seeds
    seeds: list[float]  # each seed's score
    gain: Estimate | None  # the difference from the baseline
    unseen: bool  # these sentences are longer than any that the system was trained on


@dataclass(frozen=True)
class Series:
    """The results of one system, with one entry for each seed that it was trained from."""

    seeds: Sequence[System]
    baselines: Sequence[System] = ()  # one for each seed. The baseline itself has none.

    @property
    def first(self) -> System:
        return self.seeds[0]

    @property
    def name(self) -> str:
        return self.first.name

    def cells(self, measure: Measure = "score") -> list[Cell | None]:
        """Return a cell for each group. It is None where nothing could be measured."""
        unseen = [*map(self.first.is_unseen, self.first.test.buckets), False]
        cells: list[Cell | None] = []
        for group, is_unseen in enumerate(unseen):
            ours, theirs = (
                [found for system in systems if (found := system.resampled(measure)[group])]
                for systems in (self.seeds, self.baselines)
            )
            gain = estimate(ours, theirs) if ours and len(theirs) == len(ours) else None
            cells.append(
                Cell(estimate(ours), [each.value for each in ours], gain, is_unseen) if ours else None
            )
        return cells

    def means(self, measure: Measure) -> list[float | None]:
        """Return the mean over the seeds for each group, without intervals."""
        return [*map(_mean, zip(*(system.values(measure) for system in self.seeds), strict=True))]

    @property
    def seconds(self) -> float | None:
        return _mean([system.training.log[-1].seconds for system in self.seeds if system.training.log])

    @property
    def alignment_error(self) -> float | None:
        return _mean([system.diagnostics[-1].alignment_error for system in self.seeds if system.diagnostics])

    @property
    def capped(self) -> int:
        return sum(system.capped for system in self.seeds)


@dataclass(frozen=True)
class Comparison:
    """Any number of systems on one test. Systems with the same name are seeds of one series."""

    systems: list[System]
    varied: str = ATTENTION  # several keys have ", " between them
    beam: int = 1
    split: bool = False  # each sentence was translated by itself
    coverage: bool = False

    @property
    def test(self) -> TestSet:
        return self.systems[0].test

    @property
    def seeds(self) -> list[int | None]:
        return [system.training.seed for system in self.series[0].seeds]

    @cached_property
    def series(self) -> list[Series]:
        by_name: dict[str, list[System]] = {}
        for system in self.systems:
            by_name.setdefault(system.name, []).append(system)
        baselines = by_name.get(self.baseline or "", [])
        return [Series(own, () if own is baselines else baselines) for own in by_name.values()]

    @property
    def baseline(self) -> str | None:
        """Name the system that the others are compared with.

        It is `none` if there is such a system, and else the first.
        """
        first, *others = dict.fromkeys(system.name for system in self.systems)
        return None if not others else "none" if self.varied == ATTENTION and "none" in others else first

    @property
    def tests_dropping(self) -> bool:
        return any(system.passages for system in self.systems)

    @property
    def is_about_dropping(self) -> bool:
        """Tell whether enough inputs have several sentences to show the share dropped by length."""
        tested = max(len(system.passages) for system in self.systems)
        return tested >= _FEW_PASSAGES * len(self.test.inputs.sources) or (self.test.is_joined and tested > 0)

    def tested(self, rows: Sequence[int]) -> list[int]:
        """Return those of the rows that were tested for dropped sentences."""
        return [row for row in rows if any(row in system.passages for system in self.systems)]

    @property
    def has_luck_of_seeds(self) -> bool:
        """Tell whether runs that were trained only once are compared. Their intervals leave that luck out."""
        runs = [series for series in self.series if series.first.training.run]
        return len(runs) > 1 and len(self.seeds) == 1 and self.varied != WEIGHTS

    def is_unseen(self, bucket: Bucket) -> bool:
        """Tell whether the bucket is longer than anything that any of the systems was trained on."""
        return all(system.is_unseen(bucket) for system in self.systems)

    @cached_property
    def differences(self) -> dict[str, list[Any]]:
        """Return each setting in which the systems differ, with each system's value.

        Only runs have settings.
        """
        firsts = [series.first.training.settings for series in self.series]
        keys = dict.fromkeys(key for settings in firsts for key in settings if all(firsts))
        values = {key: [settings.get(key) for settings in firsts] for key in keys}
        return {key: own for key, own in values.items() if any(value != own[0] for value in own)}

    @property
    def description(self) -> str:
        kinds = [*dict.fromkeys(system.training.attention for system in self.systems)]
        if self.varied == HYPOTHESES:
            return "Each system is a file of translations."
        if self.varied == WEIGHTS:
            return "Each system is the same model, with its attention weights replaced in one way."
        if self.varied == SYSTEMS:
            return "Each system is compared with the first."
        if len(self.series) == 1:
            return f"One system, whose model.attention is {kinds[0]}." if kinds[0] else "One system."
        keys = listing([*self.differences] or [self.varied], "and")
        return f"The systems differ only in {keys}{f'; {ATTENTION} is {kinds[0]}' * (len(kinds) == 1)}."


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None

"""The result of an evaluation: each system's numbers, and their comparison.

A row is the index of a test input, and a bucket holds the rows in one range of lengths. The *groups* are the
buckets, followed by the whole test.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from mtattn.evaluation.bootstrap import FEWEST_INPUTS, Estimate, Measurement, Resampled, estimate
from mtattn.evaluation.dropped import Dropping, Passage
from mtattn.evaluation.examples import Examples
from mtattn.evaluation.scoring import Scores
from mtattn.evaluation.test_set import Bucket, TestSet
from mtattn.inspection.diagnostics import Diagnostics
from mtattn.translators.base import Training

ATTENTION = "model.attention"
# What may vary besides config keys: whole configs, files of outputs, one run's weights, or anything at all.
CONFIGS, HYPOTHESES, WEIGHTS, SYSTEMS = "--config", "--hypotheses", "--weights", "systems"

Measure = Literal["score", "bleu", "dropped", "partly_lost"]  # the fields of Scores and of Dropping


@dataclass(frozen=True)
class Details:
    """Statistics that may explain a low score. One that cannot be known for a system is None."""

    chrf: float | None
    length_ratio: float | None
    unknown_rate: float | None
    capped: int | None
    training_share: float | None


@dataclass(frozen=True)
class Overlap:
    sentences: int  # the test sources that were in the training data
    score_without: float | None


@dataclass(frozen=True)
class System:
    """One translator's outputs on the test set, with all that was measured about them."""

    name: str  # All seeds of a system have the same name.
    test: TestSet
    outputs: list[str]
    scores: Scores | None  # if the test has references
    dropping: Dropping | None  # if it has inputs of several sentences
    if_split: "System | None" = None  # what --split-sentences would give
    training: Training = field(default_factory=Training)
    parameters: int | None = None
    longest_trained: int | None = None  # in the test's unit of length
    capped: int = 0  # the number of outputs that were cut off
    empty: int = 0
    overlap: Overlap | None = None
    details: list[Details] | None = None  # for each group
    diagnostics: list[Diagnostics] | None = None  # for each group
    examples: Examples | None = None

    def measurement(self, measure: Measure) -> Measurement | None:
        return getattr(self.scores if measure in ("score", "bleu") else self.dropping, measure, None)

    @property
    def passages(self) -> Mapping[int, Passage]:
        return self.dropping.passages if self.dropping else {}

    @property
    def length_ratios(self) -> list[float | None]:
        result = self.scores or self.dropping
        return result.length_ratios if result else [None] * len(self.test.groups)

    def is_unseen(self, bucket: Bucket) -> bool:
        """Tell whether the bucket's inputs are longer than any that the system was trained on."""
        return self.longest_trained is not None and bucket.min > self.longest_trained

    @property
    def longest_seen(self) -> int:
        """Return the index of the last bucket that is within the training lengths, or else of the first."""
        filled = {index: bucket for index, bucket in enumerate(self.test.buckets) if bucket.rows}
        return max((index for index in filled if not self.is_unseen(filled[index])), default=min(filled))

    @property
    def copies_source(self) -> bool:
        inputs, languages = self.test.inputs, self.test.languages
        rows = zip(inputs.sources, inputs.references, self.outputs, strict=True)
        copied = sum(output == source and source not in references for source, references, output in rows)
        return languages.source != languages.target and 2 * copied > len(self.outputs)

    @property
    def share_written(self) -> float:
        """Return the length of the outputs, as a share of that of the references or else of the sources.

        Languages differ in how many characters they need, and in how many bytes. A whole translation is
        seldom far shorter than its source by both measures, so the larger share counts.
        """
        inputs = self.test.inputs
        expected = "".join(pair.target or pair.source for pair in inputs.pairs)
        written = "".join(self.outputs)
        return max(len(written) / len(expected), len(written.encode()) / len(expected.encode()))

    @property
    def diagonal_error(self) -> float | None:
        return self.diagnostics[-1].diagonal_error if self.diagnostics else None


@dataclass(frozen=True)
class Cell:
    """A system's result by one measure, on one group."""

    score: Estimate  # the mean over the seeds
    seeds: list[float]  # each seed's score
    gain: Estimate | None  # the difference from the baseline
    unseen: bool


@dataclass(frozen=True)
class Series:
    """The results of one system, with one for each seed."""

    seeds: Sequence[System]
    baselines: Sequence[System] = ()  # one for each seed. The baseline itself has none.

    @property
    def first(self) -> System:
        return self.seeds[0]

    @property
    def name(self) -> str:
        return self.first.name

    @property
    def if_split(self) -> "Series":
        """Return the results with --split-sentences. They are empty for a system that was not tried so."""
        return Series([one.if_split or replace(one, scores=None, dropping=None) for one in self.seeds])

    def resampled(self, measure: Measure, group: int) -> list[Resampled]:
        measurements = filter(None, (system.measurement(measure) for system in self.seeds))
        return [found for each in measurements if (found := each.resampled[group])]

    def cells(self, measure: Measure = "score") -> list[Cell | None]:
        def cell(group: int, is_unseen: bool) -> Cell | None:
            ours, theirs = self.resampled(measure, group), Series(self.baselines).resampled(measure, group)
            gain = estimate(ours, theirs) if ours and len(theirs) == len(ours) else None
            return Cell(estimate(ours), [each.value for each in ours], gain, is_unseen) if ours else None

        unseen = [*map(self.first.is_unseen, self.first.test.buckets), False]
        return [cell(*group) for group in enumerate(unseen)]

    def means(self, measure: Measure) -> list[float | None]:
        """Return the mean over the seeds for each group. This is quicker than `cells`."""
        found = [each.values for system in self.seeds if (each := system.measurement(measure))]
        return [_mean([values[group] for values in found]) for group in range(len(self.first.test.groups))]

    @property
    def seconds(self) -> float | None:
        return _mean([system.training.log[-1].seconds for system in self.seeds if system.training.log])

    @property
    def alignment_error(self) -> float | None:
        return _mean([system.diagnostics[-1].alignment_error for system in self.seeds if system.diagnostics])


@dataclass(frozen=True)
class Comparison:
    """The results of one or more systems on the same test set."""

    systems: list[System]
    varied: str = ATTENTION  # what differs between the systems. Several keys have ", " between them.
    beam: int = 1
    split: bool = False  # Each sentence was translated by itself.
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
        """Return the name of the system that the others are compared with, or None if there are no others."""
        first, *others = dict.fromkeys(system.name for system in self.systems)
        return None if not others else "none" if self.varied == ATTENTION and "none" in others else first

    @property
    def ends(self) -> tuple[int, int]:
        """Return the indices of the short and the long bucket that findings compare. No score decides this.

        They are the first and the last within the training lengths, of those that have enough inputs.
        """
        longest = min(system.longest_seen for system in self.systems)
        sizes = {index: len(bucket.rows) for index, bucket in enumerate(self.test.buckets[: longest + 1])}
        large = [index for index, size in sizes.items() if size >= FEWEST_INPUTS]
        chosen = large if len(large) > 1 else [index for index, size in sizes.items() if size]
        return chosen[0], chosen[-1]

    @property
    def is_about_dropping(self) -> bool:
        """Show dropped text by length if the user asked for that, or if most inputs were checked for it."""
        is_asked = self.test.is_joined or not self.test.has_references
        fewest = 1 if is_asked else max(FEWEST_INPUTS, len(self.test.lengths) / 2)
        return any(len(system.passages) >= fewest for system in self.systems)

    @property
    def has_luck_of_seeds(self) -> bool:
        """Tell whether runs with one seed each are compared. No interval then shows the luck of training."""
        runs = [series for series in self.series if series.first.training.run]
        return len(runs) > 1 and len(self.seeds) == 1 and self.varied != WEIGHTS

    def is_unseen(self, bucket: Bucket) -> bool:
        return all(system.is_unseen(bucket) for system in self.systems)

    @cached_property
    def differences(self) -> dict[str, list[Any]]:
        """Return each setting in which the systems differ, with their values. Only runs have settings."""
        firsts = [series.first.training.settings for series in self.series]
        keys = dict.fromkeys(key for settings in firsts for key in settings if all(firsts))
        values = {key: [settings.get(key) for settings in firsts] for key in keys}
        return {key: own for key, own in values.items() if any(value != own[0] for value in own)}


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None

"""The result of an evaluation: each system's scores by input length, and the comparison between systems.

A bucket holds the test inputs in one range of lengths. A list "for each group" has an item for each bucket,
and then one for the whole test set. A row is the index of a test input.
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
_FEW_PASSAGES = 0.1  # The tables show dropping only if this fraction of inputs has several sentences.

# What is measured: the test's metric, BLEU whatever that metric is, and the share of sentences dropped.
# The last two are what a system would get with --split-sentences.
Measure = Literal["score", "bleu", "dropped", "score_if_split", "dropped_if_split"]


@dataclass(frozen=True)
class Details:
    """Extra statistics that may explain a system's score on some sentences, such as how long its outputs are.

    A statistic that cannot be known for a system is None.
    """

    chrf: float | None
    length_ratio: float | None  # the output's length divided by the reference's length
    unknown_rate: float | None = None  # the share of source tokens that are unknown
    capped: int | None = None
    training_share: float | None = None


@dataclass(frozen=True)
class Overlap:
    """The number of test sentences whose source was also in the training data, and the score without them."""

    sentences: int
    score_without: float | None  # None if every test sentence was in the training data


@dataclass(frozen=True)
class Sample:
    """A test sentence with its reference and a system's translation, to show as an example in a report."""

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
    """One translator's outputs on the test set, with everything that was measured about them."""

    name: str  # All seeds of a system have the same name.
    test: TestSet
    outputs: list[str]
    tallies: Mapping[Measure, Tally]  # one for each measure that could be taken
    passages: Mapping[int, Passage] = field(default_factory=dict)  # by row: the inputs of several sentences
    lengths: Tally | None = None  # BLEU's counts, against references (if none, sentences translated alone)
    training: Training = field(default_factory=Training)
    parameters: int | None = None
    longest_trained: int | None = None  # in words, characters or joined sentences, as in the test
    capped: int = 0  # the number of translations that were cut off at the length limit
    overlap: Overlap | None = None
    details: list[Details] | None = None  # for each group
    diagnostics: list[Diagnostics] | None = None  # for each group
    samples: Sequence[Sample] = ()
    worst: Sequence[Sample] = ()
    rare_shares: tuple[float, float] | None = None  # of the source words: in `worst`, and in the whole test
    mapped_loss: tuple[Passage, AttentionMap] | None = None  # an input with dropped sentences, and its map
    _resampled: dict[int, list[Resampled | None]] = field(default_factory=dict, init=False, repr=False)

    def resampled(self, measure: Measure) -> list[Resampled | None]:
        """Return bootstrap scores for each length bucket, and then for the whole test set.

        These are the scores on many random resamples of the test inputs. An item is None if it cannot be
        measured. Resampling is slow, so the results are cached.
        """
        if (tally := self.tallies.get(measure)) is None:
            return [None] * len(self.test.groups)
        if id(tally) not in self._resampled:
            self._resampled[id(tally)] = [resample(tally[rows]) for rows in self._tested(measure)]
        return self._resampled[id(tally)]

    def values(self, measure: Measure) -> list[float | None]:
        """Return the value of `measure` for each length bucket, and then for the whole test set.

        An item is None if it cannot be measured. No confidence intervals are computed.
        """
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
        """Tell whether all inputs in this length bucket are longer than any the system was trained on."""
        return self.longest_trained is not None and bucket.min > self.longest_trained

    @property
    def longest_seen(self) -> int:
        """Return the index of the bucket with the longest test inputs that are within the training lengths.

        Empty buckets do not count. If all test inputs are longer than those in training, return the first
        bucket that has inputs.
        """
        buckets = self.test.buckets
        filled = [index for index, bucket in enumerate(buckets) if bucket.rows]
        return max((index for index in filled if not self.is_unseen(buckets[index])), default=filled[0])

    @property
    def copies_source(self) -> bool:
        """Tell whether most outputs are copies of their sources, although they should be translations."""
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
        """Return the alignment error rate of a simple guess, or None if the true word alignment is not known.

        The guess links each target word to the source word at the same relative position in its sentence.
        """
        return self.diagnostics[-1].diagonal_error if self.diagnostics else None


@dataclass(frozen=True)
class Cell:
    """One entry of a results table: a system's score on one length bucket, or on the whole test set.

    The score can be any measure, such as BLEU or the percentage of sentences left out.
    """

    score: Estimate  # the mean over the seeds
    seeds: list[float]  # each seed's score
    gain: Estimate | None  # the difference from the baseline
    unseen: bool  # these sentences are longer than any that the system was trained on


@dataclass(frozen=True)
class Series:
    """All the results of one system: one result for each random seed that it was trained with."""

    seeds: Sequence[System]
    baselines: Sequence[System] = ()  # one for each seed. The baseline itself has none.

    @property
    def first(self) -> System:
        return self.seeds[0]

    @property
    def name(self) -> str:
        return self.first.name

    def cells(self, measure: Measure = "score") -> list[Cell | None]:
        """Return the system's result for each length bucket, and then for the whole test set.

        Each result has the mean of `measure` over the training seeds, with its confidence interval and any
        difference from the baseline system. An item is None where nothing could be measured.
        """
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
        """Return the mean of `measure` over training seeds, for each length bucket and then the whole test.

        No confidence intervals are computed.
        """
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
    """The results of one or more translation systems on the same test set.

    Results with the same name belong to one system that was trained several times, with different seeds.
    """

    systems: list[System]
    varied: str = ATTENTION  # what differs between the systems. Several keys have ", " between them.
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
        """Return the name of the system that the others are compared with, or None if there are no others.

        When kinds of attention are compared, it is the system named "none" (no attention), if there is one.
        Otherwise it is the first system.
        """
        first, *others = dict.fromkeys(system.name for system in self.systems)
        return None if not others else "none" if self.varied == ATTENTION and "none" in others else first

    @property
    def tests_dropping(self) -> bool:
        return any(system.passages for system in self.systems)

    @property
    def is_about_dropping(self) -> bool:
        """Tell whether the results should show, for each input length, the percentage of sentences left out.

        Only inputs of several sentences can be checked for that. They must be at least 10% of all inputs, but
        one is enough if the test was made by joining sentences into longer inputs.
        """
        tested = max(len(system.passages) for system in self.systems)
        return tested >= _FEW_PASSAGES * len(self.test.inputs.sources) or (self.test.is_joined and tested > 0)

    def tested(self, rows: Sequence[int]) -> list[int]:
        """Return the indices in `rows` of the test inputs that were checked for left-out sentences."""
        return [row for row in rows if any(row in system.passages for system in self.systems)]

    @property
    def has_luck_of_seeds(self) -> bool:
        """Tell whether several trained models are compared, and each was trained with only one random seed.

        A difference between them may then be due to the seed, which their confidence intervals do not
        include.
        """
        runs = [series for series in self.series if series.first.training.run]
        return len(runs) > 1 and len(self.seeds) == 1 and self.varied != WEIGHTS

    def is_unseen(self, bucket: Bucket) -> bool:
        """Tell whether all inputs in this length bucket are longer than every system's training inputs."""
        return all(system.is_unseen(bucket) for system in self.systems)

    @cached_property
    def differences(self) -> dict[str, list[Any]]:
        """Return each config setting in which the systems differ, with a list of each system's value.

        Only models trained by mtattn have settings. If any other kind of system is compared, the dict is
        empty.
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

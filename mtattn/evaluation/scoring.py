"""Score translations against their references."""

from collections.abc import Sequence
from dataclasses import dataclass

from mtattn.evaluation.bootstrap import Measurement
from mtattn.evaluation.metrics import Bleu, Metric
from mtattn.evaluation.test_set import TestSet


@dataclass(frozen=True)
class Scores:
    score: Measurement  # by the test's metric
    bleu: Measurement

    @property
    def length_ratios(self) -> list[float | None]:
        """Return the length of the outputs divided by that of the references, for each group."""
        lengths = (self.bleu.tally[rows].counts.sum(0)[:2].tolist() for rows in self.bleu.groups)
        return [output / reference if reference else None for output, reference in lengths]


def score(test: TestSet, outputs: Sequence[str]) -> Scores:
    own, bleu = test.metric, Bleu(test.metric.tokenizer, test.metric.lowercase)
    found = {metric: measure(test, metric, outputs) for metric in {own, bleu}}
    return Scores(found[own], found[bleu])


def measure(test: TestSet, metric: Metric, outputs: Sequence[str]) -> Measurement:
    return Measurement(test.with_spans(metric.tally(outputs, test.inputs.references)), test.groups)

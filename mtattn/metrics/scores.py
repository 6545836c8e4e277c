"""One system's score, overall and by source length."""

from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from typing import Any

from mtattn.metrics.bootstrap import Estimate, estimate
from mtattn.metrics.buckets import Bucket
from mtattn.metrics.dropped import JoinedSize
from mtattn.metrics.metric import Metric, Tally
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

"""One system's BLEU, overall and by source length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mtattn.metrics.bleu import Counts, Estimate, estimate
from mtattn.metrics.buckets import Bucket


@dataclass(frozen=True)
class Scores:
    counts: Counts
    buckets: list[Bucket]
    signature: str
    unit: str  # of length: "words" or "characters"
    longest_trained: int
    parameters: int

    @property
    def sentences(self) -> int:
        return len(self.counts)

    @cached_property
    def overall(self) -> Estimate | None:
        return estimate([self.counts])

    @cached_property
    def by_length(self) -> list[Estimate | None]:
        return [estimate([self.counts[bucket.rows]]) for bucket in self.buckets]

    def is_unseen(self, bucket: Bucket) -> bool:
        """Whether all of the bucket is longer than anything in training."""
        return bucket.min > self.longest_trained

    def to_json(self) -> dict[str, Any]:
        return {
            **estimate_json(self.overall),
            "signature": self.signature,
            "sentences": self.sentences,
            "parameters": self.parameters,
            "unit": self.unit,
            "buckets": [
                {
                    "min": b.min,
                    "max": b.max,
                    "sentences": len(b.rows),
                    **estimate_json(e),
                    "unseen": self.is_unseen(b),
                }
                for b, e in zip(self.buckets, self.by_length, strict=True)
            ],
        }


def estimate_json(score: Estimate | None) -> dict[str, float | None]:
    if score is None:
        return dict.fromkeys(("bleu", "low", "high"))
    return {"bleu": score.value, "low": score.low, "high": score.high}

"""The ways to score translations against references.

Each is a function of a few counts, summed over the sentences. Keeping each sentence's counts lets us
score any subset, or any resample, without reading the text again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from mtattn.errors import UserError

if TYPE_CHECKING:  # `translate` scores nothing, and need not wait for sacreBLEU
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

References = Sequence[str]  # of one sentence
Counts = NDArray[np.int64]  # a row for each sentence
_DIRECTION_MARKS = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")  # they steer display only
_ORDER = 4


@dataclass(frozen=True)
class Metric:
    tokenizer: str = "13a"  # sacreBLEU's name for how BLEU finds words
    lowercase: bool = False

    name: ClassVar[str]
    label: ClassVar[str]
    better: ClassVar[int] = 1  # -1 for an error rate

    def count(self, hypothesis: str, references: References) -> list[int]:
        raise NotImplementedError

    def score(self, sums: list[int]) -> float:
        """In percent."""
        return 100 * sums[0] / max(sums[1], 1)

    def can_score(self, counts: Counts) -> bool:
        return len(counts) > 0

    def signature(self, references: int | str) -> str:
        return f"{self.name}|nrefs:{references}|case:{'lc' if self.lowercase else 'mixed'}"

    def tally(self, hypotheses: Sequence[str], references: Sequence[References]) -> "Tally":
        rows = [
            self.count(self._plain(hypothesis), [*map(self._plain, each)])
            for hypothesis, each in zip(hypotheses, references, strict=True)
        ]
        return Tally(self, np.array(rows, dtype=np.int64).reshape(-1, len(self.count("", [""]))))

    def _plain(self, text: str) -> str:
        text = " ".join(_DIRECTION_MARKS.sub("", text).split())
        return text.lower() if self.lowercase else text


@dataclass(frozen=True)
class Tally:
    """What a metric counted in each sentence."""

    metric: Metric
    counts: Counts
    spans: NDArray[np.int64] | None = None  # of joined inputs: where each row's sentences start and end

    def __getitem__(self, rows: list[int]) -> "Tally":
        return Tally(self.metric, self.counts[rows], None if self.spans is None else self.spans[rows])

    @property
    def independent_counts(self) -> Counts:
        """Rows that share a sentence are added up, so that a resample takes all of them or none."""
        if self.spans is None:
            return self.counts
        order = self.spans[:, 0].argsort(kind="stable")
        starts, ends = self.spans[order].T
        apart = starts[1:] >= np.maximum.accumulate(ends)[:-1]
        return np.add.reduceat(self.counts[order], np.flatnonzero([True, *apart]))

    @property
    def score(self) -> float:
        return self.metric.score(self.counts.sum(0).tolist())


class Bleu(Metric):
    """Counts: the output's length, the nearest reference's, the matching 1- to 4-grams, and all of them."""

    name, label = "bleu", "BLEU"

    def count(self, hypothesis: str, references: References) -> list[int]:
        score = self._sacrebleu.corpus_score([hypothesis], [[each] for each in references])
        return [score.sys_len, score.ref_len, *score.counts, *score.totals]

    def score(self, sums: list[int]) -> float:
        output_length, reference_length, *ngrams = sums
        matches, totals = ngrams[:_ORDER], ngrams[_ORDER:]
        score = self._sacrebleu.compute_bleu(matches, totals, output_length, reference_length, "exp")
        return min(score.score, 100.0)  # rounding takes a perfect score a hair over

    def can_score(self, counts: Counts) -> bool:
        """Without a reference long enough for a 4-gram, even a perfect output would score 0."""
        return bool((counts[:, 1] >= _ORDER).any())

    def signature(self, references: int | str) -> str:
        metric = type(self._sacrebleu)(tokenize=self.tokenizer, lowercase=self.lowercase)
        metric.corpus_score([""], [[""]])  # it has no signature until it has scored
        return str(metric.get_signature()).replace("nrefs:1", f"nrefs:{references}")

    def is_too_short(self, reference: str) -> bool:
        return self.count("", [reference])[1] < _ORDER

    @cached_property
    def _sacrebleu(self) -> "BLEU":
        from sacrebleu.metrics.bleu import BLEU

        try:
            return BLEU(tokenize=self.tokenizer, force=True)
        except RuntimeError:
            raise UserError(
                f'the tokeniser {self.tokenizer} needs: pip install "sacrebleu[{self.tokenizer[:2]}]"'
            ) from None

    def __reduce__(self) -> tuple[type, tuple[str, bool]]:
        return Bleu, (self.tokenizer, self.lowercase)  # sacreBLEU's tokenisers need not cross processes


class Chrf(Metric):
    """An F-score of character n-grams (Popović 2015). sacreBLEU offers its counts only privately."""

    name, label = "chrf", "chrF"

    @cached_property
    def _sacrebleu(self) -> "CHRF":
        from sacrebleu.metrics.chrf import CHRF

        return CHRF()

    def count(self, hypothesis: str, references: References) -> list[int]:
        return self._sacrebleu._extract_corpus_statistics([hypothesis], [[each] for each in references])[0]

    def score(self, sums: list[int]) -> float:
        return self._sacrebleu._compute_f_score(sums)

    def signature(self, references: int | str) -> str:
        metric = type(self._sacrebleu)(lowercase=self.lowercase)
        metric.corpus_score([""], [[""]])
        return str(metric.get_signature()).replace("nrefs:1", f"nrefs:{references}")


class ExactMatch(Metric):
    """The share of outputs that equal a reference."""

    name, label = "exact", "exact match"

    def count(self, hypothesis: str, references: References) -> list[int]:
        return [hypothesis in references, 1]


class CharacterErrorRate(Metric):
    """The insertions, deletions and substitutions that lead to the nearest reference, over its length."""

    name, label, better = "cer", "CER", -1

    def count(self, hypothesis: str, references: References) -> list[int]:
        ours, theirs = self.units(hypothesis), map(self.units, references)
        counts = ([Levenshtein.distance(ours, each), len(each)] for each in theirs)
        return min(counts, key=lambda each: each[0] / max(each[1], 1))

    def units(self, text: str) -> Sequence[str]:
        return text


class WordErrorRate(CharacterErrorRate):
    name, label = "wer", "WER"

    def units(self, text: str) -> Sequence[str]:
        return text.split()


METRICS = {each.name: each for each in (Bleu, Chrf, ExactMatch, CharacterErrorRate, WordErrorRate)}


def length_ratio(bleu: Tally) -> float | None:
    output_length, reference_length = bleu.counts.sum(0)[:2].tolist()
    return output_length / reference_length if reference_length else None

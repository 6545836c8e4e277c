"""The metrics that score translations against reference translations.

Each metric is a function of a few counts, summed over the sentences. Keeping each sentence's counts lets us
score any subset, or any resampled test set, without reading the text again.

To add a metric, write a subclass of `Metric` here, and add a line to `METRICS` in config/schema.py.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from mtattn.config.schema import METRICS, DataConfig
from mtattn.errors import UserError
from mtattn.text.languages import UNSPACED, Languages

References = Sequence[str]  # the references of one sentence
Counts = NDArray[np.float64]  # a row for each sentence
# These invisible characters only set the direction in which text is shown, such as right to left.
_DIRECTION_MARKS = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_ORDER = 4


@dataclass(frozen=True)
class Metric:
    """A metric needs a `label` and a `count`. By default, its score is the first sum over the second."""

    tokenizer: str = "13a"  # sacreBLEU's name for how BLEU finds words
    lowercase: bool = False

    label: ClassVar[str]
    better: ClassVar[int] = 1  # -1 for an error rate
    meaning: ClassVar[str] = ""  # for a report
    usual: ClassVar[tuple[int, int] | None] = None  # roughly what good systems score on real text

    @property
    def name(self) -> str:
        return next(name for name, kind in METRICS.items() if kind == type(self).__name__)

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        raise NotImplementedError

    def score(self, sums: list[float]) -> float:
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
        return Tally(self, np.array(rows, dtype=float).reshape(len(rows), -1 if rows else 2))

    def _plain(self, text: str) -> str:
        text = " ".join(_DIRECTION_MARKS.sub("", text).split())
        return text.lower() if self.lowercase else text

    def __reduce__(self) -> tuple[type, tuple[str, bool]]:
        return type(self), (self.tokenizer, self.lowercase)  # Pickle without the cached sacreBLEU objects.


@dataclass(frozen=True)
class Tally:
    """A metric's counts, with a row for each test input."""

    metric: Metric
    counts: Counts
    spans: NDArray[np.int64] | None = None  # for each input made of joined lines: (first line, last + 1)

    def __getitem__(self, rows: list[int]) -> "Tally":
        return Tally(self.metric, self.counts[rows], None if self.spans is None else self.spans[rows])

    @property
    def independent_counts(self) -> Counts:
        """Sum the rows of inputs that share a sentence, since the bootstrap must pick those together."""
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
    """Its counts are the output's length, the reference's, the matching 1- to 4-grams, and all of those."""

    label, usual = "BLEU", (25, 45)
    meaning = (
        "BLEU, from 0 to 100, measures how many runs of 1 to 4 words a translation shares with a reference "
        "translation. Higher is better."
    )

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        score = self._sacrebleu.corpus_score([hypothesis], [[each] for each in references])
        return [score.sys_len, score.ref_len, *score.counts, *score.totals]

    def score(self, sums: list[float]) -> float:
        output_length, reference_length, *ngrams = map(int, sums)
        matches, totals = ngrams[:_ORDER], ngrams[_ORDER:]
        score = self._sacrebleu.compute_bleu(matches, totals, output_length, reference_length, "exp")
        return min(score.score, 100.0)  # Rounding can take a perfect score slightly over 100.

    def can_score(self, counts: Counts) -> bool:
        """Tell whether any reference has four tokens or more. If not, even a perfect output gets 0 BLEU."""
        return bool((counts[:, 1] >= _ORDER).any())

    def signature(self, references: int | str) -> str:
        return _signature(
            type(self._sacrebleu)(tokenize=self.tokenizer, lowercase=self.lowercase), references
        )

    def is_too_short(self, reference: str) -> bool:
        return self.count("", [reference])[1] < _ORDER

    @cached_property
    def _sacrebleu(self) -> Any:
        from sacrebleu.metrics.bleu import BLEU  # imported late, so that `translate` starts faster

        try:
            return BLEU(tokenize=self.tokenizer, force=True)
        except RuntimeError:
            raise UserError(
                f'the tokeniser {self.tokenizer} needs: pip install "sacrebleu[{self.tokenizer[:2]}]"'
            ) from None


class Chrf(Metric):
    """An F-score of character n-grams (Popović 2015). Only sacreBLEU's private methods give its counts."""

    label, usual = "chrF", (50, 70)
    meaning = (
        "chrF, from 0 to 100, measures how many runs of characters a translation shares with a reference "
        "translation. Higher is better."
    )

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        return self._sacrebleu._extract_corpus_statistics([hypothesis], [[each] for each in references])[0]

    def score(self, sums: list[float]) -> float:
        return self._sacrebleu._compute_f_score(sums)

    def signature(self, references: int | str) -> str:
        return _signature(type(self._sacrebleu)(lowercase=self.lowercase), references)

    @cached_property
    def _sacrebleu(self) -> Any:
        from sacrebleu.metrics.chrf import CHRF

        return CHRF()


class ExactMatch(Metric):
    label = "exact match"
    meaning = "Exact match is the percentage of outputs that equal a reference. Higher is better."

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        return [hypothesis in references, 1]


class CharacterErrorRate(Metric):
    """The edits that turn the output into the closest reference, in percent of that one's length."""

    label, better = "CER", -1
    meaning = (
        "CER is the percentage of characters that must be changed to reach the reference. Lower is better."
    )

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        ours, theirs = self.units(hypothesis), map(self.units, references)
        counts = ([Levenshtein.distance(ours, each), len(each)] for each in theirs)
        return min(counts, key=lambda each: each[0] / max(each[1], 1))

    def units(self, text: str) -> Sequence[str]:
        return text


class WordErrorRate(CharacterErrorRate):
    label = "WER"
    meaning = "WER is the percentage of words that must be changed to reach the reference. Lower is better."

    def units(self, text: str) -> Sequence[str]:
        return text.split()


class Ter(Metric):
    """The translation edit rate (Snover et al. 2006). As in sacreBLEU, it ignores case."""

    label, better, usual = "TER", -1, (40, 60)
    meaning = (
        "TER is the number of words to change, and of phrases to move, for every 100 words of the reference. "
        "Lower is better."
    )

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        score = self._sacrebleu.sentence_score(self._spaced(hypothesis), [*map(self._spaced, references)])
        return [score.num_edits, score.ref_length]

    def signature(self, references: int | str) -> str:
        return _signature(self._sacrebleu, references) + "|split:char" * (self.tokenizer == "char")

    def _spaced(self, text: str) -> str:
        """Make each character a word in a script without spaces. sacreBLEU does that only for Chinese."""
        return re.sub(f"[{UNSPACED}]", r" \g<0> ", text) if self.tokenizer == "char" else text

    @cached_property
    def _sacrebleu(self) -> Any:
        from sacrebleu.metrics.ter import TER

        by_character = self.tokenizer in ("zh", "char")
        return TER(normalized=by_character, asian_support=by_character)


def metric_named(name: str, tokenizer: str = "13a", lowercase: bool = False) -> Metric:
    return globals()[METRICS[name]](tokenizer, lowercase)


def metric_of(data: DataConfig) -> Metric:
    """Return the metric that scores the dev set during training, to choose the best checkpoint."""
    return metric_named(data.metric, Languages.of(data).target.bleu_tokenizer)


def _signature(metric: Any, references: int | str) -> str:
    """Return sacreBLEU's record of a metric's settings, which it gives only after some scoring."""
    metric.corpus_score([""], [[""]])
    return str(metric.get_signature()).replace("nrefs:1", f"nrefs:{references}")

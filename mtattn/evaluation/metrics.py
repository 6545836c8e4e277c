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
from mtattn.text.bilingual import Bilingual, message
from mtattn.text.languages import Languages

References = Sequence[str]  # the references of one sentence
Counts = NDArray[np.float64]  # a row for each sentence
# These invisible characters only set the direction in which text is shown, such as right to left.
_DIRECTION_MARKS = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_ORDER = 4


@dataclass(frozen=True)
class Metric:
    """The base class of the metrics that score translations, such as BLEU.

    A subclass needs a `label` and a `count` method, which returns a few numbers for one translation. These
    are summed over the test set. By default, the score is 100 times the first sum divided by the second sum.
    """

    tokenizer: str = "13a"  # sacreBLEU's name for how BLEU finds words
    lowercase: bool = False

    label: ClassVar[str]
    better: ClassVar[int] = 1  # -1 for an error rate
    meaning: ClassVar[Bilingual | None] = None  # for a report
    usual: ClassVar[tuple[int, int] | None] = None  # roughly what good systems score on real text

    @property
    def name(self) -> str:
        return next(name for name, kind in METRICS.items() if kind == type(self).__name__)

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        raise NotImplementedError

    def score(self, sums: list[float]) -> float:
        """Return the score in percent, given each of the metric's counts summed over all the sentences."""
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
    """The numbers that a metric counted, such as matching words, with one row for each test input.

    The score of any subset of the inputs can be computed from the sum of their rows.
    """

    metric: Metric
    counts: Counts
    spans: NDArray[np.int64] | None = None  # for each input made of joined lines: (first line, last + 1)

    def __getitem__(self, rows: list[int]) -> "Tally":
        return Tally(self.metric, self.counts[rows], None if self.spans is None else self.spans[rows])

    @property
    def independent_counts(self) -> Counts:
        """Return the metric's counts, with the rows of test inputs that share a sentence summed into one row.

        Such inputs are not independent, so a resampled test set must take all of them or none of them.
        """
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
    """The BLEU score, computed by the sacreBLEU library.

    It counts ten numbers for each translation: its length in tokens, the reference length that is closest to
    that, its n-grams that match a reference for n = 1 to 4, and all its n-grams for n = 1 to 4.
    """

    label, usual = "BLEU", (25, 45)
    meaning = message(
        "BLEU, from 0 to 100, measures how many runs of 1 to 4 words a translation shares with a reference "
        "translation. Higher is better.",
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
    """The chrF metric: an F-score of the character n-grams shared with a reference (Popović 2015).

    It calls private methods of the sacreBLEU library, because no public method returns the n-gram counts.
    """

    label, usual = "chrF", (50, 70)
    meaning = message(
        "chrF, from 0 to 100, measures how many runs of characters a translation shares with a reference "
        "translation. Higher is better.",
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
    meaning = message("Exact match is the percentage of outputs that equal a reference. Higher is better.")

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        return [hypothesis in references, 1]


class CharacterErrorRate(Metric):
    """The character error rate: the number of edits, as a percentage of the reference's length.

    An edit inserts, deletes or replaces one character, to turn the translation into the reference. If there
    are several references, the one with the lowest rate is used.
    """

    label, better = "CER", -1
    meaning = message(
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
    meaning = message(
        "WER is the percentage of words that must be changed to reach the reference. Lower is better."
    )

    def units(self, text: str) -> Sequence[str]:
        return text.split()


class Ter(Metric):
    """The translation edit rate (Snover et al. 2006): word edits needed per 100 words of the reference.

    As in the sacreBLEU library, upper and lower case count as the same.
    """

    label, better, usual = "TER", -1, (40, 60)
    meaning = message(
        "TER is the number of words to change, and of phrases to move, for every 100 words of the reference. "
        "Lower is better.",
    )

    def count(self, hypothesis: str, references: References) -> Sequence[float]:
        score = self._sacrebleu.sentence_score(hypothesis, references)
        return [score.num_edits, score.ref_length]

    def signature(self, references: int | str) -> str:
        return _signature(self._sacrebleu, references)

    @cached_property
    def _sacrebleu(self) -> Any:
        from sacrebleu.metrics.ter import TER

        by_character = self.tokenizer in ("zh", "char")  # Otherwise a Chinese sentence would be one word.
        return TER(normalized=by_character, asian_support=by_character)


def metric_named(name: str, tokenizer: str, lowercase: bool = False) -> Metric:
    return globals()[METRICS[name]](tokenizer, lowercase)


def metric_of(data: DataConfig) -> Metric:
    """Return the metric that scores the dev set during training, to choose the best checkpoint."""
    return metric_named(data.metric, Languages.of(data).target.bleu_tokenizer)


def length_ratio(bleu: Tally) -> float | None:
    output_length, reference_length = bleu.counts.sum(0)[:2].tolist()
    return output_length / reference_length if reference_length else None


def _signature(metric: Any, references: int | str) -> str:
    """Return a sacreBLEU metric's signature: a text listing its settings, as in "nrefs:1|case:mixed|...".

    sacreBLEU gives no signature until the metric has scored something, so an empty text is scored first.
    """
    metric.corpus_score([""], [[""]])
    return str(metric.get_signature()).replace("nrefs:1", f"nrefs:{references}")

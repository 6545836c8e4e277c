"""What is scored, and how: the test sentences in their buckets, and the metric."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from mtattn.config.schema import METRIC_NAMES, choose
from mtattn.errors import UserError, counted, shortened
from mtattn.evaluation.buckets import Bucket, even_edges, fill_buckets, suitable_edges
from mtattn.evaluation.metrics import METRICS, Bleu, Metric, Tally
from mtattn.evaluation.results import JOINED
from mtattn.text.languages import UNSPACED, Languages
from mtattn.text.pairs import HeldOut, divisible, sample
from mtattn.toy.language import BUCKET_WIDTH, LONGEST_TESTED
from mtattn.translators.profile import Profile

log = logging.getLogger(__name__)

_TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")  # those that download nothing


@dataclass(frozen=True)
class Scoring:
    """How to measure. The systems of a comparison share one."""

    languages: Languages
    metric: Metric

    @classmethod
    def from_options(
        cls, profile: Profile, metric: str | None = None, tokenize: str | None = None, lowercase: bool = False
    ) -> "Scoring":
        """As suits the model, but for what is given here."""

        def choice(flag: str, name: str, choices: Sequence[str]) -> str:
            try:
                return choose(name, choices)
            except ValueError as error:
                raise UserError(f'{flag} is "{name}". {error}') from None

        languages = profile.languages
        if not languages.target.tag:
            raise UserError(f"say which languages {profile.name} translates, as in --languages en,de.")
        kind = METRICS[choice("--metric", metric or profile.metric, METRIC_NAMES)]
        tokenizer = choice("--tokenize", tokenize or languages.target.bleu_tokenizer, _TOKENIZERS)
        if kind.name == "wer" and not languages.target.has_spaces:
            log.warning(
                f'"{languages.target.tag}" has no spaces, so wer takes a sentence for a word. Use cer'
            )
        return cls(languages, kind(tokenizer, lowercase))


@dataclass(frozen=True)
class TestSet:
    """Test sentences, sorted into buckets."""

    test: HeldOut
    scoring: Scoring
    buckets: list[Bucket]
    unit: str
    spans: Sequence[tuple[int, int]] = ()  # of joined inputs: which sentences each is made of
    sentences: Sequence[str] = ()  # those, if they are known apart

    @classmethod
    def from_options(
        cls,
        profile: Profile,
        scoring: Scoring,
        test: HeldOut | None,
        edges: Sequence[int] | None,
        sizes: Sequence[int] | None,
    ) -> "TestSet":
        """From --buckets and --join."""
        if not sizes:
            return cls.for_model(profile, scoring, test, edges)
        if edges or min(sizes) < 1:
            raise UserError("--join takes sizes from 1, such as 1,4,16, and makes its own buckets.")
        return cls.joined(profile, scoring, test, sizes)

    @classmethod
    def by_length(cls, test: HeldOut, scoring: Scoring, edges: Sequence[int] | None) -> "TestSet":
        if not test.sources:
            raise UserError("there are no test pairs. Give at least one.")
        if edges and min(edges) < 1:
            raise UserError("a bucket's edge is the longest length in it, so it must be 1 or more.")
        _check_tokenizer(scoring.metric, [references[0] for references in test.references])
        lengths = [*map(scoring.languages.source.length, test.sources)]
        buckets = fill_buckets(lengths, sorted(set(edges)) if edges else suitable_edges(lengths))
        return cls(test, scoring, buckets, scoring.languages.source.unit)

    @classmethod
    def for_model(
        cls,
        profile: Profile,
        scoring: Scoring,
        test: HeldOut | None = None,
        edges: Sequence[int] | None = None,
    ) -> "TestSet":
        """The model's own test pairs and the buckets that suit it, unless others are given."""
        joins, long = ({}, ()) if test else (profile.test_joins, profile.toy_lengths or ())
        test = test or profile.test_sentences()
        spans = [(size * n, size * (n + 1)) for size, count in joins.items() for n in range(count)]
        if joins and not edges:
            sizes = [end - start for start, end in spans]
            buckets = [
                Bucket(size, size, [row for row, n in enumerate(sizes) if n == size]) for size in joins
            ]
            return cls(test, scoring, buckets, JOINED, spans)
        if profile.toy_lengths is not None and not edges:
            longest = (
                LONGEST_TESTED if long else max(map(scoring.languages.source.length, test.sources), default=0)
            )
            even = cls.by_length(test, scoring, [*even_edges(longest, BUCKET_WIDTH), *long])
            return replace(
                even, buckets=[replace(b, min=b.max) if b.max in long else b for b in even.buckets]
            )
        return replace(cls.by_length(test, scoring, edges), spans=spans)

    @classmethod
    def joined(
        cls, profile: Profile, scoring: Scoring, test: HeldOut | None, sizes: Sequence[int]
    ) -> "TestSet":
        """The same sentences in groups of each size, so that length alone differs."""
        singles = profile.test_joins.get(1, 0) if test is None and profile.test_joins else None
        test, sizes = test or profile.test_sentences(), sorted(set(sizes))
        rows = divisible(
            [row for row, source in enumerate(test.sources[:singles]) if source], sizes, "--join"
        )
        if len(rows) < len(test.sources[:singles]):
            log.info(
                f"using the first {len(rows):,} sentences that are not blank, since each size divides that"
            )
        sentences, references = [test.sources[row] for row in rows], [test.references[row] for row in rows]
        if any(map(any, references)):
            _check_tokenizer(scoring.metric, [ways[0] for ways in references])
        source, target = scoring.languages.source, scoring.languages.target
        inputs, buckets = HeldOut([], [], []), []
        spans: list[tuple[int, int]] = []
        for size in sizes:
            buckets.append(Bucket(size, size, list(range(len(spans), len(spans) + len(rows) // size))))
            spans += [(start, start + size) for start in range(0, len(rows), size)]
        for start, end in spans:
            own = references[start:end]
            versions = range(max(map(len, own)))  # a sentence with fewer references repeats its own
            inputs.sources.append(source.join(sentences[start:end]))
            inputs.references.append(
                tuple(target.join(ways[n % len(ways)] for ways in own) for n in versions)
            )
        return cls(inputs, scoring, buckets, JOINED, spans, sentences)

    @property
    def has_references(self) -> bool:
        return any(map(any, self.test.references))

    def tally(self, metric: Metric, hypotheses: Sequence[str]) -> Tally:
        tally = metric.tally(hypotheses, self.test.references)
        return replace(tally, spans=np.array(self.spans)) if self.spans else tally

    @property
    def groups(self) -> list[list[int]]:
        """The rows of each bucket, then all rows."""
        return [*(bucket.rows for bucket in self.buckets), list(range(len(self.test.sources)))]


def _check_tokenizer(metric: Metric, references: Sequence[str]) -> None:
    """BLEU weighs each sentence by its tokens. One that counts as a single token hardly counts at all."""
    if not isinstance(metric, Bleu):
        return
    if fmean(map(metric.is_too_short, sample(references))) > 0.5:
        log.warning("most references have under four words, too few for BLEU. Add --metric exact or cer")
    if metric.tokenizer not in ("13a", "intl", "none"):
        return
    unspaced = [text for text in references if 2 * len(re.findall(f"[{UNSPACED}]", text)) > len(text)]
    if len(unspaced) > 0.01 * len(references):
        log.warning(
            f"BLEU's tokeniser {metric.tokenizer} does not suit {counted(len(unspaced), 'reference')} "
            f"without "
            f'spaces, such as "{shortened(unspaced[0], 40)}", so errors there hardly count. Score each '
            f"language "
            "by itself, or add --metric chrf"
        )

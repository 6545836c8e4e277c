"""Score translations by the length of their source. Only a run's own translating needs torch."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from mtattn.config.decoding import Decoding
from mtattn.config.schema import METRIC_NAMES, DataConfig, choose
from mtattn.errors import UserError, counted, shortened
from mtattn.metrics.buckets import Bucket, even_edges, fill_buckets, suitable_edges
from mtattn.metrics.metric import METRICS, Bleu, Chrf, Metric, Tally, length_ratio
from mtattn.metrics.scores import JOINED, Details, Overlap, Scores
from mtattn.runs.run import Run
from mtattn.text.languages import UNSPACED, Language, Languages
from mtattn.text.pairs import HeldOut, sample
from mtattn.text.tokenizers import UNKNOWN
from mtattn.toy.language import BUCKET_WIDTH, LONGEST_TESTED

log = logging.getLogger(__name__)

_TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")  # those that download nothing


@dataclass(frozen=True)
class Scoring:
    """How to measure. The systems of a comparison share one."""

    source: Language  # in whose units length is counted
    metric: Metric

    @classmethod
    def chosen(
        cls, data: DataConfig, metric: str | None = None, tokenize: str | None = None, lowercase: bool = False
    ) -> "Scoring":
        """As the config says, but for what is given here."""

        def choice(flag: str, name: str, choices: Sequence[str]) -> str:
            try:
                return choose(name, choices)
            except ValueError as error:
                raise UserError(f'{flag} is "{name}". {error}') from None

        languages = Languages.of(data)
        kind = METRICS[choice("--metric", metric or data.metric, METRIC_NAMES)]
        tokenizer = choice("--tokenize", tokenize or languages.target.bleu_tokenizer, _TOKENIZERS)
        if kind.name == "wer" and not languages.target.has_spaces:
            log.warning(
                f'"{languages.target.tag}" has no spaces, so wer takes a sentence for a word. Use cer'
            )
        return cls(languages.source, kind(tokenizer, lowercase))


@dataclass(frozen=True)
class Benchmark:
    """Test sentences, sorted into buckets."""

    test: HeldOut
    scoring: Scoring
    buckets: list[Bucket]
    unit: str
    spans: Sequence[tuple[int, int]] = ()  # of joined inputs: which sentences each is made of

    @classmethod
    def by_length(cls, test: HeldOut, scoring: Scoring, edges: Sequence[int] | None) -> "Benchmark":
        if not test.sources:
            raise UserError("there are no test pairs. Give at least one.")
        if edges and min(edges) < 1:
            raise UserError("a bucket's edge is the longest length in it, so it must be 1 or more.")
        metric = scoring.metric
        if (
            isinstance(metric, Bleu)
            and fmean(metric.is_too_short(ways[0]) for ways in sample(test.references)) > 0.5
        ):
            log.warning("most references have under four words, too few for BLEU. Add --metric exact or cer")
        _check_tokenizer(metric, [references[0] for references in test.references])
        lengths = [*map(scoring.source.length, test.sources)]
        buckets = fill_buckets(lengths, sorted(set(edges)) if edges else suitable_edges(lengths))
        return cls(test, scoring, buckets, scoring.source.unit)

    @classmethod
    def for_run(
        cls, run: Run, scoring: Scoring, test: HeldOut | None = None, edges: Sequence[int] | None = None
    ) -> "Benchmark":
        """The run's own test pairs unless others are given, in the buckets that suit it unless edges are."""
        data, own = run.config.data, test is None
        joins, long = (run.manifest.test_joins, data.toy_lengths or ()) if own else ({}, ())
        test = test or run.test_sentences()
        spans = [(size * n, size * (n + 1)) for size, count in joins.items() for n in range(count)]
        if joins and not edges:
            sizes = [end - start for start, end in spans]
            buckets = [
                Bucket(size, size, [row for row, n in enumerate(sizes) if n == size]) for size in joins
            ]
            return cls(test, scoring, buckets, JOINED, spans)
        if data.toy and not edges:
            longest = LONGEST_TESTED if long else max(map(scoring.source.length, test.sources), default=0)
            even = cls.by_length(test, scoring, [*even_edges(longest, BUCKET_WIDTH), *long])
            return replace(
                even, buckets=[replace(b, min=b.max) if b.max in long else b for b in even.buckets]
            )
        return replace(cls.by_length(test, scoring, edges), spans=spans)

    def tally(self, metric: Metric, hypotheses: Sequence[str]) -> Tally:
        tally = metric.tally(hypotheses, self.test.references)
        return replace(tally, spans=np.array(self.spans)) if self.spans else tally

    @property
    def groups(self) -> list[list[int]]:
        """The rows of each bucket, then all rows."""
        return [*(bucket.rows for bucket in self.buckets), list(range(len(self.test.sources)))]


def _check_tokenizer(metric: Metric, references: Sequence[str]) -> None:
    """BLEU weighs each sentence by its tokens. One that counts as a single token hardly counts at all."""
    if not isinstance(metric, Bleu) or metric.tokenizer not in ("13a", "intl", "none"):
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


def score_translations(benchmark: Benchmark, hypotheses: list[str], details: bool = False) -> Scores:
    """Score what any system wrote."""
    references, metric = benchmark.test.references, benchmark.scoring.metric
    tally = benchmark.tally(metric, hypotheses)
    options = metric.tokenizer, metric.lowercase
    bleu = tally if isinstance(metric, Bleu) else benchmark.tally(Bleu(*options), hypotheses)
    sizes = set(map(len, references))
    signature = metric.signature(sizes.pop() if len(sizes) == 1 else "var")
    scores = Scores(tally, bleu, benchmark.buckets, signature, benchmark.unit)
    if not details:
        return scores
    chrf = Chrf(*options).tally(hypotheses, references)
    explained = [
        Details(chrf[rows].score if rows else None, length_ratio(bleu[rows])) for rows in benchmark.groups
    ]
    return replace(scores, details=explained)


def score_run(
    run: Run, parameters: int, benchmark: Benchmark, hypotheses: list[str], details: bool = False
) -> Scores:
    scores = score_translations(benchmark, hypotheses, details)
    seen = run.seen_sources().contains(benchmark.test.sources)
    if any(seen):
        rest = scores.tally[[row for row, was_seen in enumerate(seen) if not was_seen]]
        scores = replace(scores, overlap=Overlap(sum(seen), None if all(seen) else rest.score))
        log.warning(f"{run.folder}: {scores.overlap_warning}")
    same_unit = benchmark.unit in (JOINED, run.languages.source.unit)
    return replace(
        scores, longest_trained=max(_trained(run, benchmark)) if same_unit else None, parameters=parameters
    )


def evaluate(run: Run, benchmark: Benchmark, decoding: Decoding, details: bool, device: str) -> Scores:
    """Translate with the run's model, and score that."""
    from mtattn.analysis.diagnostics import diagnose
    from mtattn.analysis.trace import Tracer

    tracer, sources = Tracer.for_scoring(run, device), benchmark.test.sources
    best = [hypotheses[0] for hypotheses in tracer.rank(sources, decoding)]
    scores = score_run(run, tracer.parameters, benchmark, [hypothesis.text for hypothesis in best], details)
    if scores.details is None:
        return scores

    encoded = [*map(tracer.tokenizers.source.encode, sources)]
    shares = [*(_share(_trained(run, benchmark), bucket) for bucket in benchmark.buckets), None]
    completed = []
    for known, rows, share in zip(scores.details, benchmark.groups, shares, strict=True):
        tokens = [token for row in rows for token in encoded[row]]
        unknown_rate = tokens.count(UNKNOWN) / len(tokens) if tokens else None
        capped = sum(best[row].capped for row in rows)
        completed.append(replace(known, unknown_rate=unknown_rate, capped=capped, training_share=share))
    return replace(
        scores, details=completed, diagnostics=diagnose(run, tracer, benchmark.test.pairs, benchmark.groups)
    )


def _trained(run: Run, benchmark: Benchmark) -> dict[int, int]:
    """How many training pairs there were of each length, in the benchmark's unit."""
    return run.manifest.train_joins if benchmark.unit == JOINED else run.manifest.train_lengths


def _share(histogram: Mapping[int, int], bucket: Bucket) -> float:
    inside = sum(count for length, count in histogram.items() if bucket.min <= length <= bucket.max)
    return inside / sum(histogram.values())

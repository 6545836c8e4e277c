"""Score translations by the length of their source. Only a run's own translating needs torch."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from sacrebleu.metrics.chrf import CHRF

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.errors import UserError
from mtattn.metrics.bleu import Counts, count_ngrams, length_ratio, signature
from mtattn.metrics.buckets import Bucket, even_edges, fill_buckets, suitable_edges
from mtattn.metrics.scores import JOINED, Details, Scores
from mtattn.runs.run import Run
from mtattn.text.languages import Languages
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import UNKNOWN
from mtattn.toy.language import BUCKET_WIDTH


@dataclass(frozen=True)
class Benchmark:
    """Test pairs, sorted into buckets."""

    pairs: list[Pair]
    languages: Languages
    buckets: list[Bucket]
    unit: str

    @classmethod
    def by_length(cls, pairs: list[Pair], languages: Languages, edges: Sequence[int] | None) -> "Benchmark":
        if not pairs:
            raise UserError("there are no test pairs. Give at least one.")
        if edges and min(edges) < 1:
            raise UserError("a bucket's edge is the longest length in it, so it must be 1 or more.")
        lengths = [languages.source.length(pair.source) for pair in pairs]
        buckets = fill_buckets(lengths, sorted(set(edges)) if edges else suitable_edges(lengths))
        return cls(pairs, languages, buckets, languages.source.unit)

    @classmethod
    def for_run(
        cls, run: Run, pairs: list[Pair] | None = None, edges: Sequence[int] | None = None
    ) -> "Benchmark":
        """The run's own test pairs unless others are given, in the buckets that suit it unless edges are."""
        joins = run.manifest.test_joins if pairs is None else {}
        pairs = run.test_pairs() if pairs is None else pairs
        if joins and not edges:
            sizes = [size for size, count in joins.items() for _ in range(count)]
            buckets = [
                Bucket(size, size, [row for row, n in enumerate(sizes) if n == size]) for size in joins
            ]
            return cls(pairs, run.languages, buckets, JOINED)
        if run.config.data.toy and not edges:
            edges = even_edges(
                max((run.languages.source.length(p.source) for p in pairs), default=0), BUCKET_WIDTH
            )
        return cls.by_length(pairs, run.languages, edges)

    @property
    def groups(self) -> list[list[int]]:
        """The rows of each bucket, then all rows."""
        return [*(bucket.rows for bucket in self.buckets), list(range(len(self.pairs)))]


def score_translations(benchmark: Benchmark, hypotheses: list[str], details: bool = False) -> Scores:
    """Score what any system wrote."""
    references, tokenizer = (
        [pair.target for pair in benchmark.pairs],
        benchmark.languages.target.bleu_tokenizer,
    )
    counts = count_ngrams(hypotheses, references, tokenizer)
    scores = Scores(counts, benchmark.buckets, signature(tokenizer), benchmark.unit)
    if not details:
        return scores
    return replace(
        scores, details=[_text_details(hypotheses, references, counts, rows) for rows in benchmark.groups]
    )


def score_run(
    run: Run, parameters: int, benchmark: Benchmark, hypotheses: list[str], details: bool = False
) -> Scores:
    scores = score_translations(benchmark, hypotheses, details)
    return replace(scores, longest_trained=max(_trained(run, benchmark)), parameters=parameters)


def evaluate(
    run: Run, benchmark: Benchmark, decoding: Decoding = GREEDY, details: bool = False, device: str = "auto"
) -> Scores:
    """Translate with the run's model, and score that."""
    from mtattn.analysis.diagnostics import insights
    from mtattn.analysis.trace import Tracer

    tracer, sources = Tracer.load(run, device), [pair.source for pair in benchmark.pairs]
    best = [hypotheses[0] for hypotheses in tracer.nbest(sources, **asdict(decoding))]
    scores = score_run(run, tracer.parameters, benchmark, [each.text for each in best], details)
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
        scores, details=completed, insights=insights(run, tracer, benchmark.pairs, benchmark.groups)
    )


def _text_details(hypotheses: list[str], references: list[str], counts: Counts, rows: list[int]) -> Details:
    if not rows:
        return Details(chrf=None, length_ratio=None)
    chrf = CHRF().corpus_score([hypotheses[row] for row in rows], [[references[row] for row in rows]])
    return Details(chrf.score, length_ratio(counts[rows]))


def _trained(run: Run, benchmark: Benchmark) -> dict[int, int]:
    """How many training pairs there were of each length, in the benchmark's unit."""
    return run.manifest.train_joins if benchmark.unit == JOINED else run.manifest.train_lengths


def _share(histogram: Mapping[int, int], bucket: Bucket) -> float:
    inside = sum(count for length, count in histogram.items() if bucket.min <= length <= bucket.max)
    return inside / sum(histogram.values())

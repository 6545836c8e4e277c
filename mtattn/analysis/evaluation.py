"""Score translations by the length of their source."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from mtattn.analysis.benchmark import Benchmark
from mtattn.analysis.joined import translate_joined
from mtattn.config.decoding import Decoding
from mtattn.metrics.buckets import Bucket
from mtattn.metrics.metric import Bleu, Chrf, length_ratio
from mtattn.metrics.scores import JOINED, Details, Overlap, Scores
from mtattn.runs.profile import Profile

if TYPE_CHECKING:
    from mtattn.decoding.interface import BaseTranslator, Hypothesis

log = logging.getLogger(__name__)


def score_translations(benchmark: Benchmark, hypotheses: list[str], details: bool = False) -> Scores:
    """Score what any system wrote."""
    references, metric = benchmark.test.references, benchmark.scoring.metric
    tally = benchmark.tally(metric, hypotheses)
    options = metric.tokenizer, metric.lowercase
    bleu = tally if isinstance(metric, Bleu) else benchmark.tally(Bleu(*options), hypotheses)
    sizes = set(map(len, references))
    signature = metric.signature(sizes.pop() if len(sizes) == 1 else "var")
    scores = Scores(tally, bleu, benchmark.buckets, signature, benchmark.unit)
    scores = replace(scores, has_references=benchmark.has_references, languages=benchmark.scoring.languages)
    if not details:
        return scores
    chrf = Chrf(*options).tally(hypotheses, references)
    explained = [
        Details(chrf[rows].score if rows else None, length_ratio(bleu[rows])) for rows in benchmark.groups
    ]
    return replace(scores, details=explained)


def evaluate(
    translator: "BaseTranslator",
    benchmark: Benchmark,
    decoding: Decoding,
    details: bool = False,
    split: bool = False,
) -> tuple[Scores, list["Hypothesis"]]:
    """Translate with the model, and score that. Also returns the translations."""
    profile, sources, joined = translator.profile, benchmark.test.sources, None
    if benchmark.sentences:
        best, joined = translate_joined(translator, benchmark, decoding, split)
    else:
        best = [ranked[0] for ranked in translator.rank(sources, decoding, split)]
    scores = score_translations(benchmark, [hypothesis.text for hypothesis in best], details)
    trained = _trained(profile, benchmark)
    scores = replace(
        scores,
        longest_trained=max(trained, default=None),
        parameters=translator.parameters,
        overlap=_overlap(profile, benchmark, scores),
        joined=joined,
    )
    if scores.overlap:
        log.warning(f"{profile.name}: {scores.overlap_warning}")
    if scores.details is None:
        return scores, best

    shares = [*(_share(trained, bucket) for bucket in benchmark.buckets), None]
    completed = []
    for known, rows, share in zip(scores.details, benchmark.groups, shares, strict=True):
        unknown_rate = translator.unknown_rate([sources[row] for row in rows])
        capped = sum(best[row].capped for row in rows)
        completed.append(replace(known, unknown_rate=unknown_rate, capped=capped, training_share=share))
    return with_diagnostics(replace(scores, details=completed), translator, benchmark, split), best


def with_diagnostics(
    scores: Scores, translator: "BaseTranslator", benchmark: Benchmark, split: bool
) -> Scores:
    """They feed the model whole inputs, so they would say nothing of translations that were split."""
    if split or not benchmark.has_references:
        return scores
    diagnostics = translator.diagnose(benchmark.test.pairs, benchmark.groups, bool(benchmark.spans))
    return replace(scores, diagnostics=diagnostics)


def _overlap(profile: Profile, benchmark: Benchmark, scores: Scores) -> Overlap | None:
    seen = profile.seen_sources().contains(benchmark.sentences or benchmark.test.sources)
    if benchmark.sentences:
        seen = [any(seen[start:end]) for start, end in benchmark.spans]
    if not (any(seen) and benchmark.has_references):
        return None
    rest = scores.tally[[row for row, was_seen in enumerate(seen) if not was_seen]]
    return Overlap(sum(seen), None if all(seen) else rest.score)


def _trained(profile: Profile, benchmark: Benchmark) -> Mapping[int, int]:
    """How many training pairs there were of each length, if that is known in the benchmark's unit."""
    if benchmark.unit == JOINED:
        return profile.train_joins
    return profile.train_lengths if benchmark.unit == profile.languages.source.unit else {}


def _share(histogram: Mapping[int, int], bucket: Bucket) -> float | None:
    inside = sum(count for length, count in histogram.items() if bucket.min <= length <= bucket.max)
    return inside / sum(histogram.values()) if histogram else None

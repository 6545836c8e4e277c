"""Gather all that a comparison or a report says about one run."""

from dataclasses import asdict, replace

from mtattn.analysis.diagnostics import insights
from mtattn.analysis.evaluation import Benchmark, Scoring, score_run
from mtattn.analysis.trace import MAX_SHOWN_TOKENS, Tracer
from mtattn.config.decoding import Decoding
from mtattn.decoding.losses import Losses
from mtattn.metrics.comparison import Sample, System
from mtattn.runs.run import Run

_SAMPLES = 2  # from each of two buckets; the first gets a map


def examine(run: Run, name: str, decoding: Decoding, scoring: Scoring, device: str) -> System:
    tracer, benchmark = Tracer.load(run, device, Losses(run, scored=True)), Benchmark.for_run(run, scoring)
    sources, pairs = benchmark.test.sources, benchmark.test.pairs
    translations = tracer.translate(sources, **asdict(decoding))
    scores = replace(
        score_run(run, tracer.parameters, benchmark, translations),
        insights=insights(run, tracer, pairs, benchmark.groups),
    )

    samples, language = [], scoring.source
    shortest = next(index for index, bucket in enumerate(scores.buckets) if bucket.rows)
    for bucket in dict.fromkeys([shortest, scores.longest_seen]):
        rows = sorted(scores.buckets[bucket].rows, key=lambda row: language.length(sources[row]))
        for number, row in enumerate(rows[len(rows) // 2 :][:_SAMPLES]):
            fits = 0 < len(tracer.tokenizers.source.encode(sources[row])) <= MAX_SHOWN_TOKENS
            mapped = tracer.model.attention is not None and fits and number == 0
            attention = tracer.attention_map(sources[row], decoding=decoding) if mapped else None
            length = f"{language.length(sources[row])} {language.unit}"
            samples.append(Sample(*pairs[row], translations[row], length, attention))
    model = run.config.model
    return System(
        name,
        scores,
        model.attention,
        run.config.seed,
        str(run.folder),
        run.read_log(),
        samples,
        run.metric.label,
    )

"""Gather all that a comparison or a report says about one run."""

from dataclasses import replace

from mtattn.analysis.diagnostics import diagnose
from mtattn.analysis.evaluation import Benchmark, Scoring, score_run
from mtattn.analysis.trace import MAX_SHOWN_TOKENS, Tracer
from mtattn.config.decoding import Decoding
from mtattn.config.schema import FILE_KEYS
from mtattn.errors import counted
from mtattn.metrics.comparison import Sample, System
from mtattn.metrics.metric import Chrf
from mtattn.runs.run import GRAMMAR, Run

_SAMPLES = 3  # from each bucket
_LONGEST_SAMPLE = 150


def examine(run: Run, name: str, decoding: Decoding, scoring: Scoring, device: str) -> System:
    tracer = Tracer.for_scoring(run, device, warn_of_capped=False)  # the table counts those
    benchmark = Benchmark.for_run(run, scoring)
    sources, pairs, language = benchmark.test.sources, benchmark.test.pairs, scoring.source
    best = [ranked[0] for ranked in tracer.rank(sources, decoding)]
    translations = [hypothesis.text for hypothesis in best]
    scores = replace(
        score_run(run, tracer.parameters, benchmark, translations),
        diagnostics=diagnose(run, tracer, pairs, benchmark.groups),
    )

    # Of middling length in each bucket. The shortest bucket and the longest that training covers get a map.
    samples, shortest = [], next(index for index, bucket in enumerate(scores.buckets) if bucket.rows)
    for index, bucket in enumerate(scores.buckets):
        rows = sorted(bucket.rows, key=lambda row: language.length(sources[row]))
        for number, row in enumerate(rows[len(rows) // 2 :][:_SAMPLES]):
            length = language.length(sources[row])
            if length > _LONGEST_SAMPLE and index != shortest:
                break
            fits = 0 < len(tracer.tokenizers.source.encode(sources[row])) <= MAX_SHOWN_TOKENS
            mapped = (
                tracer.model.attention and fits and number == 0 and index in (shortest, scores.longest_seen)
            )
            attention = tracer.attention_map(sources[row], decoding=decoding) if mapped else None
            score = Chrf().tally([translations[row]], [benchmark.test.references[row]]).score
            samples.append(Sample(*pairs[row], translations[row], length, language.unit, score, attention))
    settings = {key: value for key, value in run.config.flat().items() if key not in ("seed", *FILE_KEYS)}
    pairs_trained = counted(sum(run.manifest.train_lengths.values()), "pair")
    for part, checksum in run.manifest.data_sha256.items():  # the pairs count, not where their file lies
        settings[f"data.{part}"] = f"{pairs_trained if part == 'train' else 'pairs'} #{checksum[:6]}"
    if run.config.data.own_grammar:
        settings["data.toy"] = GRAMMAR
    return System(
        name,
        scores,
        run.config.model.attention,
        run.config.seed,
        str(run.folder),
        run.read_log(),
        samples,
        run.metric.label,
        settings,
        run.manifest.finished,
        capped=sum(hypothesis.capped for hypothesis in best),
    )

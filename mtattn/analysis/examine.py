"""Gather all that a comparison or a report says about one system."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mtattn.analysis.benchmark import Benchmark
from mtattn.analysis.evaluation import evaluate, score_translations, with_diagnostics
from mtattn.config.decoding import Decoding
from mtattn.errors import UserError
from mtattn.metrics.comparison import Sample, System
from mtattn.metrics.metric import Chrf
from mtattn.metrics.scores import Scores

if TYPE_CHECKING:
    from mtattn.decoding.interface import BaseTranslator

_SAMPLES = 3  # from each bucket
_WORST = 5
_LONGEST_SAMPLE = 150
_CHRF = Chrf()


def examine(
    translator: "BaseTranslator", name: str, benchmark: Benchmark, decoding: Decoding, split: bool = False
) -> System:
    translator = translator.for_scoring(warn_of_capped=False)  # the table counts those
    scores, best = evaluate(translator, benchmark, decoding, split=split)
    outputs = [hypothesis.text for hypothesis in best]
    by_bucket = _samples(benchmark, outputs)
    # The shortest bucket and the longest that training covers get a map, unless they were not read whole.
    shortest = next(index for index, bucket in enumerate(scores.buckets) if bucket.rows)
    for own in (by_bucket[index] for index in {shortest, scores.longest_seen}):
        if own and translator.has_attention and not split:
            with suppress(UserError):  # it is blank, or too long to show
                own[0] = replace(own[0], attention=translator.attention_map(own[0].source, decoding=decoding))
    system = _system(
        name, with_diagnostics(scores, translator, benchmark, split), by_bucket, benchmark, outputs
    )
    return translator.profile.describe(replace(system, capped=sum(hypothesis.capped for hypothesis in best)))


def examine_output(name: str, benchmark: Benchmark, outputs: list[str]) -> System:
    """Of a system that is known only by what it wrote."""
    return _system(
        name, score_translations(benchmark, outputs), _samples(benchmark, outputs), benchmark, outputs
    )


def _system(
    name: str, scores: Scores, by_bucket: list[list[Sample]], benchmark: Benchmark, outputs: list[str]
) -> System:
    # The dropped sentences say more of joined inputs than any score does.
    rows = [] if scores.joined else [row for row, source in enumerate(benchmark.test.sources) if source]
    everything = [_sample(benchmark, outputs, row) for row in rows]
    worst = sorted((sample for sample in everything if sample.score < 100), key=lambda sample: sample.score)
    return System(name, scores, samples=[sample for own in by_bucket for sample in own], worst=worst[:_WORST])


def _samples(benchmark: Benchmark, outputs: list[str]) -> list[list[Sample]]:
    """From each bucket, a few of middling length. Very long ones are left out, unless there are no others."""
    sources, language = benchmark.test.sources, benchmark.scoring.languages.source
    by_bucket: list[list[Sample]] = []
    for bucket in benchmark.buckets:
        rows = sorted(bucket.rows, key=lambda row: language.length(sources[row]))
        own = [_sample(benchmark, outputs, row) for row in rows[len(rows) // 2 :][:_SAMPLES]]
        by_bucket.append([sample for sample in own if sample.length <= _LONGEST_SAMPLE or not any(by_bucket)])
    return by_bucket


def _sample(benchmark: Benchmark, outputs: list[str], row: int) -> Sample:
    source, references = benchmark.test.sources[row], benchmark.test.references[row]
    language, score = benchmark.scoring.languages.source, _CHRF.score(_CHRF.count(outputs[row], references))
    return Sample(source, references[0], outputs[row], language.length(source), language.unit, score, None)

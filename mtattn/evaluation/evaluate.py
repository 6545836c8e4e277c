"""Score translations by the length of their source."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mtattn.errors import UserError
from mtattn.evaluation.buckets import Bucket
from mtattn.evaluation.dropped import DropDetector, JoinedInput, JoinedSize
from mtattn.evaluation.metrics import Bleu, Chrf, length_ratio
from mtattn.evaluation.results import JOINED, Details, Overlap, Sample, Scores, System
from mtattn.evaluation.test_set import TestSet
from mtattn.text.languages import split_sentences
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.base import Decoding
from mtattn.translators.profile import Profile

if TYPE_CHECKING:
    from mtattn.translators.base import Hypothesis, Translator

log = logging.getLogger(__name__)


def score_translations(benchmark: TestSet, hypotheses: list[str], details: bool = False) -> Scores:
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
    translator: "Translator",
    benchmark: TestSet,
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


def with_diagnostics(scores: Scores, translator: "Translator", benchmark: TestSet, split: bool) -> Scores:
    """They feed the model whole inputs, so they would say nothing of translations that were split."""
    if split or not benchmark.has_references:
        return scores
    diagnostics = translator.diagnose(benchmark.test.pairs, benchmark.groups, bool(benchmark.spans))
    return replace(scores, diagnostics=diagnostics)


def _overlap(profile: Profile, benchmark: TestSet, scores: Scores) -> Overlap | None:
    seen = profile.seen_sources().contains(benchmark.sentences or benchmark.test.sources)
    if benchmark.sentences:
        seen = [any(seen[start:end]) for start, end in benchmark.spans]
    if not (any(seen) and benchmark.has_references):
        return None
    rest = scores.tally[[row for row, was_seen in enumerate(seen) if not was_seen]]
    return Overlap(sum(seen), None if all(seen) else rest.score)


def _trained(profile: Profile, benchmark: TestSet) -> Mapping[int, int]:
    """How many training pairs there were of each length, if that is known in the benchmark's unit."""
    if benchmark.unit == JOINED:
        return profile.train_joins
    return profile.train_lengths if benchmark.unit == profile.languages.source.unit else {}


def _share(histogram: Mapping[int, int], bucket: Bucket) -> float | None:
    inside = sum(count for length, count in histogram.items() if bucket.min <= length <= bucket.max)
    return inside / sum(histogram.values()) if histogram else None


if TYPE_CHECKING:
    from mtattn.translators.base import Hypothesis, Translator


def translate_joined(
    translator: "Translator", benchmark: TestSet, decoding: Decoding, split: bool
) -> tuple[list["Hypothesis"], list[JoinedSize]]:
    """Each input's translation, and what each size of group lost."""
    inputs, sentences = benchmark.test.sources, benchmark.sentences
    languages, metric = benchmark.scoring.languages, benchmark.scoring.metric
    parts = [split_sentences(text, languages.source) for text in inputs]
    found, joined = sum(map(len, parts)), sum(end - start for start, end in benchmark.spans)
    if found < 0.9 * joined:
        log.warning(
            f"splitting finds only {found:,} of the {joined:,} joined sentences, so it cannot help much. "
            "It needs sentences that end with a full stop or the like"
        )
    # Most parts are the sentences again, so the split translations cost next to nothing.
    texts = list(
        dict.fromkeys([*sentences, *(part for own in parts for part in own), *([] if split else inputs)])
    )
    try:
        known = {
            text: ranked[0] for text, ranked in zip(texts, translator.rank(texts, decoding), strict=True)
        }
    except TooLongError as error:
        cause = error.at("a joined input").partition(". ")[0]
        if error.index < len(set(sentences)):
            raise TooLongError(sentences.index(texts[error.index]), error.tokens, error.limit) from None
        raise UserError(f"{cause}. Give --join smaller sizes.") from None

    def from_parts(own: list[str]) -> "Hypothesis":
        text = languages.target.join(known[part].text for part in own)
        return replace(known[own[0]], text=text, capped=any(known[part].capped for part in own))

    if_split = list(map(from_parts, parts))
    best = if_split if split else [known[text] for text in inputs]
    alone = [known[sentence].text for sentence in sentences]
    detector = DropDetector(alone)
    examined = [
        JoinedInput(
            sentences[start:end],
            alone[start:end],
            output.text,
            detector.dropped(alone[start:end], output.text),
        )
        for (start, end), output in zip(benchmark.spans, best, strict=True)
    ]
    standards = benchmark.test.references
    if not benchmark.has_references:
        standards = [(languages.target.join(one.alone),) for one in examined]
    lengths = Bleu(metric.tokenizer).tally([output.text for output in best], standards)
    split_tally = benchmark.tally(metric, [output.text for output in if_split])
    return best, [
        JoinedSize(
            bucket.max,
            [examined[row] for row in bucket.rows],
            length_ratio(lengths[bucket.rows]),
            split_tally[bucket.rows].score if benchmark.has_references and not split else None,
        )
        for bucket in benchmark.buckets
    ]


if TYPE_CHECKING:
    from mtattn.translators.base import Translator

_SAMPLES = 3  # from each bucket
_WORST = 5
_LONGEST_SAMPLE = 150
_CHRF = Chrf()


def examine(
    translator: "Translator", name: str, benchmark: TestSet, decoding: Decoding, split: bool = False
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


def examine_output(name: str, benchmark: TestSet, outputs: list[str]) -> System:
    """Of a system that is known only by what it wrote."""
    return _system(
        name, score_translations(benchmark, outputs), _samples(benchmark, outputs), benchmark, outputs
    )


def _system(
    name: str, scores: Scores, by_bucket: list[list[Sample]], benchmark: TestSet, outputs: list[str]
) -> System:
    # The dropped sentences say more of joined inputs than any score does.
    rows = [] if scores.joined else [row for row, source in enumerate(benchmark.test.sources) if source]
    everything = [_sample(benchmark, outputs, row) for row in rows]
    worst = sorted((sample for sample in everything if sample.score < 100), key=lambda sample: sample.score)
    return System(name, scores, samples=[sample for own in by_bucket for sample in own], worst=worst[:_WORST])


def _samples(benchmark: TestSet, outputs: list[str]) -> list[list[Sample]]:
    """From each bucket, a few of middling length. Very long ones are left out, unless there are no others."""
    sources, language = benchmark.test.sources, benchmark.scoring.languages.source
    by_bucket: list[list[Sample]] = []
    for bucket in benchmark.buckets:
        rows = sorted(bucket.rows, key=lambda row: language.length(sources[row]))
        own = [_sample(benchmark, outputs, row) for row in rows[len(rows) // 2 :][:_SAMPLES]]
        by_bucket.append([sample for sample in own if sample.length <= _LONGEST_SAMPLE or not any(by_bucket)])
    return by_bucket


def _sample(benchmark: TestSet, outputs: list[str], row: int) -> Sample:
    source, references = benchmark.test.sources[row], benchmark.test.references[row]
    language, score = benchmark.scoring.languages.source, _CHRF.score(_CHRF.count(outputs[row], references))
    return Sample(source, references[0], outputs[row], language.length(source), language.unit, score, None)

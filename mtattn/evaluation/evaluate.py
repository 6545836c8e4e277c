"""Run translation systems on one test set. Every command and function that scores them calls `evaluate`."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from statistics import fmean

import numpy as np

from mtattn.corpus.file_checks import find_misalignment
from mtattn.errors import UserError, counted, listing, printable, shortened
from mtattn.evaluation.dropped import MAX_LENGTH, DropDetector, Passage, ShareDropped
from mtattn.evaluation.metrics import Bleu, Chrf, Tally, length_ratio
from mtattn.evaluation.results import (
    ATTENTION,
    HYPOTHESES,
    SYSTEMS,
    Comparison,
    Details,
    Measure,
    Overlap,
    Sample,
    System,
)
from mtattn.evaluation.test_set import TestSet
from mtattn.inspection.maps import AttentionMap
from mtattn.text.languages import CJK
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.base import GREEDY, Decoding, Hypothesis, Model, Profile, Translator, joined
from mtattn.translators.outside import Outputs

log = logging.getLogger(__name__)
_SAMPLES = 3  # the number of typical inputs from each bucket
_WORST = 5
_LONGEST_SAMPLE = 150
_LONGEST_MAPPED = 100  # words or characters. For an attention map, inputs up to this length are preferred.
_PLAIN_WORD = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+")
_CHRF = Chrf()


@dataclass(frozen=True)
class EvalOptions:
    decoding: Decoding = GREEDY  # for the systems that are models, and so can use a beam
    split: bool = False  # translate each sentence of an input by itself
    details: bool = False  # add what may explain a low score
    for_report: bool = False  # add examples, maps and learning curves

    def for_system(self, translator: Translator) -> "EvalOptions":
        """Return a copy of these options without the decoding settings that `translator` does not support."""
        decoding = self.decoding if isinstance(translator, Model) else GREEDY
        return replace(
            self, decoding=replace(decoding, coverage=decoding.coverage and translator.offers_coverage)
        )


def evaluate(
    systems: Sequence[tuple[str, Translator]], test: TestSet, options: EvalOptions, varied: str = ATTENTION
) -> Comparison:
    """Translate the test set with each (name, translator) in `systems`, and return all their scores.

    `varied` says what differs between the systems, such as "model.attention".
    """
    translators = [translator for _, translator in systems]
    _check_options(translators, test, options)
    results = [
        _evaluate_one(printable(name), translator, test, options.for_system(translator))
        for name, translator in systems
    ]
    return Comparison(results, varied, options.decoding.beam, options.split, options.decoding.coverage)


def name_systems(translators: Sequence[Translator]) -> tuple[list[tuple[str, Translator]], str]:
    """Give each translator a unique name, and return the (name, translator) pairs with a label for the group.

    A repeated name gets a number, as in "run (2)". The label says what is being compared. It is
    "--hypotheses" if all the translators are files of ready translations. Otherwise it is "systems" for
    several translators, and "model.attention" for one.
    """
    named: dict[str, Translator] = {}
    for translator in translators:
        name, number = translator.profile.name, 1
        while name in named:
            number += 1
            name = f"{translator.profile.name} ({number})"
        named[name] = translator
    if all(isinstance(translator, Outputs) for translator in translators):
        return list(named.items()), HYPOTHESES
    return list(named.items()), SYSTEMS if len(named) > 1 else ATTENTION


def _check_options(translators: Sequence[Translator], test: TestSet, options: EvalOptions) -> None:
    """Raise UserError if the options cannot work with these translators and this test set.

    It also warns of options that will have no effect, and of inputs that are split into sentences badly. The
    check comes first, so that the user does not wait through minutes of translating to see an error.
    """
    for outputs in (each for each in translators if isinstance(each, Outputs)):
        if options.split:
            raise outputs.refusal("--split-sentences")
        if test.was_joined_here:
            raise outputs.refusal("--join")
        if not test.has_references:
            raise outputs.refusal("a test without --reference")
    if options.decoding.coverage and (others := [each for each in translators if not each.offers_coverage]):
        if others == translators:
            others[0].check(options.decoding)
        names = listing([each.profile.name for each in others], "and")
        log.warning(f"--coverage has no effect on {names}, since it works only on runs with attention")
    if options.decoding != GREEDY and not any(isinstance(each, Model) for each in translators):
        log.warning(
            "--beam and --length-penalty have no effect here, since they are for runs and pretrained models"
        )
    elif options.decoding.beam == 1 and options.decoding.length_penalty != 1:
        log.warning("--length-penalty has no effect without a beam. Add --beam 5, say")
    if all(isinstance(each, Outputs) for each in translators):
        return
    for row, (sentences, length) in enumerate(zip(test.sentences, test.lengths, strict=True)):
        if (
            length > MAX_LENGTH
            and len(sentences) > 1
            and not (options.split and sentences == test.parts[row])
        ):
            raise UserError(
                f"{test.files.name}: the input at line {test.inputs.numbers[row]:,} has {length:,} "
                f"{test.languages.source.unit}, and dropped text is looked for in at most {MAX_LENGTH:,}. "
                "Cut it into paragraphs, or give --join smaller sizes."
            )
    if test.was_joined_here:
        longest = test.buckets[-1].rows
        found, there = (sum(len(cut[row]) for row in longest) for cut in (test.parts, test.sentences))
        if found < 0.9 * there:
            log.warning(
                f"splitting finds only {found:,} of the {there:,} joined sentences, so it cannot help much. "
                "It needs sentences that end with a full stop or the like"
            )


def _evaluate_one(name: str, translator: Translator, test: TestSet, options: EvalOptions) -> System:
    if isinstance(translator, Outputs):
        best = translator.read(test.inputs, test.files.encoding)
        system = _scored(name, test, best)
    else:
        whole, known = _translate(translator, test, options)
        if_split = [joined([[known[part]] for part in own], test.languages.target)[0] for own in test.parts]
        best = whole or if_split
        system = _scored(name, test, best)
        if test.is_joined or any(len(sentences) > 1 for sentences in test.sentences):
            system = _with_dropped(system, translator, known, [hypothesis.text for hypothesis in if_split])
    profile = translator.profile
    system = replace(
        system,
        training=profile.training(options.for_report),
        parameters=translator.parameters,
        longest_trained=max(_trained(profile, test), default=None),
        overlap=_overlap(profile, system),
    )
    _warn_of_outputs(system, translator, best, options)
    if options.details and test.has_references:
        system = replace(system, details=_details(system, translator, best))
    # Diagnostics feed the model whole inputs, so they would say nothing of translations that were split.
    if (options.details or options.for_report) and test.has_references and not options.split:
        system = replace(
            system, diagnostics=translator.diagnose(test.inputs.pairs, test.groups, bool(test.spans))
        )
    if options.for_report:
        return with_examples(system, translator, None if options.split else options.decoding)
    return system


def _translate(
    translator: Translator, test: TestSet, options: EvalOptions
) -> tuple[list[Hypothesis], dict[str, Hypothesis]]:
    """Translate each whole test input, and also each of its sentences alone.

    Return a list of the whole inputs' translations, and a dict from every translated text to its translation.
    With `options.split`, only the sentences are translated, and the list is empty. The translator is called
    only once, so that an external program has to start only once.
    """
    inputs = [] if options.split else test.inputs.sources
    whole = set(inputs)
    texts = [
        *inputs,
        *dict.fromkeys(text for text in chain(*test.sentences, *test.parts) if text not in whole),
    ]
    try:
        ranked = translator.rank(texts, options.decoding)
    except TooLongError as error:
        raise _too_long(error, texts[error.index], translator, test) from None
    best = [hypotheses[0] for hypotheses in ranked]
    return best[: len(inputs)], dict(zip(texts, best, strict=True))


def _too_long(error: TooLongError, text: str, translator: Translator, test: TestSet) -> UserError:
    row = next(
        row
        for row, source in enumerate(test.inputs.sources)
        if text in (source, *test.sentences[row], *test.parts[row])
    )
    if test.was_joined_here and text not in chain(test.lines, *test.sentences):
        cause = error.at("a joined input").partition(". ")[0]
        return UserError(f"{translator.profile.name}: {cause}. Give --join smaller sizes.")
    return UserError(f"{test.files.name}: {error.at(f'sentence {test.inputs.numbers[row]}')}")


def _scored(name: str, test: TestSet, best: Sequence[Hypothesis]) -> System:
    outputs, metric = [hypothesis.text for hypothesis in best], test.metric
    tallies: dict[Measure, Tally] = {}
    if test.has_references:
        tallies["score"] = tallies["bleu"] = test.tally(metric, outputs)
        if not isinstance(metric, Bleu):
            tallies["bleu"] = test.tally(Bleu(metric.tokenizer, metric.lowercase), outputs)
    capped = sum(hypothesis.capped for hypothesis in best)
    return System(name, test, outputs, tallies, lengths=tallies.get("bleu"), capped=capped)


def _with_dropped(
    system: System, translator: Translator, known: Mapping[str, Hypothesis], if_split: list[str]
) -> System:
    """Return a copy of a system's result that also says which sentences its translations left out.

    `known` maps each source sentence to its translation when translated alone. `if_split` has each input's
    translation made sentence by sentence. Those translations are measured too, to show what splitting the
    inputs would achieve.
    """
    test, tallies = system.test, dict(system.tallies)
    alone = [[known[sentence].text for sentence in sentences] for sentences in test.sentences]
    carried = [item for sentence in {*chain(*test.sentences)} for item in translator.carried(sentence)]
    detector = DropDetector(
        [translation for row in test.distinct_rows for translation in alone[row]], carried
    )

    def examined(outputs: Sequence[str]) -> dict[int, Passage]:
        return {
            row: detector.examine(sentences, alone[row], outputs[row])
            for row, sentences in enumerate(test.sentences)
            if len(sentences) > 1
        }

    def tally(passages: Mapping[int, Passage]) -> Tally:
        counts = np.zeros((len(alone), 2))
        for row, passage in passages.items():
            counts[row] = sum(passage.dropped), len(passage.dropped)
        return test.with_spans(Tally(ShareDropped(), counts))

    passages, lengths = examined(system.outputs), system.lengths
    tallies["dropped"], tallies["dropped_if_split"] = tally(passages), tally(examined(if_split))
    if test.has_references:
        tallies["score_if_split"] = test.tally(test.metric, if_split)
    else:
        standards = [[test.languages.target.join(translations)] for translations in alone]
        lengths = Bleu(test.metric.tokenizer).tally(system.outputs, standards)
    return replace(system, tallies=tallies, passages=passages, lengths=lengths)


def _trained(profile: Profile, test: TestSet) -> Mapping[int, int]:
    """Return a dict from source length to the number of training pairs of that length.

    Length is measured as the test set measures it: in words, in characters, or in the number of sentences
    joined into one input. The dict is empty if the training lengths are not known in that measure.
    """
    if test.is_joined:
        return profile.train_joins
    return profile.train_lengths if test.unit == profile.languages.source.unit else {}


def _overlap(profile: Profile, system: System) -> Overlap | None:
    """Count the test sentences whose source was also in the training data, and score the other sentences.

    A warning reports both numbers. Return None if there is no such sentence, or if the test has no
    references.
    """
    test, rows = system.test, system.test.distinct_rows
    sources = test.lines or [test.inputs.sources[row] for row in rows]
    seen = profile.seen_sources().contains(sources)
    if not (any(seen) and test.has_references):
        return None
    spans = [test.spans[row] if test.lines else (place, place + 1) for place, row in enumerate(rows)]
    rest = [row for row, (start, end) in zip(rows, spans, strict=True) if not any(seen[start:end])]
    score = system.tallies["score"][rest].score if rest else None
    remedy = "Test on others" if score is None else f"Without them, {test.metric.label} is {score:.1f}"
    log.warning(
        f"{profile.name}: {sum(seen):,} of the {len(sources):,} test sources were in the training data of "
        f"this run, or of one that it started from. {remedy}"
    )
    return Overlap(sum(seen), score)


def _warn_of_outputs(
    system: System, translator: Translator, best: Sequence[Hypothesis], options: EvalOptions
) -> None:
    """Log a warning if translations were cut off, are empty, copy their sources, or are in the wrong order.

    A low score alone would not tell the user which of these went wrong.
    """
    name, test = translator.profile.name, system.test
    pairs = [*map(Pair, test.inputs.sources, system.outputs)]

    def example(pair: Pair) -> str:
        return f'For example: "{shortened(pair.source)}" → "{shortened(pair.target)}"'

    capped = [pair for pair, hypothesis in zip(pairs, best, strict=True) if hypothesis.capped]
    if capped and not options.for_report:  # A report counts them itself.
        count = counted(len(capped), "translation")
        log.warning(f"{name}: cut off {count} that grew far longer than the source. {example(capped[0])}")
    empty = [pair for pair in pairs if pair.source and not pair.target]
    if empty:
        count = counted(len(empty), "line")
        remedy = "The model needs more pairs or more training" if system.training.run else "Check the system"
        log.warning(f"{name}: the translation is empty in {count}. {remedy}. {example(empty[0])}")
    if system.copies_source:
        log.warning(
            f"{name}: most outputs are the sources, copied. Check that this is the right system or file"
        )
    if not isinstance(translator, Model):  # A model cannot mix up its lines.
        found = find_misalignment([pairs[row] for row in test.distinct_rows])
        if found:
            log.warning(
                f"{name}: from about line {found.start + 1:,}, the outputs do not seem to match the sources. "
                f"Check that they are in the same order. {example(found.example)}"
            )


def _details(system: System, translator: Translator, best: Sequence[Hypothesis]) -> list[Details]:
    test, trained = system.test, _trained(translator.profile, system.test)
    chrf = test.tally(Chrf(test.metric.tokenizer, test.metric.lowercase), system.outputs)
    in_buckets = [sum(n for length, n in trained.items() if b.min <= length <= b.max) for b in test.buckets]
    shares = [count / sum(trained.values()) if trained else None for count in in_buckets]
    return [
        Details(
            chrf[rows].score if rows else None,
            length_ratio(system.tallies["bleu"][rows]),
            translator.unknown_rate([test.inputs.sources[row] for row in rows]),
            sum(best[row].capped for row in rows) if isinstance(translator, Model) else None,
            share,
        )
        for rows, share in zip(test.groups, [*shares, None], strict=True)
    ]


def with_examples(system: System, translator: Translator, decoding: Decoding | None) -> System:
    """Return a copy of a system's result with typical and worst translations added, for the report.

    A few examples also get attention maps. Pass None as `decoding` if the inputs were translated sentence by
    sentence. Then no maps are made, since the model never read a whole input.
    """

    def map_of(source: str) -> AttentionMap | None:
        if decoding and isinstance(translator, Model) and translator.has_attention:
            with suppress(UserError):  # The source is blank, or too long to show.
                return translator.attention_map(source, decoding=decoding)
        return None

    by_bucket = _typical(system)
    shortest = next(index for index, bucket in enumerate(system.test.buckets) if bucket.rows)
    for own in (by_bucket[index] for index in {shortest, system.longest_seen}):
        if own:
            own[0] = replace(own[0], attention=map_of(own[0].source))
    system = replace(_with_worst(system, translator), samples=list(chain(*by_bucket)))
    if (row := _input_to_map(system)) is not None and (found := map_of(system.test.inputs.sources[row])):
        cross_attention = replace(found, encoder_weights=(), decoder_weights=())
        return replace(system, mapped_loss=(system.passages[row], cross_attention))
    return system


def _sample(system: System, row: int) -> Sample:
    test, output = system.test, system.outputs[row]
    source, references = test.inputs.sources[row], test.inputs.references[row]
    score = 100.0 if output and output in references else _CHRF.score(list(_CHRF.count(output, references)))
    return Sample(source, references[0], output, test.lengths[row], test.languages.source.unit, score)


def _typical(system: System) -> list[list[Sample]]:
    """Return up to three example translations from each length bucket, for inputs near its median length."""
    lengths = system.test.lengths
    by_bucket: list[list[Sample]] = []
    for bucket in system.test.buckets:
        rows = sorted(bucket.rows, key=lengths.__getitem__)[len(bucket.rows) // 2 :][:_SAMPLES]
        is_first = not any(by_bucket)  # Very long inputs are left out, unless there are no others.
        by_bucket.append(
            [_sample(system, row) for row in rows if lengths[row] <= _LONGEST_SAMPLE or is_first]
        )
    return by_bucket


def _with_worst(system: System, translator: Translator) -> System:
    """Return a copy of a system's result with its five worst translations added.

    It also adds the fraction of source words that were rare in training, both for these five inputs and for
    the whole test set.
    """
    test = system.test
    if test.is_joined or not test.has_references:  # Here, dropped sentences show more than scores do.
        return system
    everything = [_sample(system, row) for row, source in enumerate(test.inputs.sources) if source]
    worst = sorted((each for each in everything if each.score < 100), key=lambda each: each.score)[:_WORST]
    rarity = cache(translator.rarity)

    def share_rare(samples: list[Sample]) -> float:
        return fmean(
            [bool(rarity(word)) for each in samples for word in _PLAIN_WORD.findall(each.source)] or [0]
        )

    worst = [
        replace(
            each, rare={word: kind for word in _PLAIN_WORD.findall(each.source) if (kind := rarity(word))}
        )
        for each in worst
    ]
    shares = (share_rare(worst), share_rare(everything)) if any(each.rare for each in worst) else None
    return replace(system, worst=worst, rare_shares=shares)


def _input_to_map(system: System) -> int | None:
    """Choose the test input that the report will draw as an example of left-out sentences.

    The input should be short enough to read, and its translation should leave out about half of its
    sentences. Return its index, or None if no translation left out a sentence.
    """

    def distance(row: int) -> tuple[int, float]:
        return max(system.test.lengths[row], _LONGEST_MAPPED), abs(fmean(system.passages[row].dropped) - 0.5)

    return min((row for row, one in system.passages.items() if any(one.dropped)), key=distance, default=None)

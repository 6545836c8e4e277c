"""Let each system translate one test set. Then score the outputs, and look for dropped text."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from mtattn.corpus.file_checks import find_misalignment
from mtattn.errors import UserError, listing, printable
from mtattn.evaluation.dropped import MAX_LENGTH, find_dropped
from mtattn.evaluation.examples import choose_examples
from mtattn.evaluation.metrics import Chrf
from mtattn.evaluation.results import ATTENTION, HYPOTHESES, SYSTEMS, Comparison, Details, Overlap, System
from mtattn.evaluation.scoring import Scores, measure, score
from mtattn.evaluation.test_set import TestSet
from mtattn.text.pairs import Pair, quoted_pair
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.base import GREEDY, Decoding, Hypothesis, Model, Profile, Translator, joined
from mtattn.translators.outside import Outputs
from mtattn.translators.warnings import CAPPED, EMPTY, Attempt, Fault, failures

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvalOptions:
    decoding: Decoding = GREEDY
    split: bool = False  # translate each sentence of an input by itself
    details: bool = False  # add what may explain a low score
    for_report: bool = False  # add examples, maps and learning curves

    def for_system(self, translator: Translator) -> "EvalOptions":
        """Return these options without the settings for a search that the translator does not offer."""
        decoding = self.decoding if isinstance(translator, Model) else GREEDY
        coverage = decoding.coverage and translator.offers_coverage
        return replace(self, decoding=replace(decoding, coverage=coverage))


def evaluate(
    systems: Sequence[tuple[str, Translator]], test: TestSet, options: EvalOptions, varied: str = ATTENTION
) -> Comparison:
    """Evaluate each (name, translator) in `systems`. `varied` says what differs between them."""
    _check_options([translator for _, translator in systems], test, options)
    results = [
        _evaluate_one(printable(name), translator, test, options.for_system(translator))
        for name, translator in systems
    ]
    return Comparison(results, varied, options.decoding.beam, options.split, options.decoding.coverage)


def _evaluate_one(name: str, translator: Translator, test: TestSet, options: EvalOptions) -> System:
    best, known = _translate(translator, test, options)
    looks_for_dropped = bool(known) and (test.is_joined or any(own[1:] for own in test.sentences))
    alone = [[known[one].text for one in own] for own in test.sentences] if looks_for_dropped else []
    sentences = set(chain(*test.sentences)) if alone else set()
    carried = [item for sentence in sentences for item in translator.carried(sentence)]

    def measured(hypotheses: Sequence[Hypothesis]) -> System:
        outputs = [hypothesis.text for hypothesis in hypotheses]
        scores = score(test, outputs) if test.has_references else None
        dropping = find_dropped(test, outputs, alone, carried) if alone else None
        return System(name, test, outputs, scores, dropping)

    system, profile = measured(best), translator.profile
    failed = _failures(profile.name, test, best, options.for_report)
    system = replace(
        system,
        if_split=system if options.split else measured(_by_sentence(test, known)) if alone else None,
        training=profile.training(options.for_report),
        parameters=translator.parameters,
        longest_trained=max(_trained(profile, test), default=None),
        capped=failed[CAPPED],
        empty=failed[EMPTY],
        overlap=_overlap(profile, test, system.scores) if system.scores else None,
    )
    _check_outputs(system, translator)
    if options.details and system.scores:
        system = replace(system, details=_details(system, system.scores, translator, best))
    # Diagnostics and maps give the model whole inputs, so they say nothing of translations that were split.
    if (options.details or options.for_report) and system.scores and not options.split:
        diagnostics = translator.diagnose(test.inputs.pairs, test.groups, bool(test.spans))
        system = replace(system, diagnostics=diagnostics)
    if options.for_report:
        decoding = None if options.split else options.decoding
        examples = choose_examples(
            test, system.outputs, system.passages, translator, decoding, system.longest_seen
        )
        system = replace(system, examples=examples)
    return system


def _translate(
    translator: Translator, test: TestSet, options: EvalOptions
) -> tuple[list[Hypothesis], dict[str, Hypothesis]]:
    """Return the translation of each input, and a dict with that of each of their sentences alone.

    The translator is called only once, so that a program has to start only once.
    """
    if isinstance(translator, Outputs):
        return translator.read(test.inputs, test.files.encoding), {}
    inputs = [] if options.split else test.inputs.sources
    whole = set(inputs)
    texts = inputs + [
        text for text in dict.fromkeys(chain(*test.sentences, *test.parts)) if text not in whole
    ]
    try:
        best = [ranked[0] for ranked in translator.rank(texts, options.decoding)]
    except TooLongError as error:
        raise _too_long(error, texts[error.index], translator, test) from None
    known = dict(zip(texts, best, strict=True))
    return best[: len(inputs)] or _by_sentence(test, known), known


def _by_sentence(test: TestSet, known: Mapping[str, Hypothesis]) -> list[Hypothesis]:
    return [joined([[known[part]] for part in own], test.languages.target)[0] for own in test.parts]


def _too_long(error: TooLongError, text: str, translator: Translator, test: TestSet) -> UserError:
    if test.was_joined_here and text not in chain(test.lines, *test.sentences):
        cause = error.at("a joined input").partition(". ")[0]
        return UserError(f"{translator.profile.name}: {cause}. Give --join smaller sizes.")
    inputs = zip(test.inputs.numbers, test.inputs.sources, strict=True)
    number = next(number for number, source in inputs if text in source)
    return UserError(f"{test.files.name}: {error.at(f'sentence {number}')}")


def name_systems(translators: Sequence[Translator]) -> tuple[list[tuple[str, Translator]], str]:
    """Give each translator a name of its own, such as "run (2)", and say what differs between them."""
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
    """Refuse what cannot work, before the user has waited for any translation."""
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
        is_split_anyway = options.split and sentences == test.parts[row]
        if length > MAX_LENGTH and len(sentences) > 1 and not is_split_anyway:
            raise UserError(
                f"{test.files.name}: the input at line {test.inputs.numbers[row]:,} has {length:,} "
                f"{test.languages.source.unit}, and dropped text is looked for in at most {MAX_LENGTH:,}. "
                "Cut it into paragraphs, or give --join smaller sizes."
            )


def _failures(name: str, test: TestSet, best: Sequence[Hypothesis], is_quiet: bool) -> dict[Fault, int]:
    """Count the outputs that are empty or were cut off, and warn of them unless a report will show them."""
    attempts = [
        Attempt(source, one.text, one.capped) for source, one in zip(test.inputs.sources, best, strict=True)
    ]
    failed = {kind: [one for one in attempts if kind in failures(one)] for kind in (CAPPED, EMPTY)}
    for kind, own in failed.items():
        if own and not is_quiet:
            log.warning(f"{name}: {kind.summary(len(own), own[0])}")
    return {kind: len(own) for kind, own in failed.items()}


def _check_outputs(system: System, translator: Translator) -> None:
    name, test = translator.profile.name, system.test
    if system.copies_source:
        log.warning(
            f"{name}: most outputs are the sources, copied. Check that this is the right system or file"
        )
    pairs = [Pair(test.inputs.sources[row], system.outputs[row]) for row in test.distinct_rows]
    if not isinstance(translator, Model) and (found := find_misalignment(pairs)):
        log.warning(
            f"{name}: from about line {found.start + 1:,}, the outputs do not seem to match the sources. "
            f"Check that they are in the same order. For example: {quoted_pair(found.example)}"
        )


def _trained(profile: Profile, test: TestSet) -> Mapping[int, int]:
    """Return the number of training pairs of each length, if that is known in the test's unit."""
    if test.is_joined:
        return profile.train_joins
    return profile.train_lengths if test.unit == profile.languages.source.unit else {}


def _overlap(profile: Profile, test: TestSet, scores: Scores) -> Overlap | None:
    """Warn if test sources were in the training data, and score the other sentences."""
    rows = test.distinct_rows
    sources = test.lines or [test.inputs.sources[row] for row in rows]
    if not any(seen := profile.seen_sources().contains(sources)):
        return None
    spans = [test.spans[row] if test.lines else (place, place + 1) for place, row in enumerate(rows)]
    rest = [row for row, (start, end) in zip(rows, spans, strict=True) if not any(seen[start:end])]
    without = scores.score.tally[rest].score if rest else None
    remedy = "Test on others" if without is None else f"Without them, {test.metric.label} is {without:.1f}"
    log.warning(
        f"{profile.name}: {sum(seen):,} of the {len(sources):,} test sources were in the training data of "
        f"this run, or of one that it started from. {remedy}"
    )
    return Overlap(sum(seen), without)


def _details(
    system: System, scores: Scores, translator: Translator, best: Sequence[Hypothesis]
) -> list[Details]:
    test, trained = system.test, _trained(translator.profile, system.test)
    chrf = measure(test, Chrf(test.metric.tokenizer, test.metric.lowercase), system.outputs)
    in_buckets = [sum(n for length, n in trained.items() if b.min <= length <= b.max) for b in test.buckets]
    shares = [count / sum(trained.values()) if trained else None for count in in_buckets]
    return [
        Details(
            chrf.values[group],
            scores.length_ratios[group],
            translator.unknown_rate([test.inputs.sources[row] for row in rows]),
            sum(best[row].capped for row in rows) if isinstance(translator, Model) else None,
            [*shares, None][group],
        )
        for group, rows in enumerate(test.groups)
    ]

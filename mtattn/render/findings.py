"""Say in a few sentences what an evaluation found.

Each finding answers one of four questions. How good is the system? What happens as inputs grow? Which system
is better? What should the user do? A name stands between backticks, since "better than none" would mislead.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from mtattn.evaluation.bootstrap import FEWEST_INPUTS, Resampled, too_few
from mtattn.evaluation.dropped import FAR_SHORTER
from mtattn.evaluation.metrics import metric_named
from mtattn.evaluation.results import ATTENTION, Comparison, Measure, Series
from mtattn.evaluation.test_set import TestSet
from mtattn.runs.run import Fit
from mtattn.text.bilingual import Bilingual, enumeration, joined_by, message, unit_name

_LUCK_OF_ONE_SEED = 3  # Another seed can move a score by this many points, which no interval shows.
_LITTLE = 0.05  # A change by less than this share of a score is not called a fall or a rise.
_NOTABLE = 5  # percent of the sentences. A lower share may come from reworded sentences alone.


def findings(comparison: Comparison) -> list[Bilingual]:
    growth = (
        [_dropping, _change_with_length] if comparison.is_about_dropping else [_change_with_length, _dropping]
    )
    parts = _score, *growth, _ranking, _yardstick, _failures, _advice
    return [finding for part in parts for finding in part(comparison)]


# How good is it?


def _score(comparison: Comparison) -> Iterator[Bilingual]:
    """Give the score of a single system. Several systems get theirs in the ranking."""
    test, (short, long) = comparison.test, comparison.ends
    if not test.has_references:
        return
    group, metric = short if test.spans else -1, message(test.metric.label)
    if (score := comparison.series[0].means("score")[group]) is None:
        yield message("The references are too short for {}.", metric)
    elif not comparison.baseline and (not test.spans or short == long):
        yield message("{0} is {1:.1f} {2}.", metric.as_sentence_start(), score, _where(test, group))


def _yardstick(comparison: Comparison) -> Iterator[Bilingual]:
    test, group = comparison.test, 0 if comparison.test.is_joined else -1
    if test.is_toy or comparison.series[0].means("score")[group] is None:
        return
    copying = message("Copying the source scores {:.1f}.", test.copy_score)
    usual = None
    if test.metric.usual and test.languages.are_a_translation:
        usual = message(
            "Good systems usually score about {} to {} on real text, since a right translation can differ "
            "from the reference.",
            *test.metric.usual,
        )
    yield _together(copying, usual)
    for series in comparison.series:
        if test.metric.better * ((series.means("score")[group] or 0) - test.copy_score) <= 0:
            yield message("{} does no better than copying.", _subject(comparison, series))


def _failures(comparison: Comparison) -> Iterator[Bilingual]:
    """Name the faults that a score or a share dropped would not explain."""
    test = comparison.test
    for series in comparison.series:
        name, system, written = (
            _subject(comparison, series),
            series.first,
            series.if_split.first.share_written,
        )
        if system.empty:
            yield message(
                "{0} wrote nothing for {1:,} of the {2:,} inputs.", name, system.empty, len(system.outputs)
            )
        elif system.copies_source:
            yield message("{} mostly copies its source, and does not translate it.", name)
        elif len(set(system.outputs)) == 1 and len(set(test.inputs.sources)) > 2:
            yield message("{} wrote one and the same text for every input.", name)
        elif written < FAR_SHORTER and (test.has_references or test.languages.are_a_translation):
            yield message(
                "{0} writes only {1:.0%} as much as {2}, so much of the text is missing.",
                name,
                written,
                message("the references have") if test.has_references else message("the sources have"),
            )


# What happens as inputs grow?


def _change_with_length(comparison: Comparison) -> Iterator[Bilingual]:
    test, (short, long) = comparison.test, comparison.ends
    metric, changes = message(test.metric.label), defaultdict(list)
    for series in comparison.series if short != long else []:
        first, last = series.resampled("score", short), series.resampled("score", long)
        if first and last:
            change = message("from {0:.1f} to {1:.1f}", _mean(first), _mean(last))
            changes[_trend(first, last)].append(_for(comparison, series, change))
    for (verb, reason), own in changes.items():
        yield _together(
            message(
                "Between {short} and {long}, {metric} {verb} {changes}.",
                short=place_of(test, short),
                long=place_of(test, long),
                metric=metric,
                verb=verb,
                changes=enumeration(own),
            ),
            reason and message("A real change is not shown: {}.", reason),
        )
    last_bucket = max(index for index, bucket in enumerate(test.buckets) if bucket.rows)
    scores = [
        _for(comparison, series, f"{score:.1f}")
        for series in comparison.series
        if (score := series.means("score")[last_bucket]) is not None
    ]
    if scores and comparison.is_unseen(test.buckets[last_bucket]):
        place = place_of(test, last_bucket)
        yield message(
            "At {}, longer than anything in training, {} is {}.", place, metric, enumeration(scores)
        )


def _trend(first: Sequence[Resampled], last: Sequence[Resampled]) -> tuple[Bilingual, Bilingual | None]:
    """Return the verb for a change of the score, and the reason if the change is not shown."""
    if abs(_mean(last) - _mean(first)) <= _LITTLE * _mean(first):
        return message("moves only a little,"), None
    if reason := _doubt(first, [each.unpaired for each in last]):
        return message("goes"), reason
    return message("falls") if _mean(last) < _mean(first) else message("rises"), None


def _dropping(comparison: Comparison) -> Iterator[Bilingual]:
    for series in comparison.series:
        name, dropping = _subject(comparison, series), series.first.dropping
        if not dropping or len(dropping.passages) < (1 if comparison.is_about_dropping else FEWEST_INPUTS):
            continue
        shares = {group: share for group, share in enumerate(series.means("dropped")) if share is not None}
        whole = shares.pop(max(shares))
        if comparison.is_about_dropping:
            said = [*_where_dropping_starts(comparison, series, shares)]
        else:
            text = "{0} drops {1} of the sentences in the {2:,} inputs that have several."
            said = [message(text, name, percent(whole), len(dropping.passages))]
        if max(shares.values()) >= _NOTABLE and (dropping.length_ratios[-1] or 0) > 1 - whole / 200:
            said.append(
                message("Its output is not that much shorter, so many of these were reworded or replaced.")
            )
        if (partly := series.means("partly_lost")[-1] or 0) >= _NOTABLE:
            text = "Much of the text is missing from {} of the sentences, which are partly lost."
            said.append(message(text, percent(partly)))
        yield _together(*said)


def _where_dropping_starts(
    comparison: Comparison, series: Series, shares: dict[int, float]
) -> Iterator[Bilingual]:
    """Give the share dropped where it first is notable, at the greatest length, and before all that."""
    test, name, last = comparison.test, _subject(comparison, series), max(shares)

    def tested(index: int) -> list[int]:
        return [row for row in test.buckets[index].rows if row in series.first.passages]

    if notable := [index for index, share in shares.items() if share >= _NOTABLE]:
        amounts = [
            message("{0} of the sentences at {1}", percent(shares[index]), place_of(test, index, True))
            for index in dict.fromkeys([notable[0], last])
        ]
        yield message("{} drops {}.", name, enumeration(amounts))
    if before := [index for index in shares if not notable or index < notable[0]]:
        most = max(shares[index] for index in before)
        yield message(
            "{name} drops {amount} in inputs of up to {length:,} {unit}.",
            name=message("It") if notable else name,
            amount=message("at most {} of the sentences", percent(most)) if most else message("no sentence"),
            length=max(test.lengths[row] for row in tested(before[-1])),
            unit=unit_name(test.languages.source.unit),
        )
    if len(tested(last)) < FEWEST_INPUTS:
        yield message("At the greatest length, {}.", _too_few_inputs(len(tested(last))))


# Which system is better?


def _ranking(comparison: Comparison) -> Iterator[Bilingual]:
    """Compare each system with the baseline on the whole test or, if it is joined, on its long inputs."""
    test, group = comparison.test, comparison.ends[1] if comparison.test.spans else -1
    measure: Measure = "score" if test.has_references else "dropped"
    baseline = next(series for series in comparison.series if not series.baselines)
    theirs, verdicts = baseline.resampled(measure, group), defaultdict(list)

    def named(series: Series, scores: Sequence[Resampled]) -> str:
        score = f"{_mean(scores):.1f}" if test.has_references else percent(_mean(scores))
        return f"{_quoted(series)} ({score})"

    for series in comparison.series:
        if series.baselines and theirs and (ours := series.resampled(measure, group)):
            verdicts[_verdict(comparison, series, ours, theirs)].append(named(series, ours))
    for (verdict, reason), names in verdicts.items():
        yield message(
            "{where}, by {measure}, {verdict}.",
            where=_where(test, group).as_sentence_start(),
            measure=message(test.metric.label) if test.has_references else message("the share dropped"),
            verdict=message(
                verdict,
                plural=verdict.replace("{names} is", "{names} are"),
                count=len(names),
                names=enumeration(names),
                baseline=named(baseline, theirs),
                reason=reason,
            ),
        )


_BETTER = "{names} is better than {baseline}"


def _verdict(
    comparison: Comparison, series: Series, ours: Sequence[Resampled], theirs: Sequence[Resampled]
) -> tuple[str, Bilingual | None]:
    gain = ours[0].metric.better * (_mean(ours) - _mean(theirs))
    if [each.outputs for each in series.seeds] == [each.outputs for each in series.baselines]:
        return "{names} wrote the same translations as {baseline}", None
    reason = _doubt(ours, theirs)
    if not reason and comparison.has_luck_of_seeds and abs(gain) < _LUCK_OF_ONE_SEED:
        reason = message("one seed is too few to be sure")
    if reason:
        return "a real difference of {names} from {baseline} is not shown: {reason}", reason
    return _BETTER if gain > 0 else "{names} is worse than {baseline}", None


def _doubt(ours: Sequence[Resampled], theirs: Sequence[Resampled]) -> Bilingual | None:
    lack = too_few(ours, theirs)
    if lack == "seeds":
        return message("{} seeds are too few to be sure", message("two") if len(ours) == 2 else len(ours))
    return _too_few_inputs(min(ours[0].inputs, theirs[0].inputs)) if lack else None


def _too_few_inputs(count: int) -> Bilingual:
    return message(
        "{count:,} input is too few to be sure", plural="{count:,} inputs are too few to be sure", count=count
    )


def explanation(comparison: Comparison) -> Bilingual | None:
    """Say why attention helps, if only the attention differs, `none` falls, and another system beats it."""
    if comparison.baseline != "none" or list(comparison.differences) != [ATTENTION]:
        return None
    none = next(series for series in comparison.series if not series.baselines)
    short, long = (none.resampled("score", index) for index in comparison.ends)
    worsens = message("falls") if comparison.test.metric.better > 0 else message("rises")
    if not (short and long and _trend(short, long)[0] == worsens):
        return None
    rivals = [(series, series.resampled("score", comparison.ends[1])) for series in comparison.series]
    if all(_verdict(comparison, series, own, long)[0] != _BETTER for series, own in rivals):
        return None
    return message(
        "Why? The models differ in one thing only. `none` must squeeze the whole source into one summary, "
        "which is no larger for a long sentence than for a short one. The others have attention: they look "
        "back at the source before each word.",
    )


# What should the user do?


def _advice(comparison: Comparison) -> Iterator[Bilingual]:
    test = comparison.test
    if (test.is_joined or not test.has_references) and not any(own[1:] for own in test.sentences):
        yield message(
            "No input has several sentences, so dropping was not tested. Add --join 1,4,16, or give "
            "paragraphs."
        )
    if comparison.is_about_dropping:
        yield from _splitting(comparison)
    for series in comparison.series:
        if finding := memorising(series.first.training.fit):
            yield message("{}: {}", _quoted(series), finding) if comparison.baseline else finding
            break


def _splitting(comparison: Comparison) -> Iterator[Bilingual]:
    test = comparison.test
    last = max(
        index
        for index, bucket in enumerate(test.buckets)
        if any(test.sentences[row][1:] for row in bucket.rows)
    )

    def loses_text(series: Series) -> bool:
        measures: tuple[Measure, ...] = "dropped", "partly_lost"
        return any((share or 0) >= _NOTABLE for measure in measures for share in series.means(measure))

    results = []
    for series in filter(loses_text, [] if comparison.split else comparison.series):
        share, score = series.if_split.means("dropped")[last], series.if_split.means("score")[last]
        result = message("{} is dropped", percent(share or 0))
        result = result if score is None else message("{0} and the score is {1:.1f}", result, score)
        results.append(_for(comparison, series, result))
    if results:
        yield message(
            "With --split-sentences, at {}, {}.", place_of(test, last), joined_by("{}; {}", results)
        )
    found, there = (
        sum(len(cut[row]) for row in test.buckets[last].rows) for cut in (test.parts, test.sentences)
    )
    if found < there and any(loses_text(series.if_split) for series in comparison.series):
        yield message(
            "Splitting finds only {0:,} of those {1:,} sentences, since it needs a full stop or the like.",
            found,
            there,
        )


def memorising(fit: Fit | None) -> Bilingual | None:
    """Speak up if a model does well on its training pairs, and three times as well as on new ones."""
    if not fit:
        return None
    seen, new = (
        score if metric_named(fit.metric).better > 0 else 100 - score for score in (fit.seen, fit.new)
    )
    if seen < max(50, 3 * new):
        return None
    return message(
        "The model has memorised its {pairs:,} training pairs: it scores {seen:.0f} on them, but {new:.0f} "
        "on the dev pairs. Train on more pairs, or set training.init_from to a run that learnt from more.",
        **fit._asdict(),
    )


# Parts of sentences


def percent(share: float) -> str:
    """Format a percentage. A small one keeps a decimal, so that it is not mistaken for 0."""
    return f"{share:.1f}%" if 0 < share < 1 else f"{share:.0f}%"


def place_of(test: TestSet, index: int, with_length: bool = False) -> Bilingual:
    """Describe the inputs of a bucket, as in "11-20 words" or "4 joined (about 50 words)"."""
    bucket, unit = test.buckets[index], test.languages.source.unit
    if not test.is_joined:
        return message("{range} {unit}", range=bucket.label, unit=unit_name(unit, bucket.max))
    size = message("1 line") if bucket.max == 1 else message("{} joined", bucket.label)
    length = message("{} (about {:,} {})", size, test.median_length(bucket), unit_name(unit))
    return length if with_length else size


def _where(test: TestSet, group: int) -> Bilingual:
    return message("on the whole test") if group == -1 else message("at {}", place_of(test, group))


def _mean(seeds: Sequence[Resampled]) -> float:
    return fmean(each.value for each in seeds)


def _quoted(series: Series) -> str:
    return "`" + series.name.replace("`", "'") + "`"


def _subject(comparison: Comparison, series: Series) -> Bilingual:
    return message("{system}", system=_quoted(series)) if comparison.baseline else message("It")


def _for(comparison: Comparison, series: Series, text: str) -> str:
    return message("{text} for {name}", text=text, name=_quoted(series)) if comparison.baseline else text


def _together(*sentences: Bilingual | None) -> Bilingual:
    return joined_by("{} {}", filter(None, sentences))

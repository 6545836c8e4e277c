"""Write what an evaluation found in plain sentences, claiming only what the confidence intervals support.

A system's name is put between backticks, since "better than none" would not look like it names a system.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mtattn.evaluation.bootstrap import FEWEST_INPUTS, Estimate
from mtattn.evaluation.results import ATTENTION, Cell, Comparison, Measure, Series
from mtattn.evaluation.test_set import Bucket, TestSet
from mtattn.text.bilingual import Bilingual, enumeration, joined_by, message, unit_name

# Two trainings that differ only in their seed can differ by about this many points of score. The confidence
# interval of a single training cannot show that.
_LUCK_OF_ONE_SEED = 3
_LITTLE = 0.05  # A change by less than this share of a score is not called a fall or a rise.
_NOTABLE = 5  # percent of sentences dropped. A lower percentage may come from reworded sentences alone.

_BETTER, _WORSE = "{names} is clearly better than {baseline}", "{names} is clearly worse than {baseline}"
_CLOSE = "{names} is too close to tell from {baseline}"
_LEVEL = "{names} is too close to tell from {baseline}, so they count as equal"
_PLURALS = {
    _BETTER: "{names} are clearly better than {baseline}",
    _WORSE: "{names} are clearly worse than {baseline}",
    _CLOSE: "{names} are too close to tell from {baseline}",
    _LEVEL: "{names} are too close to tell from {baseline}, so they count as equal",
}


def findings(comparison: Comparison) -> list[Bilingual]:
    """Return the main conclusions of an evaluation, as sentences in English and Chinese.

    They say which systems leave out sentences and from what input length, how the score changes with input
    length, and which system is better.
    """
    test, baseline = comparison.test, _baseline(comparison)
    describe = _dropping_by_length if comparison.is_about_dropping else _dropping_in_all
    dropping: list[Bilingual | None]
    dropping = [describe(comparison, series) for series in comparison.series if series.first.passages]
    if not comparison.tests_dropping and (test.is_joined or not test.has_references):
        dropping = [_nothing_tested(comparison)]
    scores = [_change_with_length(comparison, baseline), *_against_baseline(comparison, "score")]
    scores += [_change_with_length(comparison, series) for series in _others_that_worsen(comparison)]
    if comparison.is_about_dropping:
        main = [*dropping, *_against_baseline(comparison, "dropped"), *scores]
    else:
        main = [*scores, *dropping]
    found = [
        *main,
        *_equal_outputs(comparison),
        *_failures(comparison),
        _memorised(comparison),
        _beyond_training(comparison),
        _too_few(comparison),
        *_yardstick(comparison),
    ]
    return [*filter(None, found)]


def further_findings(comparison: Comparison) -> list[Bilingual]:
    """Return extra conclusions of an evaluation, as sentences in English and Chinese.

    They say how the score changes with input length for the systems that the main conclusions do not
    describe, and they warn of what the results cannot prove.
    """
    stated = [_baseline(comparison), *_others_that_worsen(comparison)]
    others = [series for series in comparison.series if all(series is not each for each in stated)]
    changes = [_change_with_length(comparison, series) for series in others]
    return [*filter(None, changes), *_cautions(comparison)]


def explanation(comparison: Comparison) -> Bilingual | None:
    """Return a short text on why attention helps, or None if the results do not show that it helps.

    The models must differ only in their attention. The model without attention must score worse on long
    inputs than on short ones, and another model must clearly beat it on the long inputs.
    """
    if comparison.baseline != "none" or list(comparison.differences) != [ATTENTION]:
        return None
    cells = _trained_cells(_baseline(comparison), "score")
    if len(cells) < 2:
        return None
    short, *_, long = cells
    fall = comparison.test.metric.better * (cells[short].score.value - cells[long].score.value)
    rivals = [series.cells()[long] for series in comparison.series]
    if not (
        fall > _LUCK_OF_ONE_SEED and any(_verdict(comparison, cell, "score") == _BETTER for cell in rivals)
    ):
        return None
    return message(
        "Why? The models differ in one thing only. `none` must squeeze the whole source into one summary, "
        "which is no larger for a long sentence than for a short one. The others have attention: they look "
        "back at the source before each word.",
    )


def percent(share: float) -> str:
    """Format a percentage, as in 12.3 -> "12%".

    A value between 0 and 1 keeps one decimal, as in 0.4 -> "0.4%", so that it is not mistaken for 0.
    """
    return f"{share:.1f}%" if 0 < share < 1 else f"{share:.0f}%"


# Dropped sentences


def _dropping_by_length(comparison: Comparison, series: Series) -> Bilingual:
    test, name = comparison.test, _subject(comparison, series)
    shares = {index: share for index, share in enumerate(series.means("dropped")[:-1]) if share is not None}
    notable = [index for index, share in shares.items() if share >= _NOTABLE]
    if comparison.split:
        name = message("{name}, with --split-sentences,", name=name)
    if not notable:
        return message(
            "{name} drops {amount}, up to {length}. Longer inputs were not tested.",
            name=name,
            amount=_at_most(max(shares.values())),
            length=_longest_tested(series, max(shares)),
        )
    first, worst = notable[0], max(reversed(notable), key=shares.__getitem__)
    start, end = (place_of(test, test.buckets[index], True, index == first) for index in (first, worst))
    drops = message(
        "{name} drops {share} of sentences at {length}", name=name, share=percent(shares[first]), length=start
    )
    if worst != first:
        drops = message(
            "{first}, and {share} at {length}", first=drops, share=percent(shares[worst]), length=end
        )
    shorter = {index: share for index, share in shares.items() if index < first}
    return _together(
        message("{}.", drops),
        _before_dropping(series, shorter),
        _untested_sizes(test, first) if test.is_joined else None,
        _inputs_that_lost(series) if not test.is_joined or len(test.buckets) == 1 else None,
        _perhaps_reworded(series, test.buckets[worst]),
        None if comparison.split else _if_split(series, worst),
    )


def _dropping_in_all(comparison: Comparison, series: Series) -> Bilingual:
    name, share = _subject(comparison, series), percent(series.means("dropped")[-1] or 0)
    return message(
        "{name} drops {share} of the sentences in the {count:,} input with several sentences.",
        plural="{name} drops {share} of the sentences in the {count:,} inputs with several sentences.",
        name=name,
        share=share,
        count=len(series.first.passages),
    )


def _nothing_tested(comparison: Comparison) -> Bilingual | None:
    if any(len(sentences) > 1 for sentences in comparison.test.sentences):
        return None  # The systems are files of outputs, which cannot be tested.
    return message(
        "No input has several sentences, so dropping was not tested. Add --join 1,4,16, or give paragraphs."
    )


def _longest_tested(series: Series, index: int) -> Bilingual:
    """Return the length of the longest input that was checked for left-out sentences, such as "47 words".

    Only the inputs in one range of lengths (the bucket `index`) count. The upper end of that range is not
    used, as it may be far above any real input.
    """
    test = series.first.test
    if test.is_joined:
        return place_of(test, test.buckets[index], with_length=True)
    longest = max(test.lengths[row] for row in test.buckets[index].rows if row in series.first.passages)
    return place_of(test, Bucket(longest, longest, []))


def _before_dropping(series: Series, shares: dict[int, float]) -> Bilingual | None:
    """Return a sentence such as "Up to 40 words, it drops at most 2% of sentences."

    `shares` has the percentage of sentences that the system left out, for each range of input lengths in
    which it leaves out little. Return None if `shares` is empty.
    """
    if not shares:
        return None
    amount, last = _at_most(max(shares.values())), _longest_tested(series, max(shares))
    return message("Up to {}, it drops {}.", last, amount)


def _untested_sizes(test: TestSet, first: int) -> Bilingual | None:
    """Return a sentence such as "Sizes 5 to 15 were not tested.", or None if no size was skipped.

    A size is the number of sentences joined into one input. Suppose that sizes 4 and 16 were tested, and the
    system first leaves out sentences at 16 (the size with the index `first`). The problem may really begin at
    any size between them.
    """
    low, high = (test.buckets[first - 1].max if first else 1) + 1, test.buckets[first].max - 1
    if low > high:
        return None
    if low == high:
        return message("Size {} was not tested.", low)
    if high == low + 1:
        return message("Sizes {} and {} were not tested.", low, high)
    return message("Sizes {} to {} were not tested.", low, high)


def _inputs_that_lost(series: Series) -> Bilingual:
    passages = series.first.passages.values()
    return message(
        "{lost:,} of {count:,} input with several sentences lost text.",
        plural="{lost:,} of {count:,} inputs with several sentences lost text.",
        lost=sum(any(passage.dropped) for passage in passages),
        count=len(passages),
    )


def _perhaps_reworded(series: Series, bucket: Bucket) -> Bilingual | None:
    """Return a warning that sentences reported as left out may only have been reworded, or return None.

    If sentences are really left out, the output is shorter. Suppose that 40% of the sentences are reported as
    left out. The warning is then given if the output is less than about 20% shorter than it should be.
    `bucket` is the index of the range of input lengths to look at.
    """
    passages = [series.first.passages[row] for row in bucket.rows if row in series.first.passages]
    alone = [(len(text), gone) for one in passages for text, gone in zip(one.alone, one.dropped, strict=True)]
    shortfall = sum(length for length, _ in alone) - sum(len(passage.output) for passage in passages)
    if 2 * shortfall >= sum(length for length, gone in alone if gone) or not any(
        n for n, gone in alone if gone
    ):
        return None
    return message(
        "Its output is not that much shorter, so many of these were reworded, or replaced by other text."
    )


def _if_split(series: Series, index: int) -> Bilingual:
    share, score = series.means("dropped_if_split")[index] or 0, series.means("score_if_split")[index]
    result = message("still drops {}", percent(share)) if share else message("drops none")
    if score is not None:
        result = message("{}, and scores {:.1f}", result, score)
    return message("With --split-sentences it {}.", result)


def _at_most(share: float) -> Bilingual:
    return message("at most {} of sentences", percent(share)) if share else message("no sentence")


# Scores


def _others_that_worsen(comparison: Comparison) -> Iterator[Series]:
    """Yield each system, except the baseline, that scores over 5% worse on long inputs than on short ones.

    Even a system that beats the baseline can get worse with length. Nothing is yielded if the comparison is
    mainly about sentences that the translations leave out.
    """
    for series in comparison.series:
        cells = _trained_cells(series, "score")
        if series.baselines and not _is_equal(series) and len(cells) > 1 and not comparison.is_about_dropping:
            first, last = (cells[index].score for index in _ends(cells))
            fall = comparison.test.metric.better * (first.value - last.value)
            if fall > _LITTLE * first.value and first.interval and last.interval:
                yield series


def _ends(cells: dict[int, Cell]) -> tuple[int, int]:
    """Choose a bucket of short inputs and a bucket of long inputs, to say how the score changes with length.

    `cells` maps each length bucket's index to its score, and the two indices are returned. They are normally
    the first and the last. But the first bucket's score may be too uncertain to differ clearly from the last
    one's. Then the second bucket is used, if it differs clearly and in the same direction.
    """
    indices = list(cells)
    first, second, last = indices[0], indices[1], indices[-1]
    one, two, end = (cells[index].score for index in (first, second, last))
    are_on_one_side = (one.value - end.value) * (two.value - end.value) > 0
    takes_second = are_on_one_side and _differ_clearly(two, end) and not _differ_clearly(one, end)
    return second if takes_second else first, last


def _change_with_length(comparison: Comparison, series: Series) -> Bilingual | None:
    test, name, cells = comparison.test, _subject(comparison, series), _trained_cells(series, "score")
    if len(cells) < 2:
        return _overall(comparison, series)
    short, long = _ends(cells)
    first, last, metric = cells[short].score, cells[long].score, _metric(test)
    start, end = place_of(test, test.buckets[short]), place_of(test, test.buckets[long], with_unit=False)
    is_little = abs(last.value - first.value) <= _LITTLE * first.value
    ends: dict[str, Any] = {"first": first.value, "last": last.value, "short": start, "long": end}
    if _differ_clearly(first, last):
        verb = message("falls") if last.value < first.value else message("rises")
        change = message(
            "{name} {verb} from {first:.1f} {metric} at {short} to {last:.1f} at {long}.",
            name=name,
            verb=message("moves only a little,") if is_little else verb,
            metric=metric,
            **ends,
        )
    else:
        change = message(
            "{name} scores {first:.1f} {metric} at {short} and {last:.1f} at {long}",
            name=name,
            metric=metric,
            **ends,
        )
        if not (first.interval and last.interval):
            change = message("{}.", change)
        elif is_little:
            change = message("{}: no clear change.", change)
        else:
            change = message("{}, but the test is too small to be sure of that change.", change)
    worst = min(
        (long, short, *cells), key=lambda index: round(test.metric.better * cells[index].score.value, 1)
    )
    if worst in (short, long):
        return change
    place, score = place_of(test, test.buckets[worst], with_unit=False), cells[worst].score.value
    return _together(change, message("Its worst is {0:.1f}, at {1}.", score, place))


def _overall(comparison: Comparison, series: Series) -> Bilingual | None:
    test, name, metric = comparison.test, _subject(comparison, series), _metric(comparison.test)
    if not test.has_references:
        return None
    index = 0 if test.is_joined else -1
    if (score := series.means("score")[index]) is None:
        return message("The references are too short for {}.", metric)
    return message(
        "{name} scores {score:.1f} {metric} {where}.",
        name=name,
        score=score,
        metric=metric,
        where=_where(test, index),
    )


def _against_baseline(comparison: Comparison, measure: Measure) -> Iterator[Bilingual]:
    """Yield sentences saying whether each system is better than, worse than or close to the baseline system.

    The systems are compared on the longest inputs, among the lengths that have enough inputs for a
    statistical test. Further sentences may report a clear difference at another length, and the scores on
    even longer inputs.
    """
    test, baseline = comparison.test, _baseline(comparison)
    others = [
        series
        for series in comparison.series
        if series.baselines and not _is_equal(series) and any(series.cells(measure))
    ]
    if not (others and any(baseline.cells(measure))):
        return
    trained = [_trained_cells(series, measure) for series in (baseline, *others)]
    shared = [index for index in trained[0] if all(index in cells for cells in trained)]
    candidates = [*([] if test.spans else [-1]), *shared]  # The whole of a joined test repeats its sentences.
    verdicts = {
        index: [_verdict(comparison, series.cells(measure)[index], measure) for series in others]
        for index in candidates
    }
    ranked = [index for index in candidates if any(verdicts[index])]
    if ranked:
        yield _ranking(comparison, others, ranked[-1], measure)
    for index in ranked[:-1]:  # Also report a clear difference on other inputs, trying the whole test first.
        changed = zip(others, verdicts[index], verdicts[ranked[-1]], strict=True)
        if unsaid := [
            series for series, here, there in changed if here in (_BETTER, _WORSE) and here != there
        ]:
            yield _ranking(comparison, unsaid, index, measure)
            break
    if measure == "score" and candidates and candidates[-1:] != ranked[-1:]:
        where, scores = _where(test, candidates[-1]), _scores_at([baseline, *others], candidates[-1])
        yield message("The scores {} are {}.", where, scores)


def _ranking(comparison: Comparison, others: Sequence[Series], index: int, measure: Measure) -> Bilingual:
    by_verdict = defaultdict(list)
    for series in others:
        cell = series.cells(measure)[index]
        if cell and (verdict := _verdict(comparison, cell, measure)):
            value = percent(cell.score.value) if measure == "dropped" else f"{cell.score.value:.1f}"
            by_verdict[_LEVEL if _is_level(comparison, series) else verdict].append(
                f"{_quoted(series)} ({value})"
            )
    baseline, where = _quoted(_baseline(comparison)), _where(comparison.test, index)
    clauses = [
        message(
            verdict, plural=_PLURALS[verdict], count=len(names), names=enumeration(names), baseline=baseline
        )
        for verdict, names in by_verdict.items()
    ]
    if measure == "dropped":
        where = message("by the share dropped {}", where)
    return message("{}, {}.", where.as_sentence_start(), joined_by("{}; {}", clauses))


def _verdict(comparison: Comparison, cell: Cell | None, measure: Measure) -> str | None:
    """Return a sentence template saying that a system is better than, worse than or close to the baseline.

    `cell` holds the system's difference from the baseline system. Return None if that difference has no
    p-value.
    """
    if not (cell and cell.gain) or cell.gain.p is None:
        return None
    may_be_the_seed = comparison.has_luck_of_seeds and abs(cell.gain.value) < _LUCK_OF_ONE_SEED
    if cell.gain.p >= 0.05 or may_be_the_seed:
        return _CLOSE
    better = -1 if measure == "dropped" else comparison.test.metric.better
    return _BETTER if better * cell.gain.value > 0 else _WORSE


def _is_level(comparison: Comparison, series: Series) -> bool:
    """Tell whether a system's results are about equal to the baseline system's at every input length.

    Where there are too few inputs for a p-value, a difference of under 3 points counts as about equal.
    """
    measures: tuple[Measure, ...] = ("score", "dropped")
    return all(
        abs(cell.gain.value) < _LUCK_OF_ONE_SEED
        if cell.gain.p is None
        else _verdict(comparison, cell, measure) == _CLOSE
        for measure in measures
        for cell in series.cells(measure)
        if cell and cell.gain
    )


def _is_equal(series: Series) -> bool:
    return [each.outputs for each in series.seeds] == [each.outputs for each in series.baselines]


def _equal_outputs(comparison: Comparison) -> Iterator[Bilingual]:
    for series in filter(_is_equal, comparison.series):
        name, baseline = _quoted(series), _quoted(_baseline(comparison))
        yield message("{} wrote the same translations as {}, so they are level.", name, baseline)


def _beyond_training(comparison: Comparison) -> Bilingual | None:
    test = comparison.test
    last = max(index for index, bucket in enumerate(test.buckets) if bucket.rows)
    unseen = [series for series in comparison.series if (cell := series.cells()[last]) and cell.unseen]
    if not unseen:
        return None
    place, scores = place_of(test, test.buckets[last]), _scores_at(unseen, last, bool(comparison.baseline))
    return message("At {}, longer than anything in training: {}.", place, scores)


# What to measure the scores against, and how far to trust them


def _too_few(comparison: Comparison) -> Bilingual | None:
    test = comparison.test
    buckets = test.buckets
    if comparison.is_about_dropping:  # Only inputs of several sentences are checked for dropping.
        buckets = [replace(each, rows=comparison.tested(each.rows) or each.rows) for each in buckets]
    thin = [bucket for bucket in buckets if 0 < len(bucket.rows) < FEWEST_INPUTS]
    if not thin or not (test.has_references or comparison.tests_dropping):
        return None
    first = message(
        "{count:,} input at {length}",
        plural="{count:,} inputs at {length}",
        count=len(thin[0].rows),
        length=place_of(test, thin[0]),
    )
    others = [
        message("{count} at {length}", count=len(bucket.rows), length=place_of(test, bucket, with_unit=False))
        for bucket in thin[1:]
    ]
    counts = enumeration([first, *others])
    return message("This rests on only {}. An interval or a p-value needs {}.", counts, FEWEST_INPUTS)


def _failures(comparison: Comparison) -> Iterator[Bilingual]:
    """Yield a sentence about each system that wrote blank translations, or the same text for every input.

    The check for left-out sentences cannot notice these failures.
    """
    test = comparison.test
    rows = [row for row in test.distinct_rows if test.inputs.sources[row]]
    for series in comparison.series:
        name, outputs = _subject(comparison, series), [series.first.outputs[row] for row in rows]
        if blank := outputs.count(""):
            yield message(
                "{name} wrote nothing at all for {blank:,} of {count:,} input.",
                plural="{name} wrote nothing at all for {blank:,} of {count:,} inputs.",
                name=name,
                blank=blank,
                count=len(rows),
            )
        elif len(set(outputs)) == 1 and len({test.inputs.sources[row] for row in rows}) > 2:
            yield message("{} wrote one and the same text for every input.", name)


def _memorised(comparison: Comparison) -> Bilingual | None:
    """Return a sentence about the first system that learnt its training pairs by heart, if there is one."""
    for series in comparison.series:
        if finding := series.first.training.memorised:
            return message("{}: {}", _quoted(series), finding) if comparison.baseline else finding
    return None


def _yardstick(comparison: Comparison) -> Iterator[Bilingual]:
    """Yield sentences that help a reader to judge whether the scores are good.

    They give the score of simply copying the source, and the usual scores of good systems. They also name
    each system that mostly copies its source, or that scores no better than copying.
    """
    test, metric = comparison.test, _metric(comparison.test)
    index = 0 if test.spans else -1
    scores = [(series, series.means("score")[index]) for series in comparison.series]
    is_scored = not test.is_toy and scores[0][1] is not None
    if is_scored:
        usual = None
        if test.metric.usual:
            usual = message(
                "Good systems usually score about {} to {} on real text, since a right translation can "
                "differ from the reference.",
                *test.metric.usual,
            )
        yield _together(message("Copying the source scores {0:.1f} {1}.", test.copy_score, metric), usual)
    for series, score in scores:
        name = _subject(comparison, series)
        if series.first.copies_source:
            yield message("{} mostly copies its source, and does not translate it.", name)
        elif is_scored and score is not None and test.metric.better * (score - test.copy_score) <= 0:
            yield message("{} does no better than copying.", name)


def _cautions(comparison: Comparison) -> Iterator[Bilingual]:
    if comparison.has_luck_of_seeds:
        yield message(
            "Each run was trained once. Training again can move a score by several points, so close "
            "systems cannot be ranked without more seeds.",
        )
    if not (comparison.test.is_joined or comparison.test.is_toy):
        yield message(
            "In real data, long inputs differ from short ones in more than length, so length need not be the "
            "cause of any change.",
        )


# Helpers for writing the sentences


def _baseline(comparison: Comparison) -> Series:
    return next(series for series in comparison.series if not series.baselines)


def _trained_cells(series: Series, measure: Measure) -> dict[int, Cell]:
    """Return a dict from the index of each length bucket to the system's result in that bucket.

    It leaves out buckets with no result, and buckets whose inputs are longer than any training input.
    """
    return {index: cell for index, cell in enumerate(series.cells(measure)[:-1]) if cell and not cell.unseen}


def _differ_clearly(one: Estimate, other: Estimate) -> bool:
    """Tell whether both scores have confidence intervals, and the two intervals do not overlap."""
    if not (one.interval and other.interval):
        return False
    return one.interval[0] > other.interval[1] or other.interval[0] > one.interval[1]


def _quoted(series: Series) -> str:
    return "`" + series.name.replace("`", "'") + "`"


def _subject(comparison: Comparison, series: Series) -> Bilingual:
    """Return a system's name in backticks, to start a sentence with, or "It" if there is only one system."""
    return message("{system}", system=_quoted(series)) if comparison.baseline else message("It")


def _metric(test: TestSet) -> Bilingual:
    return message(test.metric.label)


def place_of(test: TestSet, bucket: Bucket, with_length: bool = False, with_unit: bool = True) -> Bilingual:
    """Describe the input lengths of a bucket, as in "11-20 words" or "4 joined (about 50 words)".

    "4 joined" means that each input was made by putting 4 test sentences together.
    """
    unit = test.languages.source.unit
    if not test.is_joined:
        values = {"range": bucket.label, "unit": unit_name(unit, 1 if bucket.label == "1" else 2)}
        return message("{range} {unit}", **values) if with_unit else message("{range}", **values)
    if bucket.max == 1:
        are_sentences = 2 * sum(len(test.sentences[row]) == 1 for row in bucket.rows) > len(bucket.rows)
        size = message("1 sentence") if are_sentences else message("1 line")
    elif with_unit or (test.buckets[0].max == 1 and not with_length):
        size = message("{size} joined", size=bucket.label)
    else:
        size = message("{size}", size=bucket.label)
    if not with_length:
        return size
    return message("{} (about {:,} {})", size, test.median_length(bucket), unit_name(unit))


def _where(test: TestSet, index: int) -> Bilingual:
    return (
        message("on the whole test") if index == -1 else message("at {}", place_of(test, test.buckets[index]))
    )


def _scores_at(systems: Iterable[Series], index: int, with_names: bool = True) -> Bilingual:
    return enumeration(
        f"{_quoted(each)} " * with_names + f"{each.means('score')[index]:.1f}" for each in systems
    )


def _together(*sentences: Bilingual | None) -> Bilingual:
    return joined_by("{} {}", filter(None, sentences))

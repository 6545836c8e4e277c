"""What an evaluation found, in plain sentences. Each claims only what the intervals bear out.

A system's name stands between backticks, since "better than none" would read as plain English.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mtattn.errors import counted, listing
from mtattn.evaluation.bootstrap import FEWEST_INPUTS, Estimate
from mtattn.evaluation.results import ATTENTION, Cell, Comparison, Measure, Series
from mtattn.evaluation.test_set import Bucket, TestSet
from mtattn.text.bilingual import UNITS, Bilingual

_LUCK_OF_ONE_SEED = 3  # points: about how far apart seeds lie, which one seed's interval cannot show
_LITTLE = 0.05  # of a score: a smaller change is no fall or rise worth the name
_NOTABLE = 5  # percent of sentences dropped. Less may be no more than sentences that were worded otherwise.

_BETTER = Bilingual("clearly better than {}", "明显优于 {}")
_WORSE = Bilingual("clearly worse than {}", "明显差于 {}")
_CLOSE = Bilingual("too close to tell from {}", "与 {} 难分高下")
_LEVEL = Bilingual("too close to tell from {}, so they count as level", "与 {} 难分高下，算作持平")


def findings(comparison: Comparison) -> list[Bilingual]:
    """State the answer: who drops text and from what length, how the score changes, and who is better."""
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
        _beyond_training(comparison),
        _too_few(comparison),
        *_yardstick(comparison),
    ]
    return [*filter(None, found)]


def further_findings(comparison: Comparison) -> list[Bilingual]:
    """State how the other systems change with length, and what a reader should be wary of."""
    stated = [_baseline(comparison), *_others_that_worsen(comparison)]
    others = [series for series in comparison.series if all(series is not each for each in stated)]
    changes = [_change_with_length(comparison, series) for series in others]
    return [*filter(None, changes), *_cautions(comparison)]


def explanation(comparison: Comparison) -> Bilingual | None:
    """Say why, if the comparison is its own control: one model fails without attention and holds with it."""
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
    return Bilingual(
        "Why? The models differ in one thing only. `none` must squeeze the whole source into one summary, "
        "which is no larger for a long sentence than for a short one. The others have attention: they look "
        "back at the source before each word.",
        "为什么？这些模型只有一处不同。`none` 必须把整句原文压成一个摘要，句子再长，摘要也不会变大；"
        "其他模型有注意力：写每个词之前都会回头看原文。",
    )


def percent(share: float) -> str:
    """Write a share that is in percent already. One that is small but not 0 must not look like 0."""
    return f"{share:.1f}%" if 0 < share < 1 else f"{share:.0f}%"


# Dropped sentences


def _dropping_by_length(comparison: Comparison, series: Series) -> Bilingual:
    test, name = comparison.test, _subject(comparison, series)
    shares = {index: share for index, share in enumerate(series.means("dropped")[:-1]) if share is not None}
    notable = [index for index, share in shares.items() if share >= _NOTABLE]
    if comparison.split:
        name = Bilingual(f"{name.en}, with --split-sentences,", f"{name.zh}在加了 --split-sentences 时")
    if not notable:
        amount, last = (
            _at_most(max(shares.values())),
            _longest_tested(series, max(shares)),
        )
        return Bilingual(
            f"{name.en} drops {amount.en}, up to {last.en}. Longer inputs were not tested.",
            f"直到{last.zh}，{name.zh}{amount.zh}。更长的输入没有测试。",
        )
    first, worst = notable[0], max(reversed(notable), key=shares.__getitem__)
    start, end = (place_of(test, test.buckets[index], True, index == first) for index in (first, worst))
    english = f"{name.en} drops {percent(shares[first])} of sentences at {start.en}"
    chinese = f"{name.zh}在{start.zh}时丢掉 {percent(shares[first])} 的句子"
    if worst != first:
        english += f", and {percent(shares[worst])} at {end.en}"
        chinese += f"，在{end.zh}时丢掉 {percent(shares[worst])}"
    shorter = {index: share for index, share in shares.items() if index < first}
    return _together(
        Bilingual(f"{english}.", f"{chinese}。"),
        _before_dropping(series, shorter),
        _untested_sizes(test, first) if test.is_joined else None,
        _inputs_that_lost(series) if not test.is_joined or len(test.buckets) == 1 else None,
        _perhaps_reworded(series, test.buckets[worst]),
        None if comparison.split else _if_split(series, worst),
    )


def _dropping_in_all(comparison: Comparison, series: Series) -> Bilingual:
    name, share = _subject(comparison, series), percent(series.means("dropped")[-1] or 0)
    count = len(series.first.passages)
    return Bilingual(
        f"{name.en} drops {share} of the sentences in the {counted(count, 'input')} with several sentences.",
        f"在 {count:,} 条含多个句子的输入里，{name.zh}丢掉 {share} 的句子。",
    )


def _nothing_tested(comparison: Comparison) -> Bilingual | None:
    if any(len(sentences) > 1 for sentences in comparison.test.sentences):
        return None  # The systems are files of outputs, which cannot be tested.
    return Bilingual(
        "No input has several sentences, so dropping was not tested. Add --join 1,4,16, or give paragraphs.",
        "没有哪条输入含多个句子，所以没有测试丢句。请加上 --join 1,4,16，或者改用段落。",
    )


def _longest_tested(series: Series, index: int) -> Bilingual:
    """Name the longest input that was tested, up to this bucket. The bucket's own edge may lie far beyond."""
    test = series.first.test
    if test.is_joined:
        return place_of(test, test.buckets[index], with_length=True)
    longest = max(test.lengths[row] for row in test.buckets[index].rows if row in series.first.passages)
    return place_of(test, Bucket(longest, longest, []))


def _before_dropping(series: Series, shares: dict[int, float]) -> Bilingual | None:
    if not shares:
        return None
    amount, last = _at_most(max(shares.values())), _longest_tested(series, max(shares))
    return Bilingual(f"Up to {last.en}, it drops {amount.en}.", f"直到{last.zh}，它{amount.zh}。")


def _untested_sizes(test: TestSet, first: int) -> Bilingual | None:
    """Name the sizes just below the first that drops, since dropping may begin at any of them."""
    low, high = (test.buckets[first - 1].max if first else 1) + 1, test.buckets[first].max - 1
    if low > high:
        return None
    if low == high:
        return Bilingual(f"Size {low} was not tested.", f"{low} 句拼接没有测试。")
    link = Bilingual("and", "和") if high == low + 1 else Bilingual("to", "到")
    return Bilingual(
        f"Sizes {low} {link.en} {high} were not tested.", f"{low} {link.zh} {high} 句拼接没有测试。"
    )


def _inputs_that_lost(series: Series) -> Bilingual:
    passages = series.first.passages.values()
    lost, total = sum(any(passage.dropped) for passage in passages), len(passages)
    return Bilingual(
        f"{lost:,} of {counted(total, 'input')} with several sentences lost text.",
        f"{total:,} 条含多个句子的输入里，有 {lost:,} 条丢了内容。",
    )


def _perhaps_reworded(series: Series, bucket: Bucket) -> Bilingual | None:
    """Caution the reader if the outputs are too long to lack all that counts as dropped."""
    passages = [series.first.passages[row] for row in bucket.rows if row in series.first.passages]
    alone = [(len(text), gone) for one in passages for text, gone in zip(one.alone, one.dropped, strict=True)]
    shortfall = sum(length for length, _ in alone) - sum(len(passage.output) for passage in passages)
    if 2 * shortfall >= sum(length for length, gone in alone if gone) or not any(
        n for n, gone in alone if gone
    ):
        return None
    return Bilingual(
        "Its output is not that much shorter, so many of these were reworded, or replaced by other text.",
        "但译文并没有短这么多，所以其中不少句子是换了说法，或者被别的内容顶替了。",
    )


def _if_split(series: Series, index: int) -> Bilingual:
    share, score = series.means("dropped_if_split")[index] or 0, series.means("score_if_split")[index]
    english = f"still drops {percent(share)}" if share else "drops none"
    chinese = f"仍然丢掉 {percent(share)}" if share else "一句也不丢"
    if score is not None:
        english, chinese = f"{english}, and scores {score:.1f}", f"{chinese}，得分为 {score:.1f}"
    return Bilingual(f"With --split-sentences it {english}.", f"加上 --split-sentences 以后，它{chinese}。")


def _at_most(share: float) -> Bilingual:
    if not share:
        return Bilingual("no sentence", "一句也不丢")
    return Bilingual(f"at most {percent(share)} of sentences", f"最多丢掉 {percent(share)} 的句子")


# Scores


def _others_that_worsen(comparison: Comparison) -> Iterator[Series]:
    """Find the other systems that also score worse on long inputs. A better system may still lose."""
    for series in comparison.series:
        cells = _trained_cells(series, "score")
        if series.baselines and not _is_equal(series) and len(cells) > 1 and not comparison.is_about_dropping:
            first, last = (cells[index].score for index in _ends(cells))
            fall = comparison.test.metric.better * (first.value - last.value)
            if fall > _LITTLE * first.value and first.interval and last.interval:
                yield series


def _ends(cells: dict[int, Cell]) -> tuple[int, int]:
    """Choose a short and a long bucket to compare: the first and the last.

    If the first is too uncertain to tell from the last, the second takes its place, provided that it shows
    a clear change and that the first lies on the same side.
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
    if _differ_clearly(first, last):
        verb = Bilingual("falls", "降") if last.value < first.value else Bilingual("rises", "升")
        if is_little:
            verb = Bilingual("moves only a little,", "略微变")
        change = Bilingual(
            f"{name.en} {verb.en} from {first.value:.1f} {metric.en} at {start.en} to {last.value:.1f} at "
            f"{end.en}.",
            f"{name.zh}的 {metric.zh} 从{start.zh}时的 {first.value:.1f} "
            f"{verb.zh}到{end.zh}时的 {last.value:.1f}。",
        )
    else:
        if not (first.interval and last.interval):
            level = Bilingual("", "")
        elif is_little:
            level = Bilingual(": no clear change", "，没有明显变化")
        else:
            level = Bilingual(
                ", but the test is too small to be sure of that change", "，但测试句太少，还不能确定这一变化"
            )
        change = Bilingual(
            f"{name.en} scores {first.value:.1f} {metric.en} at {start.en} and {last.value:.1f} at "
            f"{end.en}{level.en}.",
            f"{name.zh}的 {metric.zh} 在{start.zh}时为 {first.value:.1f}，"
            f"在{end.zh}时为 {last.value:.1f}{level.zh}。",
        )
    worst = min(
        (long, short, *cells), key=lambda index: round(test.metric.better * cells[index].score.value, 1)
    )
    if worst in (short, long):
        return change
    place, score = place_of(test, test.buckets[worst], with_unit=False), cells[worst].score.value
    return _together(
        change,
        Bilingual(f"Its worst is {score:.1f}, at {place.en}.", f"最差的是{place.zh}时的 {score:.1f}。"),
    )


def _overall(comparison: Comparison, series: Series) -> Bilingual | None:
    test, name, metric = comparison.test, _subject(comparison, series), _metric(comparison.test)
    if not test.has_references:
        return None
    index = 0 if test.is_joined else -1
    if (score := series.means("score")[index]) is None:
        return Bilingual(
            f"The references are too short for {metric.en}.", f"参考译文太短，无法计算 {metric.zh}。"
        )
    where = _where(test, index)
    return Bilingual(
        f"{name.en} scores {score:.1f} {metric.en} {where.en}.",
        f"{name.zh}{where.zh}的 {metric.zh} 为 {score:.1f}。",
    )


def _against_baseline(comparison: Comparison, measure: Measure) -> Iterator[Bilingual]:
    """Rank the systems on the longest inputs that allow it, and give their scores on any longer ones."""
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
    for index in ranked[:-1]:  # A clear difference elsewhere must not go unsaid. The whole test comes first.
        changed = zip(others, verdicts[index], verdicts[ranked[-1]], strict=True)
        if unsaid := [
            series for series, here, there in changed if here in (_BETTER, _WORSE) and here != there
        ]:
            yield _ranking(comparison, unsaid, index, measure)
            break
    if measure == "score" and candidates and candidates[-1:] != ranked[-1:]:
        where, scores = _where(test, candidates[-1]), _scores_at([baseline, *others], candidates[-1])
        yield Bilingual(
            f"The scores {where.en} are {scores.en}.", f"{where.zh}，各系统的分数是：{scores.zh}。"
        )


def _ranking(comparison: Comparison, others: Sequence[Series], index: int, measure: Measure) -> Bilingual:
    by_verdict = defaultdict(list)
    for series in others:
        cell = series.cells(measure)[index]
        if cell and (verdict := _verdict(comparison, cell, measure)):
            value = percent(cell.score.value) if measure == "dropped" else f"{cell.score.value:.1f}"
            by_verdict[_LEVEL if _is_level(comparison, series) else verdict].append(
                f"{_quoted(series)} ({value})"
            )
    baseline, english, chinese = _quoted(_baseline(comparison)), [], []
    for verdict, names in by_verdict.items():
        english.append(
            f"{listing(names, 'and')} {'are' if names[1:] else 'is'} {verdict.en.format(baseline)}"
        )
        chinese.append("、".join(names) + verdict.zh.format(baseline))
    where = _where(comparison.test, index)
    if measure == "dropped":
        where = Bilingual(f"by the share dropped {where.en}", f"按{where.zh}丢句的比例")
    return Bilingual(
        f"{where.en[0].upper()}{where.en[1:]}, {'; '.join(english)}.", f"{where.zh}，{'；'.join(chinese)}。"
    )


def _verdict(comparison: Comparison, cell: Cell | None, measure: Measure) -> Bilingual | None:
    """Judge a difference from the baseline. There is no verdict without a p-value."""
    if not (cell and cell.gain) or cell.gain.p is None:
        return None
    may_be_the_seed = comparison.has_luck_of_seeds and abs(cell.gain.value) < _LUCK_OF_ONE_SEED
    if cell.gain.p >= 0.05 or may_be_the_seed:
        return _CLOSE
    better = -1 if measure == "dropped" else comparison.test.metric.better
    return _BETTER if better * cell.gain.value > 0 else _WORSE


def _is_level(comparison: Comparison, series: Series) -> bool:
    """Tell whether a system is close to the baseline everywhere, even where inputs are too few to be sure."""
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
        yield Bilingual(
            f"{name} wrote the same translations as {baseline}, so they are level.",
            f"{name} 的译文与 {baseline} 完全相同，所以两者持平。",
        )


def _beyond_training(comparison: Comparison) -> Bilingual | None:
    test = comparison.test
    last = max(index for index, bucket in enumerate(test.buckets) if bucket.rows)
    unseen = [series for series in comparison.series if (cell := series.cells()[last]) and cell.unseen]
    if not unseen:
        return None
    place, scores = place_of(test, test.buckets[last]), _scores_at(unseen, last, bool(comparison.baseline))
    return Bilingual(
        f"At {place.en}, longer than anything in training: {scores.en}.",
        f"在{place.zh}（比训练中的任何输入都长）时：{scores.zh}。",
    )


# What to measure the scores against, and how far to trust them


def _too_few(comparison: Comparison) -> Bilingual | None:
    test = comparison.test
    buckets = test.buckets
    if comparison.is_about_dropping:  # A share dropped rests only on the inputs of several sentences.
        buckets = [replace(each, rows=comparison.tested(each.rows) or each.rows) for each in buckets]
    thin = [bucket for bucket in buckets if 0 < len(bucket.rows) < FEWEST_INPUTS]
    if not thin or not (test.has_references or comparison.tests_dropping):
        return None
    places = [place_of(test, bucket, with_unit=bucket is thin[0]) for bucket in thin]
    counts = [counted(len(thin[0].rows), "input"), *(str(len(bucket.rows)) for bucket in thin[1:])]
    english = listing((f"{count} at {place.en}" for count, place in zip(counts, places, strict=True)), "and")
    chinese = "、".join(
        f"{place.zh}时 {len(bucket.rows)} 条" for bucket, place in zip(thin, places, strict=True)
    )
    return Bilingual(
        f"This rests on only {english}. An interval or a p-value needs {FEWEST_INPUTS}.",
        f"这些结果所依据的输入很少：{chinese}。给出区间或 p 值至少需要 {FEWEST_INPUTS} 条。",
    )


def _failures(comparison: Comparison) -> Iterator[Bilingual]:
    """Name what the test for dropped sentences cannot see, since it trusts the translations made alone."""
    test = comparison.test
    rows = [row for row in test.distinct_rows if test.inputs.sources[row]]
    for series in comparison.series:
        name, outputs = _subject(comparison, series), [series.first.outputs[row] for row in rows]
        if blank := outputs.count(""):
            yield Bilingual(
                f"{name.en} wrote nothing at all for {blank:,} of {counted(len(rows), 'input')}.",
                f"{len(rows):,} 条输入里有 {blank:,} 条，{name.zh}什么也没写。",
            )
        elif len(set(outputs)) == 1 and len({test.inputs.sources[row] for row in rows}) > 2:
            yield Bilingual(
                f"{name.en} wrote one and the same text for every input.",
                f"{name.zh}对每条输入写的都是同一段话。",
            )


def _yardstick(comparison: Comparison) -> Iterator[Bilingual]:
    test, metric = comparison.test, _metric(comparison.test)
    index = 0 if test.spans else -1
    scores = [(series, series.means("score")[index]) for series in comparison.series]
    is_scored = not test.is_toy and scores[0][1] is not None
    if is_scored:
        usual = None
        if test.metric.usual:
            low, high = test.metric.usual
            usual = Bilingual(
                f"Good systems usually score about {low} to {high} on real text, since a right translation "
                "can differ from the reference.",
                f"正确的译文也可以与参考译文不同，所以在真实文本上，"
                f"好的系统通常也只有 {low} 到 {high} 分左右。",
            )
        copy = f"{test.copy_score:.1f}"
        yield _together(
            Bilingual(
                f"Copying the source scores {copy} {metric.en}.", f"照抄原文的 {metric.zh} 为 {copy}。"
            ),
            usual,
        )
    for series, score in scores:
        name = _subject(comparison, series)
        if series.first.copies_source:
            yield Bilingual(
                f"{name.en} mostly copies its source, and does not translate it.",
                f"{name.zh}大多只是照抄原文，并没有翻译。",
            )
        elif is_scored and score is not None and test.metric.better * (score - test.copy_score) <= 0:
            yield Bilingual(f"{name.en} does no better than copying.", f"{name.zh}并不比照抄原文更好。")


def _cautions(comparison: Comparison) -> Iterator[Bilingual]:
    if comparison.has_luck_of_seeds:
        yield Bilingual(
            "Each run was trained once. Training again can move a score by several points, so close "
            "systems cannot be ranked without more seeds.",
            "每个模型只训练了一次。重新训练可能使分数变动几分，所以要给接近的系统排名，需要更多随机种子。",
        )
    if not (comparison.test.is_joined or comparison.test.is_toy):
        yield Bilingual(
            "In real data, long inputs differ from short ones in more than length, so length need not be the "
            "cause of any change.",
            "在真实数据里，长输入与短输入的差别不只是长度，所以分数的变化未必是长度造成的。",
        )


# Parts of sentences


def _baseline(comparison: Comparison) -> Series:
    return next(series for series in comparison.series if not series.baselines)


def _trained_cells(series: Series, measure: Measure) -> dict[int, Cell]:
    """Return the cells by their bucket's index. Those past the trained lengths depend too much on seeds."""
    return {index: cell for index, cell in enumerate(series.cells(measure)[:-1]) if cell and not cell.unseen}


def _differ_clearly(one: Estimate, other: Estimate) -> bool:
    """Tell whether both scores have intervals, and those do not overlap."""
    if not (one.interval and other.interval):
        return False
    return one.interval[0] > other.interval[1] or other.interval[0] > one.interval[1]


def _quoted(series: Series) -> str:
    return "`" + series.name.replace("`", "'") + "`"


def _subject(comparison: Comparison, series: Series) -> Bilingual:
    return Bilingual(_quoted(series), f"{_quoted(series)} ") if comparison.baseline else Bilingual("It", "它")


def _metric(test: TestSet) -> Bilingual:
    return Bilingual(test.metric.label, test.metric.chinese_label or test.metric.label)


def place_of(test: TestSet, bucket: Bucket, with_length: bool = False, with_unit: bool = True) -> Bilingual:
    """Name a bucket, as in "11-20 words" or "4 joined (about 50 words)"."""
    unit = UNITS[test.languages.source.unit]
    if not test.is_joined:
        english = f" {unit.en[:-1] if bucket.label == '1' else unit.en}"
        return Bilingual(bucket.label + english * with_unit, f" {bucket.label} {unit.zh}")
    size = Bilingual(bucket.label + " joined" * with_unit, f" {bucket.label} 句拼接")
    if bucket.max == 1:
        are_sentences = 2 * sum(len(test.sentences[row]) == 1 for row in bucket.rows) > len(bucket.rows)
        size = Bilingual("1 sentence", "单句") if are_sentences else Bilingual("1 line", "单行")
    elif not with_unit and test.buckets[0].max == 1 and not with_length:
        size = size._replace(en=f"{bucket.label} joined")
    if not with_length:
        return size
    length = test.median_length(bucket)
    return Bilingual(f"{size.en} (about {length:,} {unit.en})", f"{size.zh}（约 {length:,} {unit.zh}）")


def _where(test: TestSet, index: int) -> Bilingual:
    if index == -1:
        return Bilingual("on the whole test", "在全部测试句上")
    place = place_of(test, test.buckets[index])
    return Bilingual(f"at {place.en}", f"在{place.zh}时")


def _scores_at(systems: Iterable[Series], index: int, with_names: bool = True) -> Bilingual:
    scores = [f"{_quoted(each)} " * with_names + f"{each.means('score')[index]:.1f}" for each in systems]
    return Bilingual(listing(scores, "and"), "、".join(scores))


def _together(*sentences: Bilingual | None) -> Bilingual:
    said = [*filter(None, sentences)]
    return Bilingual(" ".join(each.en for each in said), "".join(each.zh for each in said))

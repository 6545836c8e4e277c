"""What a comparison found, in plain sentences. Each claims only what the intervals bear out.

Every number in them is a cell of the table of scores. A system's name stands between backticks, since
"better than none" would read as plain English.
"""

from collections import defaultdict
from collections.abc import Iterator

from mtattn.errors import listing
from mtattn.evaluation.results import ATTENTION, JOINED, Cell, Comparison, Series
from mtattn.render.words import Words, term

_LUCK_OF_ONE_SEED = 3  # points: about how far apart seeds lie, which one seed's interval cannot show
_FEWEST_SENTENCES = 10  # in a bucket that a claim rests on

_BETTER = Words("clearly better than", "明显优于 {}")
_WORSE = Words("clearly worse than", "明显差于 {}")
_LEVEL = Words("too close to tell from", "与 {} 难分高下")


def headline(comparison: Comparison) -> list[Words]:
    """How the baseline changes with length, and how the others compare with it on long inputs."""
    first = _baseline(comparison)
    change = _change_with_length(comparison, first) or _overall(comparison, first)
    return [change, *_against_baseline(comparison)]


def findings(comparison: Comparison) -> list[Words]:
    """The headline, the other systems' changes with length, and what a reader should be wary of."""
    others = [series for series in comparison.series if series is not _baseline(comparison)]
    changes = [change for series in others if (change := _change_with_length(comparison, series))]
    return [*headline(comparison), *changes, *_beyond_training(comparison), *_cautions(comparison)]


def explanation(comparison: Comparison) -> Words | None:
    """Why, if the comparison is its own control: the same model fails without attention and holds with it."""
    if comparison.baseline != "none" or list(comparison.differences) != [ATTENTION]:
        return None
    cells = list(_trained_cells(comparison, _baseline(comparison)).items())
    if len(cells) < 2:
        return None
    (_, short), (label, long) = cells[0], cells[-1]
    rivals = [_trained_cells(comparison, series).get(label) for series in comparison.series]
    falls = comparison.test_set.metric.better * (short.score.value - long.score.value) > _LUCK_OF_ONE_SEED
    if not (falls and any(cell and cell.gain and _verdict(comparison, cell) == _BETTER for cell in rivals)):
        return None
    return Words(
        "Why? The models differ in one thing only. `none` must squeeze the whole source into one summary, "
        "which "
        "is no larger for a long sentence than for a short one. The others look back at the source before "
        "each word.",
        "为什么？这些模型只有一处不同。`none` 必须把整句原文压成一个摘要，句子再长，摘要也不会变大；"
        "其他模型在写每个词之前都会回头看原文。",
    )


def _baseline(comparison: Comparison) -> Series:
    named = (series for series in comparison.series if series.name == comparison.baseline)
    return next(named, comparison.series[0])


def _trained_cells(comparison: Comparison, series: Series) -> dict[str, Cell]:
    """By the bucket's label, shortest first. Past the trained lengths, a score depends most on the seed."""
    return {
        bucket.label: cell
        for bucket, cell in zip(comparison.test_set.buckets, series.by_length, strict=True)
        if cell and not cell.unseen and len(bucket.rows) >= _FEWEST_SENTENCES
    }


def _overall(comparison: Comparison, series: Series) -> Words:
    metric = term(comparison.test_set.metric.label)
    if series.overall is None:
        return Words(
            f"The references are too short for {metric.en}.", f"参考译文太短，无法计算 {metric.zh}。"
        )
    name, score = f"`{series.name}`", f"{series.overall.score.value:.1f}"
    return Words(
        f"On the whole test, {name} scores {score} {metric.en}.",
        f"在全部测试句上，{name} 的 {metric.zh} 为 {score}。",
    )


def _change_with_length(comparison: Comparison, series: Series) -> Words | None:
    cells = _trained_cells(comparison, series)
    if len(cells) < 2:
        return None
    short, *_, long = cells
    first, last = cells[short].score, cells[long].score
    name, start, end = f"`{series.name}`", f"{first.value:.1f}", f"{last.value:.1f}"
    metric, unit = term(comparison.test_set.metric.label), term(comparison.test_set.unit)
    if first.low <= last.high and last.low <= first.high:
        return Words(
            f"{name} scores {start} {metric.en} at {short} {unit.en} and {end} at {long}: no clear change.",
            f"{name} 的 {metric.zh} 在 {short} {unit.zh}时为 {start}，{long} {unit.zh}时为 {end}，"
            "没有明显变化。",
        )
    verb = Words("falls", "降") if last.value < first.value else Words("rises", "升")
    return Words(
        f"{name} {verb.en} from {start} {metric.en} at {short} {unit.en} to {end} at {long}.",
        f"{name} 的 {metric.zh} 从 {short} {unit.zh}时的 {start} {verb.zh}到 {long} {unit.zh}时的 {end}。",
    )


def _against_baseline(comparison: Comparison) -> Iterator[Words]:
    """On the longest inputs that all were trained on or, if there are too few of those, on all."""
    trained = [_trained_cells(comparison, series) for series in comparison.series]
    shared = [label for label in trained[0] if all(label in cells for cells in trained)]
    where, unit = Words("On the whole test", "在全部测试句上"), term(comparison.test_set.unit)
    if shared:
        where = Words(f"At {shared[-1]} {unit.en}", f"在 {shared[-1]} {unit.zh}时")
    by_verdict = defaultdict(list)
    for series, cells in zip(comparison.series, trained, strict=True):
        cell = cells[shared[-1]] if shared else series.overall
        if cell and cell.gain:
            by_verdict[_verdict(comparison, cell)].append(f"`{series.name}` ({cell.score.value:.1f})")
    if by_verdict:
        baseline, english, chinese = f"`{comparison.baseline}`", [], []
        for verdict, names in by_verdict.items():
            english.append(
                f"{listing(names, 'and')} {'are' if len(names) > 1 else 'is'} {verdict.en} {baseline}"
            )
            chinese.append("、".join(names) + verdict.zh.format(baseline))
        yield Words(f"{where.en}, {'; '.join(english)}.", f"{where.zh}，{'；'.join(chinese)}。")


def _verdict(comparison: Comparison, cell: Cell) -> Words:
    assert cell.gain is not None and cell.gain.p is not None
    may_be_the_seed = len(comparison.seeds) == 1 and abs(cell.gain.value) < _LUCK_OF_ONE_SEED
    if cell.gain.p >= 0.05 or may_be_the_seed:
        return _LEVEL
    return _BETTER if comparison.test_set.metric.better * cell.gain.value > 0 else _WORSE


def _beyond_training(comparison: Comparison) -> Iterator[Words]:
    last, unit = comparison.test_set.buckets[-1], term(comparison.test_set.unit)
    cells = {series.name: series.by_length[-1] for series in comparison.series}
    if results := [
        f"`{name}` {cell.score.value:.1f}" for name, cell in cells.items() if cell and cell.unseen
    ]:
        yield Words(
            f"At {last.label} {unit.en}, longer than anything in training: {listing(results, 'and')}.",
            f"在 {last.label} {unit.zh}（比训练中的任何输入都长）时：{'、'.join(results)}。",
        )


def _cautions(comparison: Comparison) -> Iterator[Words]:
    first = comparison.systems[0]
    if comparison.baseline and first.log and len(comparison.seeds) == 1:
        yield Words(
            "Each system was trained once. Training again can move a score by several points, so close "
            "systems cannot be ranked without more seeds.",
            "每个系统只训练了一次。重新训练可能使分数变动几分，所以要给接近的系统排名，需要更多随机种子。",
        )
    if first.scores.unit != JOINED and not first.settings.get("data.toy"):
        yield Words(
            "In real data, long inputs differ from short ones in more than length, so length need not be the "
            "cause of any change.",
            "在真实数据里，长输入与短输入的差别不只是长度，所以分数的变化未必是长度造成的。",
        )

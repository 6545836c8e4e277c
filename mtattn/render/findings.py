"""What a comparison found, in plain sentences. Each claims only what the intervals bear out."""

from collections.abc import Iterator

from mtattn.errors import listing
from mtattn.metrics.bootstrap import estimate
from mtattn.metrics.comparison import Comparison, Series
from mtattn.metrics.scores import JOINED
from mtattn.render.words import Words, term

_LUCK_OF_ONE_SEED = (
    3  # points: about how far apart the toy models' seeds lie, which one seed's interval omits
)


def findings(comparison: Comparison) -> list[Words]:
    return [*_ranking(comparison), *_length(comparison), *_beyond_training(comparison)]


def _ranking(comparison: Comparison) -> Iterator[Words]:
    """On the lengths that all were trained on. Past those, a score depends most on the seed."""
    scores, everyone = comparison.test_set, comparison.systems
    seen = [row for b in scores.buckets if not any(s.scores.is_unseen(b) for s in everyone) for row in b.rows]
    rows, (en, zh) = sorted(seen) or [*range(scores.sentences)], term(scores.metric.label)
    where = Words("On the whole test", "在全部测试句上")
    if len(rows) < scores.sentences:
        where = Words("On lengths met in training", "在训练中见过的长度上")
    tallies = {
        _named(name): [each.scores.tally[rows] for each in own] for name, own in comparison.by_name.items()
    }
    means = {name: mean for name, own in tallies.items() if (mean := estimate(own))}
    if not means:
        yield Words(f"The references are too short for {en}.", f"参考译文太短，无法计算 {zh}。")
        return
    best, *others = sorted(means, key=lambda name: -scores.metric.better * means[name].value)
    score, low, high = (f"{each:.1f}" for each in (means[best].value, means[best].low, means[best].high))
    if not others:
        yield Words(
            f"{where.en}, {best} scores {score} {en}. The range that luck allows (95%) is {low} to {high}.",
            f"{where.zh}，{best} 的 {zh} 为 {score}，偶然因素容许的范围（95%）是 {low} 到 {high}。",
        )
        return
    behind: list[str] = []
    level: list[str] = []
    for name in others:
        gap = estimate(tallies[best], tallies[name])
        assert gap is not None and gap.p is not None
        is_clear = gap.p < 0.05 and (len(comparison.seeds) > 1 or abs(gap.value) >= _LUCK_OF_ONE_SEED)
        (behind if is_clear else level).append(f"{name} ({means[name].value:.1f})")
    if behind:
        yield Words(
            f"{where.en}, {best} scores {score} {en}, clearly better than {listing(behind, 'and')}.",
            f"{where.zh}，{best} 的 {zh} 为 {score}，明显优于 {'、'.join(behind)}。",
        )
    if level:
        yield Words(
            f"This test cannot tell {best} ({score} {en}) from {listing(level)}: the gap may be luck.",
            f"这次测试分不出 {best}（{zh} {score}）与 {'、'.join(level)} 的高下：差距可能出于偶然。",
        )
    if len(comparison.seeds) == 1:
        yield Words(
            "Each system was trained once. Training again can move a score by several points, so close "
            "systems cannot be ranked without more seeds.",
            "每个系统只训练了一次。重新训练可能使分数变动几分，所以要给接近的系统排名，需要更多随机种子。",
        )


def _length(comparison: Comparison) -> Iterator[Words]:
    changes = [each for series in comparison.series if (each := _change(comparison, series))]
    yield from changes
    if changes and comparison.test_set.unit != JOINED and not comparison.systems[0].settings.get("data.toy"):
        yield Words(
            "In real data, long inputs differ from short ones in more than length, so length need not be the "
            "cause of any change.",
            "在真实数据里，长输入与短输入的差别不只是长度，所以分数的变化未必是长度造成的。",
        )


def _change(comparison: Comparison, series: Series) -> Words | None:
    """From the shortest inputs to the longest of a length that the system was trained on."""
    scores = comparison.test_set
    cells = zip(scores.buckets, series.by_length, strict=True)
    seen = [
        (bucket.label, cell.score) for bucket, cell in cells if cell and not cell.unseen and bucket.rows[9:]
    ]
    if len(seen) < 2:
        return None
    (short, first), (long, last), unit = seen[0], seen[-1], term(scores.unit)
    en = f"{first.value:.1f} at {short} {unit.en}, and {last.value:.1f} at {long}"
    zh = f"{short} {unit.zh}时为 {first.value:.1f}，{long} {unit.zh}时为 {last.value:.1f}"
    name = _named(series.name)
    if first.low <= last.high and last.low <= first.high:
        return Words(
            f"{name} scores {en}. The intervals overlap, so a change with length is not proven.",
            f"{name} 在 {zh}。两个区间有重叠，不能断定分数随长度变化。",
        )
    change = scores.metric.better * (round(last.value, 1) - round(first.value, 1))
    verb = Words("loses", "变差") if change < 0 else Words("gains", "变好")
    return Words(
        f"{name} {verb.en} {abs(change):.1f} points as inputs grow: {en}.",
        f"{name} 随输入变长而{verb.zh}了 {abs(change):.1f} 分：{zh}。",
    )


def _beyond_training(comparison: Comparison) -> Iterator[Words]:
    scores = comparison.test_set
    last, unit = scores.buckets[-1], term(scores.unit)
    cells = [(_named(each.name), each.by_length[-1]) for each in comparison.series]
    if results := [f"{name} {cell.score.value:.1f}" for name, cell in cells if cell and cell.unseen]:
        yield Words(
            f"At {last.label} {unit.en}, longer than anything in training: {listing(results, 'and')}.",
            f"在 {last.label} {unit.zh}（比训练中的任何输入都长）时：{'、'.join(results)}。",
        )


def _named(name: str) -> str:
    """A grid's names have commas of their own."""
    return f"“{name}”" if "," in name else name

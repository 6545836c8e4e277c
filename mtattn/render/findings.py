"""What a comparison found, in plain sentences. Each claims only what the intervals bear out."""

from collections.abc import Iterator

from mtattn.errors import listing
from mtattn.metrics.bootstrap import estimate
from mtattn.metrics.comparison import Comparison, Series
from mtattn.metrics.scores import JOINED
from mtattn.render.words import Words, term


def findings(comparison: Comparison) -> list[Words]:
    return [*_ranking(comparison), *_length(comparison), *_beyond_training(comparison)]


def _ranking(comparison: Comparison) -> Iterator[Words]:
    metric = comparison.test_set.metric
    en, zh = term(metric.label)
    overall = {each.name: each.overall.score for each in comparison.series if each.overall}
    if not overall:
        yield Words(f"The references are too short for {en}.", f"参考译文太短，无法计算 {zh}。")
        return
    best, *others = sorted(overall, key=lambda name: -metric.better * overall[name].value)
    score = f"{overall[best].value:.1f}"
    if not others:
        low, high = f"{overall[best].low:.1f}", f"{overall[best].high:.1f}"
        yield Words(
            f"{best} scores {score} {en}. Its 95% interval, the range that luck allows, is {low} to {high}.",
            f"{best} 的 {zh} 为 {score}，95% 区间（偶然因素容许的范围）是 {low} 到 {high}。",
        )
        return
    tallies = {name: [each.scores.tally for each in own] for name, own in comparison.by_name.items()}
    gaps = {name: estimate(tallies[best], tallies[name]) for name in others}
    clear = [name for name, gap in gaps.items() if gap and gap.p is not None and gap.p < 0.05]
    behind, level = (
        [f"{name} ({overall[name].value:.1f})" for name in others if (name in clear) == wanted]
        for wanted in (True, False)
    )
    if behind:
        yield Words(
            f"Over the whole test, {best} has the best {en} ({score}), ahead of {listing(behind, 'and')}.",
            f"在全部测试句上，{best} 的 {zh} 最好（{score}），优于 {'、'.join(behind)}。",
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
    if first.low <= last.high and last.low <= first.high:
        return Words(
            f"{series.name} shows no clear change with length: {en}.",
            f"{series.name} 随长度没有明显变化：{zh}。",
        )
    change = scores.metric.better * (last.value - first.value)
    verb = Words("loses", "变差") if change < 0 else Words("gains", "变好")
    return Words(
        f"{series.name} {verb.en} {abs(change):.1f} points as inputs grow: {en}.",
        f"{series.name} 随输入变长而{verb.zh}了 {abs(change):.1f} 分：{zh}。",
    )


def _beyond_training(comparison: Comparison) -> Iterator[Words]:
    scores = comparison.test_set
    last, unit = scores.buckets[-1], term(scores.unit)
    cells = [(each.name, each.by_length[-1]) for each in comparison.series]
    if results := [f"{name} {cell.score.value:.1f}" for name, cell in cells if cell and cell.unseen]:
        yield Words(
            f"At {last.label} {unit.en}, longer than anything in training: {listing(results, 'and')}.",
            f"在 {last.label} {unit.zh}（比训练中的任何输入都长）时：{'、'.join(results)}。",
        )

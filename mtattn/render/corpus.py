"""A corpus's statistics, as tables for the terminal."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mtattn.corpus.statistics import CorpusStatistics
from mtattn.errors import counted
from mtattn.evaluation.test_set import fill_buckets, suitable_edges
from mtattn.render.tables import bar, plain_table
from mtattn.text.pairs import Ledger

_MOST_SUSPECTS = 5


def corpus_tables(stats: CorpusStatistics) -> Group:
    overlap = [f"  {a} and {b}: {count:,}" for (a, b), count in stats.overlap.items()]
    sections: list[list[RenderableType]] = [
        *(_ledger(part, ledger) for part, ledgers in stats.ledgers.items() for ledger in ledgers),
        [_counts(stats)],
        [_histogram(stats)],
        [_coverage(stats)],
        [*map(Text, ["Sources in two parts (training leaves its copies out)", *overlap])],
        _suspects(stats),
    ]
    return Group(*[part for section in sections for part in ("", *section)][1:])


def _ledger(part: str, ledger: Ledger) -> list[RenderableType]:
    counts = {"units found": len(ledger.units), "pairs kept": len(ledger.kept)}
    counts |= {f"skipped: {reason}": count for reason, count in ledger.skipped.items()}
    return [Text(f"{part}: {ledger.name}"), *(Text(f"{count:>10,} {what}") for what, count in counts.items())]


def _counts(stats: CorpusStatistics) -> Table:
    table = plain_table(
        "part", "pairs", f"source {stats.units[0]}", "longest", f"target {stats.units[1]}", "longest"
    )
    for part, sources in stats.lengths.items():
        targets = stats.target_lengths[part]
        table.add_row(
            part, *(f"{n:,}" for n in (len(sources), sum(sources), max(sources), sum(targets), max(targets)))
        )
    return table


def _histogram(stats: CorpusStatistics) -> Table:
    table = plain_table(f"source {stats.units[0]}", *stats.lengths)
    table.add_column("share of train")
    every = [length for lengths in stats.lengths.values() for length in lengths]
    for bucket in fill_buckets(every, suitable_edges(every)):
        counts = [sum(bucket.min <= n <= bucket.max for n in lengths) for lengths in stats.lengths.values()]
        table.add_row(bucket.label, *(f"{n:,}" for n in counts), bar(counts[0] / len(stats.lengths["train"])))
    return table


def _coverage(stats: CorpusStatistics) -> Table:
    table = plain_table("dev and test", "vocabulary", "tokens", "seen in training", "unknown tokens")
    for (side, coverage), unit in zip(stats.coverage.items(), stats.units, strict=True):
        tokens, seen = f"{coverage.tokens_per_unit:.2f} a {unit[:-1]}", f"{coverage.seen_units:.1%} of {unit}"
        table.add_row(side, f"{coverage.vocabulary:,}", tokens, seen, f"{coverage.unknown_tokens:.2%}")
    return table


def _suspects(stats: CorpusStatistics) -> list[RenderableType]:
    title = f"Perhaps misaligned, by their lengths: {counted(len(stats.suspects), 'training pair')}"
    if not stats.suspects:
        return [Text(title)]
    table = plain_table()
    for name in ("source", "target"):
        table.add_column(name, max_width=38, no_wrap=True, overflow="ellipsis")
    for pair in stats.suspects[:_MOST_SUSPECTS]:
        table.add_row(*map(Text, pair))
    return [Text(f"{title}. The worst:"), table]

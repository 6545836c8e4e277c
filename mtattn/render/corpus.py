"""A corpus's statistics, as tables for the terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mtattn.corpus.statistics import CorpusStatistics
from mtattn.corpus.summary import grouped
from mtattn.errors import counted, printable
from mtattn.evaluation.test_set import fill_buckets, suitable_edges
from mtattn.render.tables import bar, plain_table
from mtattn.text.pairs import Ledger

_MOST_SUSPECTS = 5


def corpus_tables(stats: CorpusStatistics, details: bool) -> Group:
    """Make the tables of `data stats`. With `details`, every file is listed, however many there are."""
    overlap = [f"  {a} and {b}: {count:,}" for (a, b), count in stats.overlap.items()]
    sections: list[list[RenderableType]] = [
        *(
            _files(f"{part}: {name}", group, details)
            for part, ledgers in stats.ledgers.items()
            for name, group in ({one.name: [one] for one in ledgers} if details else grouped(ledgers)).items()
        ),
        [_counts(stats)],
        [_histogram(stats)],
        [_coverage(stats)],
        [*map(Text, ["Sources in two parts (training leaves its copies out)", *overlap])],
        _suspects(stats),
    ]
    return Group(*[part for section in sections for part in ("", *section)][1:])


def _files(title: str, ledgers: Sequence[Ledger], details: bool) -> list[RenderableType]:
    found, skipped = (
        sum(len(one.units) for one in ledgers),
        sum((one.skipped for one in ledgers), Counter[str]()),
    )
    counts = {"units found": found, "pairs kept": found - skipped.total()}
    counts |= {f"skipped: {reason}": count for reason, count in skipped.items()}
    lines = [title, *(f"{count:>10,} {what}" for what, count in counts.items())]
    if len(ledgers) > 1:
        lines.append("Add --details to list every file.")
    elif details:
        (ledger,) = ledgers
        lines += [f"  {note.text.removeprefix(f'{ledger.name}: ')}" for note in ledger.notes]
        lines += ["  the columns look swapped"] if ledger.is_swapped and ledger.table else []
    return [Text(printable(line)) for line in lines]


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

"""Scores by source length, as tables for the terminal."""

from collections.abc import Sequence
from dataclasses import astuple

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from mtattn.evaluation.bootstrap import Estimate
from mtattn.evaluation.buckets import Bucket
from mtattn.evaluation.results import JOINED, Comparison, Scores
from mtattn.inspection.diagnostics import PARTS
from mtattn.render.sheet import comparison_sheet, joined_rows

_BAR_WIDTH = 25


def scores_table(scores: Scores) -> Group:
    extras = [_details_table(scores)] if scores.details else []
    if scores.diagnostics:
        extras.append(_positions_table(scores))
    if scores.diagonal_error is not None:
        extras.append(_alignment_table(scores))
    table = _joined_table(scores) if scores.joined else _bars_table(scores)
    return Group(table, *(part for extra in extras for part in ("", extra)), *_footnotes(scores))


def _joined_table(scores: Scores) -> Table:
    header, rows = joined_rows(scores)
    table = plain_table(*header)
    for row in rows:
        table.add_row(*row)
    return table


def _bars_table(scores: Scores) -> Table:
    table = _table(scores, scores.metric.label, "95% interval")
    table.add_column("0" + "100".rjust(_BAR_WIDTH - 1), no_wrap=True)

    def add(label: str, sentences: int, score: Estimate | None) -> None:
        if score is None:
            table.add_row(label, f"{sentences:,}", "-", "", _why_unscored(sentences))
        else:
            interval = f"{score.low:5.1f} - {score.high:5.1f}"
            table.add_row(label, f"{sentences:,}", f"{score.value:.1f}", interval, bar(score.value / 100))

    for bucket, score in zip(scores.buckets, scores.by_length, strict=True):
        add(_label(scores, bucket), len(bucket.rows), score)
    table.add_section()
    add("all ", scores.sentences, scores.overall)
    return table


def _details_table(scores: Scores) -> Table:
    columns = {
        "chrF": ".1f",
        "length ratio": ".2f",
        "unknown tokens": ".2%",
        "cut off": ",",
        "of training": ".1%",
    }
    return _by_bucket(scores, columns, [*map(astuple, scores.details or [])])


def _positions_table(scores: Scores) -> Table:
    columns = {str(part): ".0%" for part in range(1, PARTS + 1)}
    table = _by_bucket(scores, columns, [each.accuracy_by_position for each in scores.diagnostics or []])
    blind = (scores.diagnostics or [])[-1].blind_accuracy_by_position
    table.add_row("blind ", *("-" if share is None else f"{share:.0%}" for share in blind))
    table.caption, table.caption_justify = "blind: a model that cannot see the source, on all", "left"
    table.title, table.title_justify = "Next token right, in each tenth of the reference", "left"
    return table


def _alignment_table(scores: Scores) -> Table:
    rows = [(each.alignment_error, each.diagonal_error) for each in scores.diagnostics or []]
    return _by_bucket(scores, {"alignment error": ".1%", "of a diagonal": ".1%"}, rows)


def _by_bucket(scores: Scores, columns: dict[str, str], rows: Sequence[Sequence[float | None]]) -> Table:
    """A row for each bucket and one for all, in each column's format."""
    table = plain_table(f"{scores.unit} ", *columns)
    labels = [*(_label(scores, bucket) for bucket in scores.buckets), "all "]
    for label, row in zip(labels, rows, strict=True):
        if label == labels[-1]:
            table.add_section()
        values = zip(row, columns.values(), strict=True)
        table.add_row(label, *("-" if value is None else format(value, style) for value, style in values))
    return table


def comparison_table(comparison: Comparison, details: bool = True) -> Group:
    sheet = comparison_sheet(comparison, details)
    table = plain_table(f"{sheet.header[0]} ", *sheet.header[1:])
    for title, rows in sheet.sections.items():
        if title:
            table.add_row(Text(f"{title} "), style="bold")
        for label, *cells in rows:
            table.add_row(*map(Text, [label if label.endswith("*") else f"{label} ", *cells]))
        table.add_section()
    return Group(table, *map(Text, sheet.notes))


def _table(scores: Scores, *columns: str) -> Table:
    return plain_table(f"{scores.unit} ", "inputs" if scores.unit == JOINED else "sentences", *columns)


def plain_table(*titles: str) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title in titles:
        table.add_column(Text(title), justify="right", no_wrap=True)
    return table


def _label(scores: Scores, bucket: Bucket) -> str:
    return bucket.label + ("*" if scores.is_unseen(bucket) else " ")


def _footnotes(scores: Scores) -> list[Text]:
    notes = [Text(f"Signature: {scores.signature}")] if scores.has_references else []
    if scores.joined:
        standard = "the reference" if scores.has_references else "the translations made alone"
        notes[:0] = [
            Text(f"length ratio: the output's length over that of {standard}"),
            Text("dropped: sentences whose own translation is not in the output. mtattn report marks them"),
        ]
    if scores.metric.better < 0:
        notes.insert(0, Text(f"{scores.metric.label} is a rate of errors, in percent: lower is better."))
    if any(map(scores.is_unseen, scores.buckets)):
        notes.insert(0, Text(f"* longer than anything in training ({scores.longest_trained} {scores.unit})"))
    return notes


def _why_unscored(sentences: int) -> str:
    return "too short for 4-grams" if sentences else "no sentences"


def bar(share: float) -> str:
    whole, half = divmod(round(2 * _BAR_WIDTH * min(share, 1)), 2)
    return "█" * whole + "▌" * half

"""Turn results into tables. A `Sheet` is a table of plain text, for the terminal, the report or a file."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import compress

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mtattn.errors import listing, shortened
from mtattn.evaluation.bootstrap import Estimate
from mtattn.evaluation.results import (
    ATTENTION,
    HYPOTHESES,
    SYSTEMS,
    WEIGHTS,
    Cell,
    Comparison,
    Measure,
    Series,
    System,
)
from mtattn.inspection.diagnostics import PARTS
from mtattn.render.findings import findings, percent
from mtattn.text.bilingual import message

Rows = list[list[str]]

_BAR_WIDTH = 25
_WIDEST_NAME = 28  # A longer name is wrapped in a table's header.
_VARIED = {
    HYPOTHESES: "Each system is a file of translations.",
    WEIGHTS: "Each system is the same model, with its attention weights replaced in one way.",
    SYSTEMS: "Each system is compared with the first.",
}


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    sections: dict[str, Rows]  # by title
    notes: list[str]


def sheet_of(comparison: Comparison, details: bool = True) -> Sheet:
    """Return a table with a row for each length and a column for each system, or for each measure of one."""
    test, label = comparison.test, message(comparison.test.metric.label)
    if len(comparison.systems) == 1 and (test.is_joined or not test.has_references):
        header, rows = measure_columns(comparison, comparison.series[0])
        return Sheet(header, {"": rows}, [*_notes_on_columns(comparison)])
    sections: dict[str, Rows] = {label: score_rows(comparison)} if test.has_references else {}
    if comparison.is_about_dropping or not test.has_references:
        sections[message("dropped")] = score_rows(comparison, "dropped")
    if len(comparison.seeds) > 1 and test.has_references:
        sections[message("each seed")] = seed_rows(comparison)
    if not details:
        return Sheet(score_header(comparison), sections, [*_notes(comparison)])
    if comparison.is_about_dropping and test.has_references and not comparison.split:
        sections[message("{} if split", label)] = _rows(
            comparison, lambda series: map(_number, series.if_split.means("score"))
        )
    if comparison.baseline and test.has_references:
        sections[message("over {}", comparison.baseline)] = gain_rows(comparison, "score", _difference)
        sections[message("p-value")] = gain_rows(comparison, "score", _p_value)
    if comparison.baseline and comparison.is_about_dropping:
        sections[message("dropped, difference")] = gain_rows(comparison, "dropped")
    if facts := fact_rows(comparison):
        sections[""] = facts
    return Sheet(score_header(comparison), sections, [*_notes(comparison), *_notes_on_details(comparison)])


def score_header(comparison: Comparison) -> list[str]:
    return [*_label_header(comparison), *(series.name for series in comparison.series)]


def score_rows(comparison: Comparison, measure: Measure = "score") -> Rows:
    """Return each system's scores. The * for an unseen length is on the row's label if it holds for all."""
    marked = [*map(comparison.is_unseen, comparison.test.buckets), False]

    def texts(series: Series) -> Iterator[str]:
        for cell, is_marked in zip(series.cells(measure), marked, strict=True):
            yield _with_margin(cell, measure) + "*" * bool(cell and cell.unseen and not is_marked)

    rows = _rows(comparison, texts)
    for row, group in zip(rows, comparison.test.groups if measure == "dropped" else [], strict=False):
        row[1] = f"{sum(len(comparison.test.sentences[each]) > 1 for each in group):,}"  # the tested inputs
    return rows


def seed_rows(comparison: Comparison) -> Rows:
    def texts(series: Series) -> Iterator[str]:
        return (" / ".join(map(_number, cell.seeds)) if cell else "-" for cell in series.cells())

    return _rows(comparison, texts)


def gain_rows(
    comparison: Comparison, measure: Measure = "score", text: Callable[[Estimate], str] | None = None
) -> Rows:
    """Return each system's difference from the baseline, by default in the form "+2.1 ±0.8 (p 0.03)"."""

    def with_p_value(gain: Estimate) -> str:
        return _difference(gain) + ("" if gain.p is None else f" (p {_p_value(gain)})")

    def texts(series: Series) -> Iterator[str]:
        for cell in series.cells(measure):
            yield (text or with_p_value)(cell.gain) if cell and cell.gain else "-" * bool(series.baselines)

    return _rows(comparison, texts)


def measure_columns(comparison: Comparison, series: Series) -> tuple[list[str], Rows]:
    """Return the header and the rows of one system's table, which has a column for each measure."""
    test, label = comparison.test, message(comparison.test.metric.label)
    columns: dict[str, Iterable[str]] = {}
    if test.has_references:
        columns[label] = map(_number, series.means("score"))
        columns[message("95% interval")] = map(_interval, series.cells())
    if comparison.is_about_dropping or not test.has_references:
        columns[message("length ratio")] = (_number(ratio, ".2f", "") for ratio in series.first.length_ratios)
        columns[message("dropped")] = (_with_margin(cell, "dropped") for cell in series.cells("dropped"))
    if comparison.is_about_dropping and any(series.means("partly_lost")):
        columns[message("partly lost")] = (
            _with_margin(cell, "dropped") for cell in series.cells("partly_lost")
        )
    if comparison.is_about_dropping and test.has_references and not comparison.split:
        columns[message("{} if split", label)] = map(_number, series.if_split.means("score"))
    rows = [[*labels, *cells] for labels, *cells in zip(_labels(comparison), *columns.values(), strict=False)]
    return without_empty_columns([*_label_header(comparison), *columns], rows)


def fact_rows(comparison: Comparison) -> Rows:
    facts: dict[str, list[str]] = {"parameters": [], "training": [], "cut off": [], "AER": []}
    for series in comparison.series:
        capped = [system.capped for system in series.seeds]
        facts["parameters"].append(_number(series.first.parameters, ",", missing=""))
        facts["training"].append(f"{series.seconds:,.0f} s" if series.seconds else "")
        facts["cut off"].append(" / ".join(f"{count:,}" for count in capped) if any(capped) else "")
        facts["AER"].append(_number(series.alignment_error, ".1%", missing=""))
    if list(comparison.differences) != [ATTENTION]:
        facts |= {key: list(map(setting_text, values)) for key, values in comparison.differences.items()}
    gap = [""] * (len(_label_header(comparison)) - 1)
    return [
        [message(name), *gap, *(cell or "-" for cell in cells)] for name, cells in facts.items() if any(cells)
    ]


def without_empty_columns(header: list[str], rows: Rows) -> tuple[list[str], Rows]:
    used = [any(column) for column in zip(*rows, strict=True)]
    return [*compress(header, used)], [[*compress(row, used)] for row in rows]


def setting_text(value: object) -> str:
    """Write a setting's value as a user would type it after --set."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {each}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _label_header(comparison: Comparison) -> list[str]:
    test = comparison.test
    if test.is_joined:
        return [message(test.unit), message("inputs"), message(test.languages.source.unit)]
    return [message(test.unit), message("inputs") if comparison.is_about_dropping else message("sentences")]


def _labels(comparison: Comparison) -> Rows:
    """Return the first cells of each row. A joined test has no row "all", since it repeats its sentences."""
    test, rows = comparison.test, []
    for bucket in test.buckets:
        length = [f"{test.median_length(bucket):,}"] if test.is_joined else []
        rows.append([bucket.label + "*" * comparison.is_unseen(bucket), f"{len(bucket.rows):,}", *length])
    return rows if test.spans else [*rows, [message("all"), f"{len(test.inputs.sources):,}"]]


def _rows(comparison: Comparison, texts: Callable[[Series], Iterable[str]]) -> Rows:
    columns = zip(_labels(comparison), *map(texts, comparison.series), strict=False)
    return [[*labels, *cells] for labels, *cells in columns]


def _notes(comparison: Comparison) -> Iterator[str]:
    seeds, systems = len(comparison.seeds), comparison.systems
    if comparison.varied in _VARIED:
        yield _VARIED[comparison.varied]
    elif comparison.varied != ATTENTION and comparison.baseline:
        keys = listing([*comparison.differences] or [comparison.varied], "and")
        yield f"The systems differ only in {keys}."
    if seeds > 1:
        yield f"± is half the 95% interval, over {seeds} seeds and the sentences."
    elif comparison.has_luck_of_seeds and systems[0].training.log:
        yield "± is half the 95% interval. One seed cannot rank close systems: add --seeds 1,2,3."
    else:
        yield "± is half the 95% interval, over the sentences."
    if capped := sum(system.capped for system in systems):
        total = len(systems) * len(systems[0].outputs)
        yield f"Of all {total:,} translations, {capped:,} did not end, and had to be cut off."
    yield from _notes_on_cells(comparison)


def _notes_on_columns(comparison: Comparison) -> Iterator[str]:
    if comparison.is_about_dropping:
        standard = "the reference" if comparison.test.has_references else "the translations made alone"
        yield f"length ratio: the output's length over that of {standard}"
    yield from _notes_on_cells(comparison)
    yield from _notes_on_details(comparison)


def _notes_on_cells(comparison: Comparison) -> Iterator[str]:
    test = comparison.test
    if any(system.is_unseen(test.buckets[-1]) for system in comparison.systems):
        yield "* longer than anything in training"
    if test.has_references and None in comparison.series[0].means("score"):
        yield "- no sentences, or too short for 4-grams"
    if comparison.is_about_dropping:
        yield "dropped: sentences whose own translation is not in the output. mtattn report marks them."
        if any(None in series.means("dropped") for series in comparison.series):
            yield "- not tested for dropping, which needs several sentences and a system that translates"
    if test.metric.better < 0 and test.has_references:
        yield f"{test.metric.label} is a rate of errors, in percent: lower is better."


def _notes_on_details(comparison: Comparison) -> Iterator[str]:
    if comparison.baseline:
        yield "A p-value is the chance of so large a difference between equal systems."
        if (diagonal := comparison.systems[0].diagonal_error) is not None:
            yield f"AER: alignment error rate. A plain diagonal has {diagonal:.1%}."
    if comparison.test.has_references:
        yield f"Signature: {comparison.test.signature}"


def _number(value: float | None, style: str = ".1f", missing: str = "-") -> str:
    return missing if value is None else format(value, style)


def _with_margin(cell: Cell | None, measure: Measure) -> str:
    if cell is None:
        return "-"
    value, style = cell.score.value, ".0f" if measure == "dropped" else ".1f"
    text = percent(value) if measure == "dropped" else f"{value:.1f}"
    if not cell.score.interval:
        return text
    low, high = cell.score.interval
    # An interval over seeds may have been cut at 0 or 100. Its longer side then shows its true width.
    return f"{text} ±{max(high - value, value - low) if len(cell.seeds) > 1 else (high - low) / 2:{style}}"


def _difference(gain: Estimate) -> str:
    margin = f" ±{(gain.interval[1] - gain.interval[0]) / 2:.1f}" if gain.interval else ""
    return f"{gain.value:+z.1f}{margin}"


def _interval(cell: Cell | None) -> str:
    return "{:.1f} - {:.1f}".format(*cell.score.interval) if cell and cell.score.interval else ""


def _p_value(gain: Estimate) -> str:
    return "-" if gain.p is None else "<0.01" if gain.p < 0.01 else f"{gain.p:.2f}"


# For the terminal


def eval_text(comparison: Comparison, details: bool, language: str) -> Group:
    test, is_alone = comparison.test, len(comparison.systems) == 1
    if is_alone and test.has_references and not test.is_joined:
        parts: list[RenderableType] = [_bars_table(comparison), *map(Text, _notes_on_columns(comparison))]
    else:
        parts = [comparison_table(comparison)]
    for system in comparison.systems if details else []:
        parts += [] if is_alone else ["", Text(system.name, "bold")]
        parts += [part for table in _details_tables(system) for part in ("", table)]
    return Group(*parts, findings_text(comparison, language))


def findings_text(comparison: Comparison, language: str) -> Text:
    return Text("".join(f"\n{getattr(sentence, language)}" for sentence in findings(comparison)))


def comparison_table(comparison: Comparison, details: bool = True) -> Group:
    sheet = sheet_of(comparison, details)
    table = plain_table(f"{sheet.header[0]} ", *sheet.header[1:])
    for title, rows in sheet.sections.items():
        if title:
            table.add_row(Text(f"{shortened(title, _WIDEST_NAME)} "), style="bold")
        for row in rows:
            _add_row(table, *row)
        table.add_section()
    return Group(table, *map(Text, sheet.notes))


def _bars_table(comparison: Comparison) -> Table:
    (unit, *header), rows = measure_columns(comparison, comparison.series[0])
    table = plain_table(f"{unit} ", *header)
    table.add_column("0" + "100".rjust(_BAR_WIDTH - 1), no_wrap=True)
    for row, score in zip(rows, comparison.series[0].means("score"), strict=False):
        _add_row(table, *row, bar((score or 0) / 100))
    return table


def _details_tables(system: System) -> Iterator[RenderableType]:
    if system.details:
        titles = "chrF", "length ratio", "unknown tokens", "cut off", "of training"
        columns = dict(zip(titles, (".1f", ".2f", ".2%", ",", ".1%"), strict=True))
        yield _by_group(system, columns, [*map(astuple, system.details)])
    if system.diagnostics:
        tenths = {str(part): ".0%" for part in range(1, PARTS + 1)}
        table = _by_group(system, tenths, [each.accuracy_by_position for each in system.diagnostics])
        blind = system.diagnostics[-1].blind_accuracy_by_position
        table.add_row("blind ", *(_number(share, ".0%") for share in blind))
        table.caption, table.caption_justify = "blind: a model that cannot see the source, on all", "left"
        table.title, table.title_justify = "Next token right, in each tenth of the reference", "left"
        yield table
    if system.diagnostics and system.diagonal_error is not None:
        errors = [(each.alignment_error, each.diagonal_error) for each in system.diagnostics]
        yield _by_group(system, {"alignment error": ".1%", "of a diagonal": ".1%"}, errors)
    lost = [
        f"line {system.test.inputs.numbers[row]}, {sum(marks)} of {len(marks)} {fate}: "
        + shortened(" | ".join(compress(passage.sentences, marks)), 160)
        for row, passage in system.passages.items()
        for fate, marks in (("dropped", passage.dropped), ("partly lost", passage.partly_lost))
        if any(marks)
    ]
    if lost:
        yield Text("\n".join(lost))


def _by_group(system: System, columns: dict[str, str], rows: Sequence[Sequence[float | None]]) -> Table:
    """Return a table with a row for each group. `columns` gives each title with the format of its numbers."""
    table = plain_table(f"{system.test.unit} ", *columns)
    for (label, *_), row in zip(_labels(Comparison([system])), rows, strict=False):
        _add_row(table, label, *map(_number, row, columns.values()))
    return table


def plain_table(*titles: str) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title in titles:
        lines = textwrap.wrap(title, _WIDEST_NAME) if len(title) > _WIDEST_NAME else [title]
        table.add_column(Text("\n".join(lines)), justify="right", no_wrap=True)
    return table


def _add_row(table: Table, label: str, *cells: str) -> None:
    table.add_row(*map(Text, [label if label.endswith("*") else f"{label} ", *cells]))


def bar(share: float) -> str:
    whole, half = divmod(round(2 * _BAR_WIDTH * min(share, 1)), 2)
    return "█" * whole + "▌" * half

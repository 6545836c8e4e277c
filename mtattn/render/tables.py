"""Turn results into tables. A `Sheet` is a table of plain text, for the terminal, the report or a file."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import compress

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mtattn.errors import counted, shortened
from mtattn.evaluation.bootstrap import Estimate
from mtattn.evaluation.findings import findings, percent
from mtattn.evaluation.results import ATTENTION, Cell, Comparison, Measure, Series, System
from mtattn.inspection.diagnostics import PARTS
from mtattn.text.bilingual import message

Rows = list[list[str]]

_BAR_WIDTH = 25
_WIDEST_NAME = 28  # characters. A longer name is wrapped over several lines in a table's header.


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    sections: dict[str, Rows]  # by title
    notes: list[str]


def sheet_of(comparison: Comparison, details: bool = True) -> Sheet:
    """Return the results as a plain-text table, with rows for input lengths and a column for each system.

    With `details`, it adds the differences from the baseline system, their p-values, and facts such as model
    size and training time. A single system may get a column for each measure instead.
    """
    test, label = comparison.test, message(comparison.test.metric.label)
    if len(comparison.systems) == 1 and (test.is_joined or not test.has_references):
        header, rows = measure_columns(comparison, comparison.series[0])
        return Sheet(header, {"": rows}, [*_notes_on_columns(comparison), *_signature(comparison)])
    sections: dict[str, Rows] = {label: score_rows(comparison)} if test.has_references else {}
    if comparison.is_about_dropping or not test.has_references:
        sections[message("dropped")] = score_rows(comparison, "dropped")
    if not details:
        return Sheet(score_header(comparison), sections, [*_notes(comparison)])
    if comparison.is_about_dropping and test.has_references and not comparison.split:
        sections[message("{} if split", label)] = _rows(
            comparison, lambda series: map(_number, series.means("score_if_split"))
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
    """Return a table row for each length bucket, with each system's score as text.

    An asterisk (*) means "longer than any training input". It is put on the row's label if that is true for
    all the systems, and otherwise on the scores of the systems for which it is true.
    """
    marked = [*map(comparison.is_unseen, comparison.test.buckets), False]

    def texts(series: Series) -> Iterator[str]:
        for cell, is_marked in zip(series.cells(measure), marked, strict=True):
            yield _with_margin(cell, measure) + "*" * bool(cell and cell.unseen and not is_marked)

    rows = _rows(comparison, texts)
    for row, group in zip(rows, comparison.test.groups if measure == "dropped" else [], strict=False):
        row[1] = f"{len(comparison.tested(group)):,}"  # Only these inputs were tested.
    return rows


def gain_rows(
    comparison: Comparison, measure: Measure = "score", text: Callable[[Estimate], str] | None = None
) -> Rows:
    """Return a table row for each length bucket, with each system's score minus the baseline system's score.

    `text` formats one difference. The default format includes the p-value, as in "+2.1 ±0.8 (p 0.03)".
    """

    def with_p_value(gain: Estimate) -> str:
        return _difference(gain) + ("" if gain.p is None else f" (p {_p_value(gain)})")

    def texts(series: Series) -> Iterator[str]:
        for cell in series.cells(measure):
            yield (text or with_p_value)(cell.gain) if cell and cell.gain else "-" * bool(series.baselines)

    return _rows(comparison, texts)


def measure_columns(comparison: Comparison, series: Series) -> tuple[list[str], Rows]:
    """Return the header and rows of one system's table: a row per length bucket, and a column per measure."""
    label, scores = message(comparison.test.metric.label), series.cells()
    if_split = [None] * len(scores) if comparison.split else series.means("score_if_split")
    columns = {
        label: [_number(cell.score.value if cell else None, missing="") for cell in scores],
        message("95% interval"): [" ".join(_interval(cell).split()) for cell in scores],
        message("length ratio"): [_number(ratio, ".2f", missing="") for ratio in series.first.length_ratios],
        message("dropped"): [_with_margin(cell, "dropped") for cell in series.cells("dropped")],
        message("{} if split", label): [_number(score, missing="") for score in if_split],
    }
    rows = [[*labels, *cells] for labels, *cells in zip(_labels(comparison), *columns.values(), strict=False)]
    return without_empty_columns([*_label_header(comparison), *columns], rows)


def fact_rows(comparison: Comparison) -> Rows:
    facts: dict[str, list[str]] = {"parameters": [], "training": [], "cut off": [], "AER": []}
    for series in comparison.series:
        facts["parameters"].append(_number(series.first.parameters, ",", missing=""))
        facts["training"].append(f"{series.seconds:,.0f} s" if series.seconds else "")
        facts["cut off"].append(f"{series.capped:,}" if series.capped else "")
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
    """Format a config value as a user would type it after --set, as in True -> "true" and [1, 2] -> "1,2"."""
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
    """Return the first cells of each row of a results table: a range of lengths, and its number of inputs.

    The last row, "all", is for the whole test set. It is left out if the inputs were made by joining
    sentences, since every row then has the same sentences. A row labelled by a number of joined sentences
    also gives their median length.
    """
    test, rows = comparison.test, []
    for bucket in test.buckets:
        length = [f"{test.median_length(bucket):,}"] if test.is_joined else []
        rows.append([bucket.label + "*" * comparison.is_unseen(bucket), f"{len(bucket.rows):,}", *length])
    return rows if test.spans else [*rows, [message("all"), f"{len(test.inputs.sources):,}"]]


def _rows(comparison: Comparison, texts: Callable[[Series], Iterable[str]]) -> Rows:
    columns = zip(_labels(comparison), *map(texts, comparison.series), strict=False)
    return [[*labels, *cells] for labels, *cells in columns]


def _notes(comparison: Comparison) -> Iterator[str]:
    seeds, test = len(comparison.seeds), comparison.test
    cells = [cell for series in comparison.series for cell in series.cells()]
    if comparison.varied != ATTENTION:
        yield comparison.description
    if seeds > 1:
        yield f"± is half the 95% interval, over {seeds} seeds and the sentences."
    elif comparison.has_luck_of_seeds and comparison.systems[0].training.log:
        yield "± is half the 95% interval. One seed cannot rank close systems: add --seeds 1,2,3."
    else:
        yield "± is half the 95% interval, over the sentences."
    if None in cells and test.has_references:
        yield "- no sentences, or too short for 4-grams"
    if any(cell and cell.unseen for cell in cells):
        yield "* longer than anything in training"
    if capped := sum(series.capped for series in comparison.series):
        yield f"{counted(capped, 'translation')} reached the length limit, and had to be cut off."
    yield from _notes_on_measures(comparison)


def _notes_on_columns(comparison: Comparison) -> Iterator[str]:
    """Yield the footnotes for a single system's table of results, which explain its columns and symbols."""
    (system,), test = comparison.systems, comparison.test
    if any(map(system.is_unseen, test.buckets)):
        yield f"* longer than anything in training ({system.longest_trained} {test.unit})"
    if system.lengths and (test.is_joined or not test.has_references):
        standard = "the reference" if test.has_references else "the translations made alone"
        yield f"length ratio: the output's length over that of {standard}"
    yield from _notes_on_measures(comparison)


def _notes_on_measures(comparison: Comparison) -> Iterator[str]:
    test = comparison.test
    if comparison.is_about_dropping:
        yield "dropped: sentences whose own translation is not in the output. mtattn report marks them."
        if any(None in series.cells("dropped") for series in comparison.series):
            yield "- not tested for dropping, which needs several sentences and a system that translates"
    if test.metric.better < 0 and test.has_references:
        yield f"{test.metric.label} is a rate of errors, in percent: lower is better."


def _notes_on_details(comparison: Comparison) -> Iterator[str]:
    if comparison.baseline:
        yield "A p-value is the chance of so large a difference between equal systems."
    if (diagonal := comparison.systems[0].diagonal_error) is not None:
        yield f"AER: alignment error rate. A plain diagonal has {diagonal:.1%}."
    yield from _signature(comparison)


def _signature(comparison: Comparison) -> list[str]:
    return [f"Signature: {comparison.test.signature}"] if comparison.test.has_references else []


def _number(value: float | None, style: str = ".1f", missing: str = "-") -> str:
    return missing if value is None else format(value, style)


def _with_margin(cell: Cell | None, measure: Measure) -> str:
    if cell is None:
        return "-"
    value = percent(cell.score.value) if measure == "dropped" else f"{cell.score.value:.1f}"
    return value + _margin(cell.score, ".0f" if measure == "dropped" else ".1f")


def _difference(gain: Estimate) -> str:
    return f"{gain.value:+z.1f}{_margin(gain)}"


def _margin(estimate: Estimate, style: str = ".1f") -> str:
    """Return half the width of the confidence interval as text, such as " ±1.2", or "" if there is none.

    If the interval was clipped at 0 or 100, use the distance from the value to the farther end instead.
    """
    if not estimate.interval:
        return ""
    low, high = estimate.interval
    is_cut = estimate.p is None and (low == 0 or high == 100)
    return f" ±{max(high - estimate.value, estimate.value - low) if is_cut else (high - low) / 2:{style}}"


def _interval(cell: Cell | None) -> str:
    return "{:5.1f} - {:5.1f}".format(*cell.score.interval) if cell and cell.score.interval else ""


def _p_value(gain: Estimate) -> str:
    """Format the p-value of a difference between two systems, as in "0.03", or return "-" if it has none.

    Any value under 0.01 is written as "<0.01", since there are too few resampled test sets to be more exact.
    """
    return "-" if gain.p is None else "<0.01" if gain.p < 0.01 else f"{gain.p:.2f}"


# For the terminal


def eval_text(comparison: Comparison, details: bool, language: str) -> Group:
    """Return all that the `eval` command prints: the table of scores, any details, and the conclusions."""
    test, is_alone = comparison.test, len(comparison.systems) == 1
    if is_alone and test.has_references and not test.is_joined:
        notes = [*_notes_on_columns(comparison), *_signature(comparison)]
        parts: list[RenderableType] = [_bars_table(comparison), *map(Text, notes)]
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
        for label, *cells in rows:
            table.add_row(*map(Text, [_aligned(label), *cells]))
        table.add_section()
    return Group(table, *map(Text, sheet.notes))


def _bars_table(comparison: Comparison) -> Table:
    (series,), test = comparison.series, comparison.test
    unit, count = _label_header(comparison)
    table = plain_table(
        f"{unit} ", count, test.metric.label, "95% interval", *["dropped"] * comparison.is_about_dropping
    )
    table.add_column("0" + "100".rjust(_BAR_WIDTH - 1), no_wrap=True)
    groups = zip(_labels(comparison), test.groups, series.cells(), series.cells("dropped"), strict=False)
    for (label, count), rows, cell, dropped in groups:
        if label == "all":
            table.add_section()
        ending = bar(cell.score.value / 100) if cell else "too short for 4-grams" if rows else "no sentences"
        share = [_with_margin(dropped, "dropped")] * comparison.is_about_dropping
        table.add_row(
            _aligned(label),
            count,
            _number(cell.score.value if cell else None),
            _interval(cell),
            *share,
            ending,
        )
    return table


def _details_tables(system: System) -> Iterator[RenderableType]:
    if system.details:
        columns = {
            "chrF": ".1f",
            "length ratio": ".2f",
            "unknown tokens": ".2%",
            "cut off": ",",
            "of training": ".1%",
        }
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
        f"line {system.test.inputs.numbers[row]}, {sum(passage.dropped)} of {len(passage.dropped)} dropped: "
        + shortened(" | ".join(compress(passage.sentences, passage.dropped)), 160)
        for row, passage in system.passages.items()
        if any(passage.dropped)
    ]
    if lost:
        yield Text("\n".join(lost))


def _by_group(system: System, columns: dict[str, str], rows: Sequence[Sequence[float | None]]) -> Table:
    """Return a table with a row of numbers for each length bucket, and usually one for the whole test set.

    `columns` maps each column's title to the format of its numbers, such as ".1f".
    """
    table = plain_table(f"{system.test.unit} ", *columns)
    for (label, *_), row in zip(_labels(Comparison([system])), rows, strict=False):
        if label == "all":
            table.add_section()
        table.add_row(_aligned(label), *map(_number, row, columns.values()))
    return table


def plain_table(*titles: str) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title in titles:
        lines = textwrap.wrap(title, _WIDEST_NAME) if len(title) > _WIDEST_NAME else [title]
        table.add_column(Text("\n".join(lines)), justify="right", no_wrap=True)
    return table


def _aligned(label: str) -> str:
    """Add a space after a table row's label unless it ends in an asterisk, so that the labels line up."""
    return label if label.endswith("*") else f"{label} "


def bar(share: float) -> str:
    whole, half = divmod(round(2 * _BAR_WIDTH * min(share, 1)), 2)
    return "█" * whole + "▌" * half

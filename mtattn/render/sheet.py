"""A comparison's table as plain text cells, which the terminal, the report and the exports each lay out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress

from mtattn.errors import counted
from mtattn.evaluation.bootstrap import Estimate
from mtattn.evaluation.results import ATTENTION, JOINED, Cell, Comparison, Scores

Rows = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    sections: dict[str, Rows]  # by title
    notes: list[str]


def comparison_sheet(comparison: Comparison, details: bool = True) -> Sheet:
    """Without `details`, just the scores."""
    scores = comparison.test_set
    if scores.joined and len(comparison.systems) == 1:
        header, rows = joined_rows(scores)
        return Sheet(header, {scores.metric.label: rows}, [f"Signature: {scores.signature}"])
    header = score_header(comparison)
    sections = {scores.metric.label: score_rows(comparison)}
    if not details:
        return Sheet(header, sections, [*_notes(comparison)])
    if comparison.baseline:
        sections[f"over {comparison.baseline}"] = gain_rows(comparison, _difference)
        sections["p-value"] = gain_rows(comparison, _p_value)
    if facts := fact_rows(comparison):
        sections[""] = facts
    return Sheet(header, sections, [*_notes(comparison), *_notes_on_details(comparison)])


def score_header(comparison: Comparison) -> list[str]:
    unit = comparison.test_set.unit
    return [unit, "inputs" if unit == JOINED else "sentences", *comparison.by_name]


def score_rows(comparison: Comparison) -> Rows:
    """A length that only some systems never saw is marked in their cells, not in its label."""
    rows = []
    for (length, count), cells in _by_length(comparison):
        marked = [bool(cell and cell.unseen) and not length.endswith("*") for cell in cells]
        texts = [_score(cell) + ("*" if mark else "") for cell, mark in zip(cells, marked, strict=True)]
        rows.append([length, count, *texts])
    return rows


def joined_rows(scores: Scores) -> tuple[list[str], Rows]:
    """A header, and a row for each size of group."""
    label = scores.metric.label
    header = [JOINED, "inputs", label, "95% interval", "length ratio", "dropped", f"{label} if split"]
    rows = []
    for joined, bucket, score in zip(scores.joined or [], scores.buckets, scores.by_length, strict=True):
        scored = [f"{score.value:.1f}", f"{score.low:.1f} - {score.high:.1f}"] if score else ["", ""]
        ratio = "-" if joined.length_ratio is None else f"{joined.length_ratio:.2f}"
        if_split = "" if joined.score_if_split is None else f"{joined.score_if_split:.1f}"
        size = f"{joined.size}{'*' if scores.is_unseen(bucket) else ''}"
        rows.append([size, f"{len(joined.inputs):,}", *scored, ratio, f"{joined.dropped:.0%}", if_split])
    return without_empty_columns(header, rows)


def gain_rows(comparison: Comparison, text: Callable[[Estimate], str] | None = None) -> Rows:
    """By default, each difference with its p-value."""
    text = text or (lambda gain: f"{_difference(gain)} (p {_p_value(gain)})")
    return [
        [*label, *("-" if cell is None else text(cell.gain) if cell.gain else "" for cell in cells)]
        for label, cells in _by_length(comparison)
    ]


def fact_rows(comparison: Comparison) -> Rows:
    facts: dict[str, list[str]] = {"parameters": [], "training": [], "cut off": [], "AER": []}
    for series in comparison.series:
        facts["parameters"].append(f"{series.parameters:,}" if series.parameters else "")
        facts["training"].append(f"{series.seconds:,.0f} s" if series.seconds else "")
        facts["cut off"].append(f"{series.capped:,}" if series.capped else "")
        facts["AER"].append("" if series.alignment_error is None else f"{series.alignment_error:.1%}")
    if list(comparison.differences) != [ATTENTION]:
        facts |= {key: list(map(setting_text, values)) for key, values in comparison.differences.items()}
    return [[name, "", *(cell or "-" for cell in cells)] for name, cells in facts.items() if any(cells)]


def without_empty_columns(header: list[str], rows: Rows) -> tuple[list[str], Rows]:
    used = [any(column) for column in zip(*rows, strict=True)]
    return [*compress(header, used)], [[*compress(row, used)] for row in rows]


def setting_text(value: object) -> str:
    """As one would write it after --set."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {each}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _by_length(comparison: Comparison) -> list[tuple[list[str], tuple[Cell | None, ...]]]:
    scores = comparison.test_set
    labels = [[b.label + "*" * comparison.is_unseen(b), f"{len(b.rows):,}"] for b in scores.buckets]
    cells = zip(*(series.cells for series in comparison.series), strict=True)
    return [*zip([*labels, ["all", f"{scores.sentences:,}"]], cells, strict=True)]


def _notes(comparison: Comparison) -> Iterator[str]:
    metric, seeds = comparison.test_set.metric, len(comparison.seeds)
    cells = [cell for series in comparison.series for cell in series.cells]
    if comparison.varied != ATTENTION:
        yield comparison.description
    if seeds > 1:
        yield f"± is half the 95% interval, over {seeds} seeds and the sentences."
    elif comparison.baseline and comparison.systems[0].log:
        yield "± is half the 95% interval. One seed cannot rank close systems: add --seeds 1,2,3."
    else:
        yield "± is half the 95% interval, over the sentences."
    if None in cells:
        yield "- no sentences, or too short for 4-grams"
    if any(cell and cell.unseen for cell in cells):
        yield "* longer than anything in training"
    if capped := sum(series.capped for series in comparison.series):
        yield f"{counted(capped, 'translation')} ran on to the length limit, and had to be cut off."
    if metric.better < 0:
        yield f"{metric.label} is a rate of errors, in percent: lower is better."


def _notes_on_details(comparison: Comparison) -> Iterator[str]:
    scores = comparison.test_set
    if comparison.baseline:
        yield "A p-value is the chance of so large a difference between equal systems."
    if scores.diagonal_error is not None:
        yield f"AER: alignment error rate. A plain diagonal has {scores.diagonal_error:.1%}."
    yield f"Signature: {scores.signature}"


def _score(cell: Cell | None) -> str:
    return f"{cell.score.value:.1f} ±{_margin(cell.score):.1f}" if cell else "-"


def _difference(gain: Estimate) -> str:
    return f"{gain.value:+z.1f} ±{_margin(gain):.1f}"


def _p_value(gain: Estimate) -> str:
    """The resamples are too few to tell the smallest values apart."""
    return "<0.01" if (gain.p or 0) < 0.01 else f"{gain.p:.2f}"


def _margin(score: Estimate) -> float:
    return (score.high - score.low) / 2

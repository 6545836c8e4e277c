"""A comparison's table as plain text cells, which the terminal, the report and the exports each lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from mtattn.metrics.bootstrap import Estimate
from mtattn.metrics.comparison import ATTENTION, Cell, Comparison
from mtattn.metrics.scores import JOINED

Rows = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    sections: dict[str, Rows]  # by title
    notes: list[str]


def comparison_sheet(comparison: Comparison) -> Sheet:
    scores, series = comparison.test_set, comparison.series
    header = [scores.unit, "inputs" if scores.unit == JOINED else "sentences", *(s.name for s in series)]
    sections = {scores.metric.label: score_rows(comparison)}
    if comparison.baseline:
        sections[f"over {comparison.baseline}"] = gain_rows(comparison, _difference)
        sections["p-value"] = gain_rows(comparison, _p_value)
    if facts := fact_rows(comparison):
        sections[""] = facts
    return Sheet(header, sections, _notes(comparison))


def score_rows(comparison: Comparison) -> Rows:
    """A length that only some systems never saw is marked in their cells, not in its label."""
    return [
        [
            *label,
            *(_score(cell) + "*" * bool(cell and cell.unseen and "*" not in label[0]) for cell in cells),
        ]
        for label, cells in _by_length(comparison)
    ]


def gain_rows(comparison: Comparison, text: Callable[[Estimate], str] | None = None) -> Rows:
    """By default, each difference with its p-value."""
    text = text or (lambda gain: f"{_difference(gain)} (p {_p_value(gain)})")
    return [
        [*label, *("-" if cell is None else text(cell.gain) if cell.gain else "" for cell in cells)]
        for label, cells in _by_length(comparison)
    ]


def fact_rows(comparison: Comparison) -> Rows:
    series = comparison.series
    facts: dict[str, Sequence[Any]] = {
        "parameters": [each.parameters and f"{each.parameters:,}" for each in series],
        "training": [each.seconds and f"{each.seconds:,.0f} s" for each in series],
        "AER": ["" if each.alignment_error is None else f"{each.alignment_error:.1%}" for each in series],
    }
    if [*comparison.differences] != [ATTENTION]:
        facts |= {key: [*map(setting_text, values)] for key, values in comparison.differences.items()}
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
    cells = zip(*(each.cells for each in comparison.series), strict=True)
    return [*zip([*labels, ["all", f"{scores.sentences:,}"]], cells, strict=True)]


def _notes(comparison: Comparison) -> list[str]:
    scores, seeds = comparison.test_set, len(comparison.seeds)
    cells = [cell for each in comparison.series for cell in each.cells]
    diagonal = scores.diagonal_error
    trained = any(each.seconds for each in comparison.series)
    notes = {
        comparison.description: comparison.varied != ATTENTION,
        f"± is half the 95% interval, over {f'{seeds} seeds and ' * (seeds > 1)}the sentences.": True,
        "A p-value is the chance of so large a difference between equal systems.": comparison.baseline,
        "One seed cannot rank close systems. Add --seeds 1,2,3.": seeds == 1
        and trained
        and comparison.baseline,
        f"AER: alignment error rate. A plain diagonal has {diagonal or 0:.1%}.": diagonal is not None,
        "- no sentences, or too short for 4-grams": None in cells,
        "* longer than anything in training": any(cell and cell.unseen for cell in cells),
        f"{scores.metric.label} is a rate of errors, in percent: lower is better.": scores.metric.better < 0,
        f"Signature: {scores.signature}": True,
    }
    return [note for note, applies in notes.items() if applies]


def _score(cell: Cell | None) -> str:
    return f"{cell.score.value:.1f} ±{_margin(cell.score):.1f}" if cell else "-"


def _difference(gain: Estimate) -> str:
    return f"{gain.value:+z.1f} ±{_margin(gain):.1f}"


def _p_value(gain: Estimate) -> str:
    """The resamples are too few to tell the smallest values apart."""
    return "<0.01" if (gain.p or 0) < 0.01 else f"{gain.p:.2f}"


def _margin(score: Estimate) -> float:
    return (score.high - score.low) / 2

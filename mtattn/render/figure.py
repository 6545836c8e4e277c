"""Line charts of a comparison: the score against length, accuracy against position, and learning."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mtattn.evaluation.results import Cell, Comparison, Measure
from mtattn.inspection.diagnostics import PARTS
from mtattn.render.pictures import drawing, save

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do the same in print.
_COLOURS = ["#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_WIDEST_NAME = 40
_MARKERS, _DASHES = "os^Dvp", ["-", "-", "--", ":", "-."]


@dataclass(frozen=True)
class Line:
    name: str
    xs: Sequence[float]
    ys: Sequence[float]  # NaN leaves a gap
    band: tuple[Sequence[float], Sequence[float]] | None = None
    hollow: Sequence[int] = ()  # the points at lengths that this system was not trained on


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    x_label: str
    y_label: str
    title: str = ""
    legend_title: str = ""
    ticks: list[str] | None = None  # for the places 0, 1, 2...
    unseen_from: int | None = None  # the first of those that is longer than anything in training
    unseen_note: str = "longer than\nany in\ntraining"


def score_chart(comparison: Comparison, measure: Measure | None = None) -> Chart:
    """Chart a measure against length: by default the score or, without references, the share dropped."""
    test, seeds = comparison.test, len(comparison.seeds)
    measure = measure or ("score" if test.has_references else "dropped")
    lines = []
    for series in comparison.series:
        cells = series.cells(measure)[:-1]
        values, lows, highs = zip(*map(_point, cells), strict=True)
        unseen = [place for place, cell in enumerate(cells) if cell and cell.unseen]
        lines.append(Line(series.name, range(len(values)), values, (lows, highs), unseen))
    band = f"{f'mean of {seeds} seeds, ' * (seeds > 1)}bands are 95% intervals"
    label = test.metric.label if measure == "score" else "Sentences dropped (%)"
    return Chart(
        lines,
        test.axis.capitalize(),
        label,
        f"{label} by source length ({band})",
        ", ".join(key.rpartition(".")[2].lstrip("-") for key in comparison.varied.split(", ")),
        [bucket.label for bucket in test.buckets],
        next((place for place, bucket in enumerate(test.buckets) if comparison.is_unseen(bucket)), None),
    )


def position_chart(comparison: Comparison, bucket: int) -> Chart:
    """Chart the accuracy by position of the systems that have been diagnosed, and of the blind control."""
    middles, lines, blind = [(part + 0.5) * 100 / PARTS for part in range(PARTS)], [], None
    for series in comparison.series:
        if found := [system.diagnostics[bucket] for system in series.seeds if system.diagnostics]:
            shares = np.array([each.accuracy_by_position for each in found], dtype=float)
            lines.append(Line(series.name, middles, (100 * shares).mean(0).tolist()))
            blind = blind or found[0].blind_accuracy_by_position
    lines.append(Line("blind", middles, (100 * np.array(blind, dtype=float)).tolist()))
    return Chart(lines, "Position in the translation (%)", "Next token right (%)")


def learning_chart(comparison: Comparison, field: str, label: str) -> Chart:
    """Chart one field of the log of each system's first seed."""
    lines = [
        Line(series.name, [point.step for point in log], [getattr(point, field) for point in log])
        for series in comparison.series
        if (log := series.first.training.log)
    ]
    return Chart(lines, "Step", label)


def draw(chart: Chart, file_format: str, small: bool = False) -> bytes:
    """A small chart is for a page: it stays legible on a phone, and the page gives it its words."""
    with drawing(file_format, (line.name for line in chart.lines)):
        figure = Figure(figsize=(4.6, 3.5) if small else (7.5, 4), layout="constrained")
        axes = figure.subplots()
        styles = zip(*map(itertools.cycle, (_COLOURS, _MARKERS, _DASHES)), strict=False)
        handles = []
        for line, (colour, marker, dashes) in zip(chart.lines, styles, strict=False):
            filled = [at for at in range(len(line.xs)) if at not in line.hollow]
            handles += axes.plot(line.xs, line.ys, color=colour, marker=marker, ls=dashes, markevery=filled)
            axes.plot(
                line.hollow, [line.ys[at] for at in line.hollow], marker, color=colour, fillstyle="none"
            )
            if line.band:
                axes.fill_between(line.xs, *line.band, color=colour, alpha=0.15, linewidth=0)
                axes.vlines(line.xs, *line.band, color=colour, alpha=0.3)  # A lone interval makes no band.
        _lay_out_axes(axes, chart)
        names = [textwrap.fill(line.name, _WIDEST_NAME) for line in chart.lines]
        if small:
            figure.patch.set_visible(False)
            axes.patch.set_visible(False)
            columns = min(4, max(1, 44 // (max(map(len, names)) + 1)))
            figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False,
                          columnspacing=1, handletextpad=0.4)  # fmt: skip
        else:
            _label_axes(axes, chart)
            axes.set_title(chart.title, loc="left", fontsize=10)
            figure.legend(handles, names, loc="outside right center", title=chart.legend_title, frameon=False)
        return save(figure, file_format)


def _lay_out_axes(axes: Axes, chart: Chart) -> None:
    if chart.ticks:
        axes.set_xticks(range(len(chart.ticks)), chart.ticks, rotation=45 if len(chart.ticks) > 7 else 0)
        axes.set_xlim(-0.5, len(chart.ticks) - 0.5)
    if chart.ticks and chart.unseen_from is not None:
        axes.axvspan(chart.unseen_from - 0.5, len(chart.ticks) - 0.5, color="0.94", zorder=0)
    highest = max((y for line in chart.lines for y in line.ys if not math.isnan(y)), default=1)
    top = min(axes.get_ylim()[1], max(105, 1.05 * highest))  # a wide band may reach past any real score
    axes.set_ylim(0, top)
    axes.grid(axis="y", color="0.88")
    axes.spines[["top", "right"]].set_visible(False)


def _label_axes(axes: Axes, chart: Chart) -> None:
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    if chart.ticks and chart.unseen_from is not None:
        axes.text(0.99, 0.3, chart.unseen_note, transform=axes.transAxes, ha="right", color="0.35")


def _point(cell: Cell | None) -> tuple[float, float, float]:
    if cell is None:
        return math.nan, math.nan, math.nan
    return cell.score.value, *(cell.score.interval or (math.nan, math.nan))

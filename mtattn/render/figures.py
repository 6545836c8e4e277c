"""Draw line charts and attention maps with matplotlib, choosing fonts that can show all of their text."""

import io
import itertools
import logging
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mtattn.evaluation.results import Cell, Comparison, Measure
from mtattn.inspection.diagnostics import PARTS
from mtattn.inspection.maps import AttentionMap
from mtattn.text.bilingual import Bilingual, message

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers help in black-and-white print.
_COLOURS = ["#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_WIDEST_NAME = 40
_MARKERS, _DASHES = "os^Dvp", ["-", "-", "--", ":", "-."]
_CELL_SIZE, _LABELS = 0.24, 1.3  # inches
log = logging.getLogger(__name__)
_USUAL_FONT = "DejaVu Sans"  # comes with matplotlib
_PREFERRED = ("YaHei", "PingFang", "CJK SC", "Hei")  # the usual Chinese fonts of Windows, macOS and Linux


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
    ticks: list[str] | None = None  # the labels of the x positions 0, 1, 2...
    unseen_from: int | None = None  # the first x position whose inputs are longer than any in training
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
    label = message(test.metric.label) if measure == "score" else message("Sentences dropped (%)")
    return Chart(
        lines,
        test.axis.capitalize(),
        label,
        f"{label} by source length ({band})",
        [bucket.label for bucket in test.buckets],
        next((place for place, bucket in enumerate(test.buckets) if comparison.is_unseen(bucket)), None),
    )


def position_chart(comparison: Comparison, bucket: int) -> Chart:
    """Chart next-token accuracy against position, beside a "blind" model that cannot see the source."""
    middles, lines, blind = [(part + 0.5) * 100 / PARTS for part in range(PARTS)], [], None
    for series in comparison.series:
        if found := [system.diagnostics[bucket] for system in series.seeds if system.diagnostics]:
            shares = np.array([each.accuracy_by_position for each in found], dtype=float)
            lines.append(Line(series.name, middles, (100 * shares).mean(0).tolist()))
            blind = blind or found[0].blind_accuracy_by_position
    lines.append(Line("blind", middles, (100 * np.array(blind, dtype=float)).tolist()))
    return Chart(lines, message("Position in the translation (%)"), message("Next token right (%)"))


def learning_chart(comparison: Comparison, field: str, label: str) -> Chart:
    """Chart one field of the training log, for each system's first seed."""
    lines = [
        Line(series.name, [point.step for point in log], [getattr(point, field) for point in log])
        for series in comparison.series
        if (log := series.first.training.log)
    ]
    return Chart(lines, message("Step"), message(label))


def draw(chart: Chart, file_format: str, small: bool = False) -> bytes:
    """Return a picture file. A `small` chart is for a page: it fits a phone, and has no title or labels."""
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
                axes.vlines(line.xs, *line.band, color=colour, alpha=0.3)  # One point alone shows no band.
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
            figure.legend(handles, names, loc="outside right center", frameon=False)
        return save(figure, file_format)


def _lay_out_axes(axes: Axes, chart: Chart) -> None:
    if chart.ticks:
        axes.set_xticks(range(len(chart.ticks)), chart.ticks, rotation=45 if len(chart.ticks) > 7 else 0)
        axes.set_xlim(-0.5, len(chart.ticks) - 0.5)
    if chart.ticks and chart.unseen_from is not None:
        axes.axvspan(chart.unseen_from - 0.5, len(chart.ticks) - 0.5, color="0.94", zorder=0)
    highest = max((y for line in chart.lines for y in line.ys if not math.isnan(y)), default=1)
    top = max(min(axes.get_ylim()[1], 105), 1.05 * highest)  # A wide band may reach past any real score.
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


def map_figure(attention: AttentionMap, file_format: str, language: str = "en") -> bytes:
    kinds = attention.panels
    panels = [
        (kind if len(kinds) > 1 else Bilingual(""), panel) for kind, each in kinds.items() for panel in each
    ]
    rows, columns = (max(panel.weights.shape[axis] for _, panel in panels) for axis in (0, 1))
    heads = len(attention.weights) // attention.layers
    across = heads if len(panels) > heads > 1 else math.ceil(math.sqrt(len(panels)))  # a row for each layer
    down = math.ceil(len(panels) / across)
    width = max(5, across * (columns * _CELL_SIZE + _LABELS) + 1)
    sentences = (attention.sentence, attention.translation)
    title = "\n".join(textwrap.fill(text, int(width * (9 if text.isascii() else 6))) for text in sentences)
    height = down * (rows * _CELL_SIZE + _LABELS) + 0.25 * (title.count("\n") + 1)
    with drawing(file_format, [title, *attention.source, *attention.target]):
        figure = Figure(figsize=(width, height), layout="compressed")
        figure.suptitle(title, fontsize=10)
        for number, (kind, panel) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, number)
            image = axes.imshow(panel.weights, cmap="Blues", vmin=0, vmax=1, interpolation="none")
            axes.set_xticks(range(len(panel.columns)), panel.columns, rotation=90)
            axes.set_yticks(range(len(panel.rows)), panel.rows)
            axes.tick_params(length=0, labeltop=True, labelbottom=False)
            axes.set_xlabel("\n".join(getattr(text, language) for text in (kind, panel.title)).strip())
        figure.colorbar(
            image, ax=figure.axes, label=getattr(message("weights"), language), shrink=min(1, 3 / height)
        )
        return save(figure, file_format)


@contextmanager
def drawing(file_format: str, texts: Iterable[str]) -> Iterator[None]:
    """Set up matplotlib with fonts that can show the texts. An SVG file leaves the fonts to its viewer."""
    fonts = _fonts_for("".join(texts)) if file_format != "svg" else [_USUAL_FONT]
    settings = {
        "font.family": [*fonts, "sans-serif"],
        "text.parse_math": False,  # "$x$" is three characters, not a formula
        "pdf.fonttype": 42,  # journals refuse the default, Type 3
        "svg.fonttype": "none",
        "svg.hashsalt": "mtattn",  # the same figure gives the same file
    }
    # The user's own matplotlibrc is left out, since it may ask for LaTeX, say.
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def save(figure: Figure, file_format: str) -> bytes:
    picture = io.BytesIO()
    metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"]) if file_format == "svg" else None
    dpi = min(150, 5000 / max(figure.get_size_inches()))
    figure.savefig(picture, format=file_format, dpi=dpi, metadata=metadata, bbox_inches="tight")
    return picture.getvalue()


def _fonts_for(text: str) -> list[str]:
    fonts, lacking = [_USUAL_FONT], set(text) - _characters(font_manager.findfont(_USUAL_FONT)) - {" ", "\n"}
    for entry in _installed_fonts() if lacking else []:
        if lacking and entry.name not in fonts and (found := lacking & _characters(entry.fname)):
            fonts.append(entry.name)
            lacking -= found
    if lacking:
        log.warning(
            f"no installed font has {' '.join(sorted(lacking)[:10])}, so the picture shows boxes there. "
            "Install a Noto font for the script (for Chinese, Noto Sans CJK: fonts-noto-cjk on Debian "
            "and Ubuntu), or save as .svg or .html."
        )
    return fonts


def _installed_fonts() -> list[font_manager.FontEntry]:
    """Find the fonts anew, with the usual Chinese ones first. matplotlib's own list may be outdated."""
    manager = font_manager.FontManager()
    font_manager.fontManager.ttflist = manager.ttflist
    system = [entry for entry in manager.ttflist if not entry.fname.startswith(matplotlib.get_data_path())]
    real = [entry for entry in system if "lastresort" not in entry.name.lower().replace(" ", "")]
    return sorted(real, key=lambda entry: ([hint not in entry.name for hint in _PREFERRED], entry.name))


def _characters(font_file: str) -> set[str]:
    return set(map(chr, font_manager.get_font(font_file).get_charmap()))

"""BLEU against length as a picture."""

import io
import itertools
import math

import matplotlib
from matplotlib.figure import Figure

from mtattn.metrics.comparison import Cell, Comparison

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do the same in print.
_STYLES = [("#D55E00", "o", "-"), ("#0072B2", "s", "-"), ("#009E73", "^", "--"), ("#CC79A7", "D", ":")]


def comparison_figure(comparison: Comparison, file_format: str) -> bytes:
    scores, seeds = comparison.test_set, len(comparison.seeds)
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    places = range(len(scores.buckets))
    for series, (colour, marker, line) in zip(comparison.series, itertools.cycle(_STYLES), strict=False):
        values, lows, highs = zip(*map(_point, series.by_length), strict=True)
        axes.plot(
            places, values, color=colour, marker=marker, linestyle=line, fillstyle="none", label=series.name
        )
        axes.fill_between(places, lows, highs, color=colour, alpha=0.15, linewidth=0)

    if unseen := [place for place, bucket in enumerate(scores.buckets) if scores.is_unseen(bucket)]:
        axes.axvspan(unseen[0] - 0.5, len(places) - 0.5, color="0.94", zorder=0)
        middle = (unseen[0] + len(places) - 1) / 2
        axes.text(middle, 0.45, "longer than\nany in training", transform=axes.get_xaxis_transform(),
                  ha="center", color="0.35")  # fmt: skip
    band = (
        f"mean of {seeds} seeds, bands from the lowest to the highest"
        if seeds > 1
        else "bands are 95% intervals"
    )
    axes.set_title(f"BLEU by source length ({band})", loc="left", fontsize=10)
    axes.set_xticks(places, [bucket.label for bucket in scores.buckets])
    axes.set(xlabel=scores.axis.capitalize(), ylabel="BLEU", xlim=(-0.5, len(places) - 0.5))
    axes.set_ylim(0, axes.get_ylim()[1])
    axes.grid(axis="y", color="0.88")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="attention", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))

    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "mtattn"}):  # the same scores give the same file
        figure.savefig(picture, format=file_format, dpi=150, metadata={"Date": None})
    return picture.getvalue()


def _point(cell: Cell | None) -> tuple[float, float, float]:
    if cell is None:
        return math.nan, math.nan, math.nan
    if len(cell.seeds) > 1:
        return cell.bleu.value, min(cell.seeds), max(cell.seeds)
    return cell.bleu.value, cell.bleu.low, cell.bleu.high

"""Draw in the terminal: a chart of scores, an attention map, one step of a model, and corpus statistics."""

import itertools
import math
import textwrap
from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mtattn.corpus.messages import grouped
from mtattn.corpus.statistics import CorpusStatistics
from mtattn.errors import counted, printable
from mtattn.evaluation.results import Cell, Comparison
from mtattn.evaluation.test_set import fill_buckets, suitable_edges
from mtattn.inspection.maps import AttentionMap, Panel
from mtattn.inspection.walkthrough import Quantity, Walkthrough
from mtattn.render.tables import bar, plain_table
from mtattn.text.bilingual import Bilingual, message
from mtattn.text.pairs import Ledger

_CHART_HEIGHT = 10  # rows, each of two half blocks
_GAP = "   "
_AXIS_WIDTH = len("100 │")
_SHADES, _EDGES = ["· ", "░░", "▒▒", "▓▓", "██"], [0.05, 0.25, 0.5, 0.75]
_CELL = 3  # terminal columns for one attention weight: room for a Chinese character, and a gap
_TEXT_WIDTH = 76
_MOST_SUSPECTS = 5


def comparison_chart(comparison: Comparison, width: int) -> str:
    """Draw a small bar chart of each system's scores, with as many side by side as fit the `width`."""
    buckets, series = comparison.test.buckets, comparison.series
    highest = max((cell.score.value for each in series for cell in each.cells()[:-1] if cell), default=0)
    top = max(10, 10 * math.ceil(highest / 10))
    name_width = max(cell_len(each.name) for each in series)
    column = max(2, math.ceil(name_width / len(buckets)))
    panel = column * len(buckets)
    first, last = str(buckets[0].min), str(buckets[-1].max)

    panels = [
        [
            set_cell_size(each.name, panel),
            *(
                "".join(_block(cell, row, top) * column for cell in each.cells()[:-1])
                for row in reversed(range(_CHART_HEIGHT))
            ),
            "─" * panel,
            first + last.rjust(panel - len(first)),
        ]
        for each in series
    ]
    ticks = {0: str(top), _CHART_HEIGHT // 2: str(top // 2)}
    axis = [
        comparison.test.metric.label.split()[0].ljust(_AXIS_WIDTH),
        *(f"{ticks.get(row, ''):>3} │" for row in range(_CHART_HEIGHT)),
        "  0 └",
        " " * _AXIS_WIDTH,
    ]
    across = max(1, (width - _AXIS_WIDTH + len(_GAP)) // (panel + len(_GAP)))
    lines = []
    for start in range(0, len(panels), across):
        rows = zip(axis, *panels[start : start + across], strict=True)
        lines += [(tick + _GAP.join(parts)).rstrip() for tick, *parts in rows]
    return "\n".join([*lines, " " * _AXIS_WIDTH + comparison.test.axis])


def _block(cell: Cell | None, row: int, top: int) -> str:
    halves = round(2 * _CHART_HEIGHT * cell.score.value / top) - 2 * row if cell else 0
    return " ▄█"[min(max(halves, 0), 2)]


def heatmap_text(attention: AttentionMap, width: int) -> str:
    lines, kinds = [attention.sentence, attention.translation], attention.panels
    for kind, panels in kinds.items():
        for panel in panels:
            title = ", ".join(filter(None, [kind * (len(kinds) > 1), panel.title]))
            lines += ["", title] * bool(title) + _heatmap_panel(panel, width)
    legend = "   ".join(f"{shade} {edge} up" for shade, edge in zip(_SHADES[1:], _EDGES, strict=True))
    lines += ["", "Each row is a token, and shows what it looked at.", legend]
    return "\n".join(line.rstrip() for line in lines)


def _heatmap_panel(panel: Panel, width: int) -> list[str]:
    """Draw one head's weights as shaded blocks. A wide grid is cut into several."""
    sources, left, lines = panel.columns, max(map(cell_len, panel.rows)) + 1, []
    across = max(5, (width - left - max(map(cell_len, sources)) - len(" 0.00 ")) // _CELL)
    for start in range(0, len(sources), across):
        columns = range(start, min(start + across, len(sources)))
        lines += ["", *(" " * left + line for line in _downwards([sources[i] for i in columns]))]
        for target, row in zip(panel.rows, panel.weights, strict=True):
            shades = "".join(_pad(_SHADES[bisect(_EDGES, row[i])], _CELL) for i in columns)
            best = int(row.argmax())
            strongest = f" {row[best]:.2f} {sources[best]}" if best in columns else ""
            lines.append(_pad(target, left) + shades + strongest)
    return lines


def _downwards(labels: list[str]) -> list[str]:
    """Write the labels vertically and side by side, so that all end on the last line."""
    upwards = itertools.zip_longest(*(_letters(text)[::-1] for text in labels), fillvalue="")
    return ["".join(_pad(letter, _CELL) for letter in line) for line in upwards][::-1]


def _letters(text: str) -> list[str]:
    """Split a text into characters, keeping each accent with the letter that it sits on."""
    letters: list[str] = []
    for character in text:
        if letters and not cell_len(character):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def walkthrough_text(walkthrough: Walkthrough, language: str) -> Group:
    def paragraph(text: Bilingual, indent: int = 0) -> RenderableType:
        return Text(textwrap.indent(textwrap.fill(getattr(text, language), _TEXT_WIDTH), " " * indent))

    legend = message("The axes of a shape, where it has them: batch, heads, queries, keys, width.")
    parts = [paragraph(walkthrough.title), paragraph(legend)]
    for number, quantity in enumerate(walkthrough.quantities, 1):
        name = getattr(message(quantity.name).as_sentence_start(), language)
        parts += [
            "",
            Text.assemble((f"{number}. {name}", "bold"), f"  {quantity.values.shape}"),
            paragraph(quantity.meaning, 3),
            Padding(_numbers(quantity, language), (0, 0, 0, 3), expand=False),
        ]
    return Group(*parts)


def _numbers(quantity: Quantity, language: str) -> Table:
    matrix, shown = quantity.matrix, quantity.shown
    table = Table(box=None, pad_edge=False, show_header=any(quantity.columns or []), header_style="")
    table.add_column()
    for title in quantity.columns or [""] * shown.shape[1]:
        table.add_column(Text(getattr(title, language, title)), justify="right", min_width=6)
    for name, row in zip(quantity.rows, shown, strict=False):
        cells = [f"{value:.3f}" if row.dtype.kind == "f" else str(value) for value in row]
        ending = bar(float(row[0])) if quantity.bars else "…" * (shown.shape[1] < matrix.shape[1])
        table.add_row(Text(getattr(name, language, name)), *cells, ending)
    if len(shown) < len(matrix):
        table.add_row(getattr(message("({} more)", len(matrix) - len(shown)), language))
    return table


def corpus_tables(stats: CorpusStatistics, details: bool) -> Group:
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

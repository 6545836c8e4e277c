"""The score against length in the terminal: one small column chart for each system, on a shared scale."""

import math

from rich.cells import cell_len, set_cell_size

from mtattn.evaluation.results import Cell, Comparison

_HEIGHT = 10  # rows, each of two half blocks
_GAP = "   "
_AXIS_WIDTH = len("100 │")


def comparison_chart(comparison: Comparison, width: int) -> str:
    """As many charts side by side as fit in `width` columns, and the others below."""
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
                for row in reversed(range(_HEIGHT))
            ),
            "─" * panel,
            first + last.rjust(panel - len(first)),
        ]
        for each in series
    ]
    ticks = {0: str(top), _HEIGHT // 2: str(top // 2)}
    axis = [
        comparison.test.metric.label.split()[0].ljust(_AXIS_WIDTH),
        *(f"{ticks.get(row, ''):>3} │" for row in range(_HEIGHT)),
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
    halves = round(2 * _HEIGHT * cell.score.value / top) - 2 * row if cell else 0
    return " ▄█"[min(max(halves, 0), 2)]

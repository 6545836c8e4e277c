"""Show a walkthrough in the terminal: each tensor with its shape and its first numbers."""

import textwrap

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mtattn.inspection.walkthrough import Quantity, Walkthrough
from mtattn.render.tables import bar

_WIDTH = 76


def walkthrough_text(walkthrough: Walkthrough) -> Group:
    legend = "The axes of a shape, where it has them: batch, heads, queries, keys, width."
    parts: list[RenderableType] = [Text(textwrap.fill(walkthrough.title.en, _WIDTH)), Text(legend)]
    for number, quantity in enumerate(walkthrough.quantities, 1):
        parts += [
            "",
            Text.assemble((f"{number}. {quantity.name.capitalize()}", "bold"), f"  {quantity.values.shape}"),
            Text(textwrap.indent(textwrap.fill(quantity.meaning.en, _WIDTH), "   ")),
            Padding(_numbers(quantity), (0, 0, 0, 3), expand=False),
        ]
    return Group(*parts)


def _numbers(quantity: Quantity) -> Table:
    matrix, shown = quantity.matrix, quantity.shown
    table = Table(box=None, pad_edge=False, show_header=any(quantity.columns or []), header_style="")
    table.add_column()
    for title in quantity.columns or [""] * shown.shape[1]:
        table.add_column(Text(title), justify="right", min_width=6)
    for name, row in zip(quantity.rows, shown, strict=False):
        cells = [f"{value:.3f}" if row.dtype.kind == "f" else str(value) for value in row]
        ending = bar(float(row[0])) if quantity.bars else "…" * (shown.shape[1] < matrix.shape[1])
        table.add_row(Text(name), *cells, ending)
    if len(shown) < len(matrix):
        table.add_row(f"({len(matrix) - len(shown)} more)")
    return table

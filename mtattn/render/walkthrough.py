"""A calculation as a numbered list of tensors, each with its shape and its first numbers."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mtattn.render.tables import bar
from mtattn.render.words import Words

_MOST_ROWS, _MOST_COLUMNS = 8, 6  # of a tensor whose columns have no names
_LEAST_WEIGHT = 0.005  # a lower one would read 0.00
_WIDTH = 76


@dataclass(frozen=True)
class Quantity:
    name: str
    meaning: Words
    values: NDArray[Any]
    rows: list[str]
    columns: list[str] | None = None
    transposed: bool = False  # the last axis runs down the page
    bars: bool = False

    @property
    def matrix(self) -> NDArray[Any]:
        return (
            self.values.reshape(-1, len(self.rows)).T
            if self.transposed
            else self.values.reshape(len(self.rows), -1)
        )

    @property
    def shown(self) -> NDArray[Any]:
        return self.matrix[:_MOST_ROWS, :_MOST_COLUMNS] if self.columns is None else self.matrix


@dataclass(frozen=True)
class Walkthrough:
    title: Words
    quantities: list[Quantity]
    fields: dict[str, Any] = field(default_factory=dict)  # for JSON

    def table_of(self, quantity: Quantity) -> tuple[list[Any], list[list[Any]], int]:
        """A header, a few rows, and how many are left out. Of the keys, those with weight are shown."""
        kept = list(range(min(len(quantity.rows), _MOST_ROWS)))
        weights = next((other for other in self.quantities if other.name == "weights"), quantity)
        weights = quantity if quantity.name == "self attention" else weights
        if weights.transposed and weights.rows == quantity.rows:
            heaviest = weights.matrix.max(1)
            kept = sorted(row for row in (-heaviest).argsort()[:_MOST_ROWS] if heaviest[row] >= _LEAST_WEIGHT)
        width = len(quantity.columns) if quantity.columns else min(quantity.matrix.shape[1], _MOST_COLUMNS)
        columns = [name or quantity.name for name in quantity.columns or []] or range(1, width + 1)
        rows = [[quantity.rows[row], *quantity.matrix[row, :width].tolist()] for row in kept]
        return ["·", *columns], rows, len(quantity.rows) - len(kept)

    def to_json(self) -> dict[str, Any]:
        return self.fields | {
            quantity.name.replace(" ", "_"): {
                "shape": quantity.values.shape,
                "values": quantity.values.tolist(),
            }
            for quantity in self.quantities
        }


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

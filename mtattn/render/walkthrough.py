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

_MOST_ROWS, _MOST_COLUMNS = 8, 6  # of a tensor whose columns have no names
_WIDTH = 76


@dataclass(frozen=True)
class Quantity:
    name: str
    meaning: str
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

    @property
    def table(self) -> list[list[Any]]:
        """A header, and the rows that are shown."""
        columns = [name or self.name for name in self.columns or []] or range(1, self.shown.shape[1] + 1)
        rows = ([name, *row] for name, row in zip(self.rows, self.shown.tolist(), strict=False))
        return [["·", *columns], *rows]


@dataclass(frozen=True)
class Walkthrough:
    title: str
    quantities: list[Quantity]
    fields: dict[str, Any] = field(default_factory=dict)  # for JSON

    def to_json(self) -> dict[str, Any]:
        return self.fields | {
            each.name.replace(" ", "_"): {"shape": each.values.shape, "values": each.values.tolist()}
            for each in self.quantities
        }


def walkthrough_text(walkthrough: Walkthrough) -> Group:
    legend = "The axes of a shape, where it has them: batch, heads, queries, keys, width."
    parts: list[RenderableType] = [Text(textwrap.fill(walkthrough.title, _WIDTH)), Text(legend)]
    for number, each in enumerate(walkthrough.quantities, 1):
        parts += [
            "",
            Text.assemble((f"{number}. {each.name.capitalize()}", "bold"), f"  {each.values.shape}"),
            Text(textwrap.indent(textwrap.fill(each.meaning, _WIDTH), "   ")),
            Padding(_numbers(each), (0, 0, 0, 3), expand=False),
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

"""What the reader of every format gives: rows of text."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mtattn.errors import UserError
from mtattn.text.lines import clean

MAX_COLUMNS = 1000


class Row(NamedTuple):
    number: int  # of its line, or of its record
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]
    headed: bool = False  # the first row is known to name the columns
    separator: str | None = None  # its name, if a sentence could hold one by mistake

    def place(self, row: Row) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {row.number}"

    @classmethod
    def of_records(cls, name: str, records: Iterable[Any]) -> "Table":
        """A column for each key. {"translation": {"en": ...}} has the column "translation.en"."""
        columns: dict[str, int] = {}
        rows = [Row(0, [])]
        for number, record in enumerate(records, 1):
            cells = [""] * len(columns)
            for key, text in _flatten(record, ""):
                if key not in columns:
                    columns[key] = len(columns)
                    cells.append("")
                    check_width(name, len(columns))
                cells[columns[key]] = text
            rows.append(Row(number, cells))
        if all(key.isdecimal() for key in columns):  # lists, of which the first may be a header
            return cls(name, rows[1:])
        rows[0].cells.extend(map(clean, columns))
        return cls(name, rows, headed=True)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{name} has over the limit of {MAX_COLUMNS:,} columns. Give each pair a row.")


def _flatten(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping | list):
        for inner, item in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from _flatten(item, f"{key}.{inner}" if key else str(inner))
    elif value is not None and not isinstance(value, bytes):
        yield key or "1", clean(str(value))

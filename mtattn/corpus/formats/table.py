"""What the reader of every format gives: rows of text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mtattn.corpus.formats.records import units_of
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
class Excluded:
    """A unit that its file marks as no finished translation."""

    unit: dict[str, str]
    reason: str


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]
    headed: bool = False  # the first row is known to name the columns
    separator: str | None = None  # its name, if a sentence could hold one by mistake
    excluded: dict[int, str] = field(default_factory=dict)  # by a row's number: why the file rules it out
    warnings: dict[int, str] = field(default_factory=dict)  # by column: what to say if that one is used

    @property
    def noun(self) -> str:
        """Return the word for what a row's number counts."""
        return "line" if self.separator else "row"

    def place(self, row: Row) -> str:
        return f"{self.name}, {self.noun} {row.number}"

    @classmethod
    def of_records(cls, name: str, records: Iterable[Any]) -> "Table":
        """A row for each unit in the records, and a column for each key."""
        columns: dict[str, int] = {}
        rows, excluded = [Row(0, [])], {}
        for record in records:
            if isinstance(record, Excluded):
                excluded[len(rows)] = record.reason
                record = record.unit
            for unit in units_of(record):
                for key in unit:
                    columns.setdefault(key, len(columns))
                check_width(name, len(columns))
                rows.append(Row(len(rows), [unit.get(key, "") for key in columns]))
        if all(key.isdecimal() for key in columns):  # lists, of which the first may be a header
            return cls(name, rows[1:])
        rows[0].cells.extend(map(clean, columns))
        return cls(name, rows, headed=True, excluded=excluded)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{name} has over the limit of {MAX_COLUMNS:,} columns. Give each pair a row.")

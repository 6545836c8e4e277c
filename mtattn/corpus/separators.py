"""Find the rows of a text table that have a separator too few or too many."""

from collections import Counter
from dataclasses import replace

from mtattn.corpus.formats.table import Row, Table
from mtattn.corpus.labels import looks_finished
from mtattn.errors import UserError
from mtattn.text.pairs import Note


def with_checked_separators(table: Table, close_gaps: bool, notes: list[Note]) -> Table:
    """With `close_gaps`, several separators between a row's only two cells count as one."""
    rows, separator = table.rows, table.separator
    if single := next((row for row in rows if len(row.cells) == 1 and row.cells[0]), None):
        raise UserError(
            f"{table.place(single)}: there is no {separator} between a sentence and its translation. Add it "
            "or remove the line. If the file holds one language only, give a source and a target file."
        )
    widths = Counter(len(row.cells) for row in rows if any(row.cells))
    if close_gaps and len(widths) > 1 and max(len(row.filled) for row in rows) == 2:
        rows = _without_stray_separators(table)
        widths = Counter(len(row.cells) for row in rows if any(row.cells))
    usual = max(widths, key=lambda width: (widths[width], -width), default=0)
    # A sentence with a bare separator spills into the next column. With commas that is the likely cause of
    # a wide row, so it is refused. With tabs, a note is as likely.
    if wide := next((row for row in rows if any(row.cells[usual:])), None):
        problem = f"{table.place(wide)}: this row has {len(wide.cells)} cells and most have {usual}."
        if separator != "tab":
            raise UserError(f"{problem} Put quotation marks around a sentence with a {separator} in it.")
        remedy = "If a sentence has a tab in it, make that a space. If a tab is doubled, remove one."
        notes.append(Note("a wide row", f"{problem} {remedy}"))
    return replace(table, rows=rows)


def _without_stray_separators(table: Table) -> list[Row]:
    """Move each row's two cells to the front, unless the second may be a note beside a blank translation."""
    full = [row for row in table.rows if len(row.filled) == 2]
    gapped = [row for row in full if row.cells[0] and not row.cells[1]]
    lined_up = len({row.filled[1] for row in gapped}) > max(1, 0.3 * len(full))  # by hand, with several tabs
    notes = {row.number for row in gapped if not (lined_up or all(map(looks_finished, row.filled)))}
    return [
        Row(row.number, row.filled) if len(row.filled) == 2 and row.number not in notes else row
        for row in table.rows
    ]

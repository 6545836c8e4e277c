"""Read Parquet and Excel files. Their libraries are large, so each is an optional dependency."""

import datetime
import importlib.util
import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mtattn.corpus.formats.table import Row, Table, check_width
from mtattn.corpus.unpacking import File, open_zip
from mtattn.errors import UserError, some_of
from mtattn.text.lines import clean
from mtattn.text.pairs import CELL_ERRORS

_EXCEL_ROWS = 1 << 20
_SHOWN_AS_STORED = ("General", "@", "yyyy-mm-dd")


def read_parquet(file: File) -> Table:
    def records() -> Iterator[dict[str, Any]]:
        from pyarrow.parquet import ParquetFile

        parquet = ParquetFile(file.stream)
        sizes = [parquet.metadata.row_group(n).total_byte_size for n in range(parquet.num_row_groups)]
        unpacked = sum(sizes) + parquet.metadata.num_rows
        file.check_expansion(unpacked)
        # A value that is stored once may be repeated in every row, so even one batch could be too large.
        size = min(max(file.most_unpacked // max([1, *sizes]), 1), 4096)
        for batch in parquet.iter_batches(size, use_threads=False):
            unpacked += batch.nbytes
            file.check_expansion(unpacked)
            yield from batch.to_pylist()

    with _reading(file, "Parquet", "pyarrow"):
        return Table.of_records(file.name, records())


def read_xlsx(file: File) -> Table:
    if "xl/workbook.xml" not in open_zip(file).namelist():
        raise UserError(f"{file.name} is a document, but not an Excel workbook. Save it as xlsx or CSV.")
    # Openpyxl warns of styles that it does not know.
    with _reading(file, "Excel", "openpyxl"), warnings.catch_warnings(action="ignore"):
        from openpyxl import load_workbook

        book = load_workbook(file.stream, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        tables = {sheet.title: _sheet(sheet, file.name) for sheet in visible}
    titles = [title for title, table in tables.items() if any(row.filled[1:] for row in table.rows)]
    if titles[1:]:
        raise UserError(
            f"{file.name} has several sheets that could hold pairs: {some_of(titles)}. Copy all pairs into "
            "one sheet, and hide or delete the others."
        )
    return tables[titles[0]] if titles else next(iter(tables.values()), Table(file.name, []))


def _sheet(sheet: Any, name: str) -> Table:
    from openpyxl.cell.read_only import ReadOnlyCell

    table = Table(name, [])
    sheet.reset_dimensions()  # Many programs store a wrong size for the sheet.
    # openpyxl would pad each row out to its last styled cell, which may be in column 16,384.
    sheet._get_row = lambda cells, *_: [ReadOnlyCell(sheet, **cell) for cell in cells]
    for number, cells in enumerate(itertools.islice(sheet.iter_rows(), _EXCEL_ROWS), 1):
        filled = {cell.column - 1: (cell, text) for cell in cells if (text := _text_of(cell))}
        width = max(filled, default=-1) + 1
        check_width(name, width)
        table.rows.append(Row(number, [filled[n][1] if n in filled else "" for n in range(width)]))
        for column, (cell, text) in filled.items():
            if cell.data_type in "nd" and cell.number_format not in _SHOWN_AS_STORED:
                table.warnings.setdefault(
                    column,
                    f'{name}: cell {cell.coordinate} is read as "{text}", though Excel shows it in the '
                    f"format {cell.number_format}. To keep such cells as they are shown, save the sheet "
                    "as CSV UTF-8",
                )
    return table


def _text_of(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    if cell.value is None or cell.value in CELL_ERRORS or cell.data_type == "e":
        return ""
    if isinstance(cell.value, datetime.datetime):
        return str(cell.value).removesuffix(" 00:00:00")
    # Excel may write a character beyond U+FFFF as two escapes, one for each half of its UTF-16.
    return clean(unescape(str(cell.value)).encode("utf-16", "surrogatepass").decode("utf-16", "ignore"))


@contextmanager
def _reading(file: File, kind: str, library: str) -> Iterator[None]:
    if not importlib.util.find_spec(library):
        raise UserError(
            f"{file.name} is in {kind}'s format, which needs one more package: pip install {library}"
        )
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # both libraries raise many kinds of exception for a damaged file
        raise UserError(
            f"{file.name} is not a whole {kind} file ({error!s:.100}). Get or save it again."
        ) from None

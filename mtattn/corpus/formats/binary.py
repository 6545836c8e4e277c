"""Parquet and Excel. Their libraries are large, so each is an extra."""

import datetime
import importlib.util
import itertools
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mtattn.corpus.formats.table import Row, Table, check_width
from mtattn.corpus.unpacking import File, open_zip
from mtattn.errors import UserError
from mtattn.text.lines import clean

log = logging.getLogger(__name__)

_EXCEL_ROWS = 1 << 20


def read_parquet(file: File) -> Table:
    def records() -> Iterator[dict[str, Any]]:
        from pyarrow.parquet import ParquetFile

        parquet = ParquetFile(file.stream)
        sizes = [parquet.metadata.row_group(n).total_byte_size for n in range(parquet.num_row_groups)]
        unpacked = sum(sizes) + parquet.metadata.num_rows
        file.check_expansion(unpacked)
        # A value that is stored once may stand in every row, so even one batch could be too large.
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
    with _reading(file, "Excel", "openpyxl"), warnings.catch_warnings(action="ignore"):  # about styles
        from openpyxl import load_workbook

        book = load_workbook(file.stream, read_only=True, data_only=True)
        sheets = {sheet.title: [*_rows(sheet, file.name)] for sheet in book.worksheets}
    filled = [title for title, rows in sheets.items() if any(len(row.filled) > 1 for row in rows)]
    title = max(filled, key=lambda title: len(sheets[title]), default="")
    if len(filled) > 1:
        log.warning(f'{file.name}: reading only the longest sheet, "{title}". Save any other as its own file')
    return Table(file.name, sheets.get(title, []))


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    from openpyxl.cell.cell import ERROR_CODES
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # many programs state them wrongly
    for number, values in enumerate(itertools.islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS), 1):
        cells = ["" if value in (None, *ERROR_CODES) else clean(unescape(_shown(value))) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        check_width(name, len(cells))
        yield Row(number, cells)


def _shown(value: object) -> str:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)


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
    except Exception as error:  # both libraries raise all sorts for a damaged file
        raise UserError(
            f"{file.name} is not a whole {kind} file ({error!s:.100}). Get or save it again."
        ) from None

"""Find the sentence pairs in a table, as a script, a person or a spreadsheet saved it."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mtattn.errors import UserError, counted
from mtattn.text.languages import Language, Languages, is_language_name
from mtattn.text.lines import clean

log = logging.getLogger(__name__)

_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma"}
_SAMPLE_ROWS = 200  # from which the separator is told
_TITLE_ROWS = 10  # that may stand above a header
_ROLES = (
    {"source", "src", "original", "input", "原文", "源语言"},
    {"target", "tgt", "trg", "translation", "reference", "ref", "output", "译文", "目标语言"},
)
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]|"")*+"(?![^\t\n])')


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Header:
    rows: int = 0  # how many it takes up, with any title
    columns: tuple[int, int] | None = None  # of the source and the target, if it names them


def read_table(
    lines: list[str], name: str, languages: Languages, columns: tuple[str, str] | None
) -> list[tuple[str, str]]:
    """The source and target of each row. A blank row gives two empty strings."""
    separator = _separator(lines)
    rows = _split(lines, separator, name)
    header = _find_header(rows, languages, name)
    if columns:
        header = _chosen_columns(rows, columns, header, name)
    if header.rows > 1:
        log.info(
            f"{name}: taking line {rows[header.rows - 1].line} as the header, and what is above as a title"
        )
    rows, named = rows[header.rows :], header.columns
    for row in rows:
        if len(row.cells) == 1 and row.filled:
            raise UserError(
                f"{name}, line {row.line}: there is no {_SEPARATORS[separator]} between a sentence and its "
                "translation. Add it or remove the line. If the file holds one language only, "
                "give a source and a target file."
            )
    used = _used_columns(rows)
    if not named and max((len(row.filled) for row in rows), default=0) == 2 and len(used) > 2:
        # Stray separators have pushed some rows' two sentences into other columns.
        rows, used = [Row(row.line, row.filled) if len(row.filled) == 2 else row for row in rows], [0, 1]
    _check_widths(rows, separator, name)
    source, target = named or _text_columns(rows, used)
    if others := set(used) - {source, target}:
        log.info(
            f"{name}: using columns {source + 1} and {target + 1}, ignoring {counted(len(others), 'other')}"
        )
    return [(row.cell(source), row.cell(target)) for row in rows]


def _separator(lines: list[str]) -> str:
    """A tab if the rows have one, since sentences hold none. Else whichever cuts the rows most evenly."""
    sample = [line for line in lines[:_SAMPLE_ROWS] if line.strip()]
    if 2 * sum("\t" in line.strip() for line in sample) >= len(sample):
        return "\t"

    def evenness(separator: str) -> float:
        rows = csv.reader(_for_csv(sample), delimiter=separator, skipinitialspace=True)
        widths = Counter(map(len, rows))
        return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()

    best = max(";,", key=evenness)
    return best if evenness(best) >= 0.5 else "\t"


def _for_csv(lines: list[str]) -> Iterator[str]:
    csv.field_size_limit(2**31 - 1)  # a quotation mark that is never closed makes one cell of the whole file
    return (line.replace("\r", " ").strip(" ") + "\n" for line in lines)


def _split(lines: list[str], separator: str, name: str) -> list[Row]:
    if separator == "\t" and not _quoted_by_spreadsheet("\n".join(lines)):
        return [Row(number, [*map(clean, line.split("\t"))]) for number, line in enumerate(lines, 1)]
    reader = csv.reader(_for_csv(lines), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, [*map(clean, cells)]))
            line = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{name}, line {line}: a cell opens with a quotation mark but does not end with one. "
            'Quote the whole cell and double the marks inside it (""), or separate the columns with tabs.'
        ) from None
    return rows


def _quoted_by_spreadsheet(text: str) -> bool:
    """Whether the quotation marks of a tab-separated file wrap its cells, or belong to its sentences.

    They wrap cells if all of them stand as a spreadsheet puts them, and for a spreadsheet's reasons:
    on every cell, or only on those that hold a quotation mark, a separator or a line break.
    """
    rest = _QUOTED_CELL.sub("", text)
    if '"' in rest or rest == text:
        return False
    return not rest.strip("\t\n0123456789") or all(
        re.search(r'[",;\n]|^ | $', cell[1:-1]) for cell in _QUOTED_CELL.findall(text)
    )


def _find_header(rows: list[Row], languages: Languages, name: str) -> Header:
    for count, row in enumerate(rows[: _TITLE_ROWS + 1], 1):
        source = _column_named(row, languages.source, _ROLES[0])
        target = _column_named(row, languages.target, _ROLES[1])
        if source is not None and target is not None and source != target:
            return Header(count, (source, target))
    # Other languages' names count only in the first full row: further down, "It" and "Es" are a pair.
    count, first = next(((n, row) for n, row in enumerate(rows, 1) if len(row.filled) > 1), (0, None))
    if first and count <= _TITLE_ROWS + 1 and all(map(is_language_name, first.filled)):
        log.warning(
            f"{name}, line {first.line}: skipped as a header, but it names other languages than expected"
        )
        return Header(count)
    return Header()


def _chosen_columns(rows: list[Row], columns: tuple[str, str], found: Header, name: str) -> Header:
    """The columns that the user gave, by number or by their header."""
    source, target = (column.casefold() for column in columns)
    if source.isdecimal() and target.isdecimal():
        width = max((len(row.cells) for row in rows), default=0)
        for number in (source, target):
            if len(number) > 9 or not 1 <= int(number) <= width:
                raise UserError(f"{name} has no column {number}. Choose among those it has, counting from 1.")
        return Header(found.rows, (int(source) - 1, int(target) - 1))
    for count, row in enumerate(rows[: _TITLE_ROWS + 1], 1):
        labels = [cell.casefold() for cell in row.cells]
        if source in labels and target in labels:
            return Header(count, (labels.index(source), labels.index(target)))
    raise UserError(
        f'{name} has no header with "{columns[0]}" and "{columns[1]}". Check them, or give numbers.'
    )


def _column_named(row: Row, language: Language, roles: set[str]) -> int | None:
    labels = [re.sub(r"[\s_]?(text|sentences?)[\s_]?", "", cell.casefold()) for cell in row.cells]
    for column, label in enumerate(labels):
        if re.fullmatch(r"\w+([-_]\w+)*( \(.+\))?", label) and Language.named(label) == language:
            return column
    return next((column for column, label in enumerate(labels) if label in roles), None)


def _used_columns(rows: list[Row]) -> list[int]:
    return sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})


def _text_columns(rows: list[Row], used: list[int]) -> tuple[int, int]:
    """The first two columns, passing over any that only number the rows."""
    text = [column for column in used if any(row.cell(column).strip("0123456789") for row in rows[1:])]
    source, target, *_ = text if len(text) >= 2 else used if len(used) >= 2 else (0, 1)
    return source, target


def _check_widths(rows: list[Row], separator: str, name: str) -> None:
    """A sentence with a bare separator in it spills into the next column.

    With commas that is the likely cause of a wide row, so it is refused. With tabs, a note is as likely.
    """
    widths = Counter(len(row.cells) for row in rows if row.filled)
    usual = max(widths, key=lambda width: (widths[width], -width), default=0)
    if wide := next((row for row in rows if any(row.cells[usual:])), None):
        problem = f"{name}, line {wide.line}: this row has {len(wide.cells)} cells and most have {usual}."
        if separator != "\t":
            raise UserError(
                f"{problem} Put quotation marks around a sentence with a {_SEPARATORS[separator]} in it."
            )
        log.warning(f"{problem} If a sentence has a tab in it, make that a space.")

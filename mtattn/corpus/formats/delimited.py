"""Text with a separator between its columns, as a script, a person, a spreadsheet or Anki saved it."""

import csv
import html
import re
from collections import Counter
from collections.abc import Iterator

from mtattn.corpus.formats.table import Row, Table, check_width
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe", "|||": "|||"}
_SAMPLE_ROWS = 200  # from which the separator is told
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]|"")*+"(?![^\t\n])')
# The lines with which Anki and Excel describe the rest.
_DIRECTIVE = re.compile(
    r'"?(?:#(separator|html|columns|deck|notetype|tags|if matches|\w+ column):|(sep)=)(.*)'
)


def read_delimited(file: File) -> Table:
    lines = [*file.lines()]
    directives: dict[str, str] = {}
    while len(directives) < len(lines) and (found := _DIRECTIVE.match(lines[len(directives)])):
        if (key := found[1] or "separator") in directives:
            break
        directives[key] = found[3]
    first, stated = len(directives) + 1, directives.get("separator", "").lower()
    del lines[: first - 1]
    named = (mark for mark, name in _SEPARATORS.items() if stated.startswith((mark, name)))
    separator = next(named, None) or _separator(lines)
    rows = _split(lines, separator, file.name, first, declared=bool(directives))
    check_width(file.name, max((len(row.filled) for row in rows), default=0))
    if "columns" in directives:
        rows.insert(0, Row(first - 1, [*map(clean, directives["columns"].split(separator))]))
    if directives:
        rows = [_anki_fields(row, directives) for row in rows]
    return Table(file.name, rows, "columns" in directives, _SEPARATORS[separator])


def _anki_fields(row: Row, directives: dict[str, str]) -> Row:
    """Without the columns that name a note's deck, tags and the like, and without its formatting."""
    others = {value.strip() for key, value in directives.items() if key.endswith(" column")}
    cells = ["" if str(number) in others else cell for number, cell in enumerate(row.cells, 1)]
    if directives.get("html", "").startswith("true"):
        spaced = (re.sub(r"<(br|div)\b", r" \g<0>", cell) for cell in cells)
        cells = [clean(html.unescape(re.sub(r"<[^<>]*>|\[sound:[^][]*\]", "", cell))) for cell in spaced]
    return Row(row.number, cells)


def _separator(lines: list[str]) -> str:
    """A tab if the rows have one, since sentences hold none. Else whichever cuts the rows most evenly."""
    sample = [line for line in lines[:_SAMPLE_ROWS] if line.strip()]
    for mark in ("|||", "\t"):
        if 2 * sum(mark in line.strip() for line in sample) >= len(sample):
            return mark

    def evenness(separator: str) -> float:
        rows = csv.reader(_for_csv(sample), delimiter=separator, skipinitialspace=True)
        widths = Counter(map(len, rows))
        return max((count for width, count in widths.items() if width > 1), default=0) / widths.total()

    best = max(";,|", key=evenness)
    return best if evenness(best) >= 0.5 else "\t"


def _for_csv(lines: list[str]) -> Iterator[str]:
    csv.field_size_limit(2**31 - 1)  # a quotation mark that is never closed makes one cell of the whole file
    return (line.replace("\r", " ").strip(" ") + "\n" for line in lines)


def _split(lines: list[str], separator: str, name: str, first: int, declared: bool) -> list[Row]:
    if separator == "|||" or (separator == "\t" and not _quoted_by_spreadsheet("\n".join(lines), declared)):
        return [Row(number, [*map(clean, line.split(separator))]) for number, line in enumerate(lines, first)]
    reader = csv.reader(_for_csv(lines), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], first
    try:
        for cells in reader:
            rows.append(Row(line, [*map(clean, cells)]))
            line = reader.line_num + first
    except csv.Error:
        raise UserError(
            f"{name}, line {line}: a cell opens with a quotation mark but does not end with one. "
            'Quote the whole cell and double the marks inside it (""), or separate the columns with tabs.'
        ) from None
    return rows


def _quoted_by_spreadsheet(text: str, declared: bool) -> bool:
    """Whether the quotation marks of a tab-separated file wrap its cells, or belong to its sentences.

    They wrap cells if all of them stand as a spreadsheet puts them, and for a spreadsheet's reasons:
    on every cell, or only on those that hold a quotation mark, a separator or a line break.
    A file that has `declared` its format, as Anki's do, needs no such reason.
    """
    rest = _QUOTED_CELL.sub("", text)
    if '"' in rest or rest == text:
        return False
    if declared or not rest.strip("\t\n0123456789"):
        return True
    return all(re.search(r'[",;\n]|^ | $', cell[1:-1]) for cell in _QUOTED_CELL.findall(text))

"""Read text files with a separator between the columns, such as CSV, TSV and Anki's exported flashcards."""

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
_SAMPLE_ROWS = 200  # The separator is chosen from this many rows.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
# The lines at the top of a file in which Anki or Excel describes its format, such as "#separator:tab".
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
    """Return a row from the flashcard program Anki, with only the text of the card left in it.

    Cells with other data, such as the card's deck or tags, are emptied, and HTML formatting is removed.
    `directives` holds the settings from the top of the file, which say where these are.
    """
    others = {value.strip() for key, value in directives.items() if key.endswith(" column")}
    cells = ["" if str(number) in others else cell for number, cell in enumerate(row.cells, 1)]
    if directives.get("html", "").startswith("true"):
        spaced = (re.sub(r"<(br|div)\b", r" \g<0>", cell) for cell in cells)
        cells = [clean(html.unescape(re.sub(r"<[^<>]*>|\[sound:[^][]*\]", "", cell))) for cell in spaced]
    return Row(row.number, cells)


def _separator(lines: list[str]) -> str:
    """Guess which separator stands between the columns of these lines: "|||", a tab, ";", "," or "|".

    "|||" or a tab is chosen if at least half of the lines have it. Otherwise, choose the separator that gives
    the most lines the same number of columns. If none fits, return a tab.
    """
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
            last = reader.line_num + first - 1
            if last > line and _has_swallowed_rows(cells, separator):
                raise UserError(
                    f"{name}, line {line}: a quotation mark opens a cell here, and the next one is on line "
                    f"{last}, so the rows between them would become one sentence. Remove the stray mark. "
                    "If it really is one sentence, put it on one line."
                )
            rows.append(Row(line, [*map(clean, cells)]))
            line = reader.line_num + first
    except csv.Error:
        raise UserError(
            f"{name}, line {line}: a cell opens with a quotation mark but does not end with one. "
            'Quote the whole cell and double the marks inside it (""), or separate the columns with tabs.'
        ) from None
    return rows


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """Tell whether a CSV cell with line breaks is really several rows, merged by a stray quotation mark.

    That is assumed if the cell's lines seem to contain column separators. A comma inside a sentence has a
    space after it and no full stop before it. A comma that breaks this rule is taken for a separator.
    """
    several = [cell for cell in cells if "\n" in cell]
    if len(several) != 1 or 2 * len(several[0].encode()) < len("".join(cells).encode()):
        return False
    mark = re.escape(separator)
    between_columns = mark if separator == "\t" else rf"[.!?。！？]{mark} ?\S|\D{mark}\S|{mark}[^\s\d]"
    lines = [line for line in several[0].split("\n") if line.strip()]
    are_rows = [bool(re.search(between_columns, line)) for line in lines]
    return len(lines) > 1 and (all(are_rows[1:]) or all(are_rows[:-1]))  # The first or last is half a row.


def _quoted_by_spreadsheet(text: str, declared: bool) -> bool:
    """Tell whether the quotation marks in a tab-separated file enclose cells, and are not part of sentences.

    Every quotation mark must be placed as a spreadsheet program would place it. Such a program quotes either
    every cell, or only the cells that hold a quotation mark, a separator or a line break. If the file has
    `declared` its format in its first lines, as files from the flashcard program Anki do, any cell may be
    quoted.
    """
    rest, cells = _QUOTED_CELL.sub("", text), _QUOTED_CELL.findall(text)
    if '"' in rest or not cells:
        return False
    if with_tabs := [cell for cell in cells if "\t" in cell]:
        # One sentence may open a quotation, and another may close it. Then a row loses a column, or two
        # rows become one.
        tabs = {line.count("\t") for line in _QUOTED_CELL.sub("x", text).split("\n") if line.strip()}
        if len(tabs) > 1 or 0 in tabs or any(_has_swallowed_rows([cell], "\t") for cell in with_tabs):
            return False
    if declared or not rest.strip("\t\n0123456789"):
        return True
    return all(re.search(r'[",;\t\n]|^ | $', cell[1:-1]) for cell in cells)

"""Read text files with a separator between the columns, such as CSV, TSV and Anki's exported flashcards."""

import csv
import html
import re
from collections import Counter
from collections.abc import Iterator

from mtattn.corpus.formats.table import Row, Table, check_width
from mtattn.errors import UserError
from mtattn.text.lines import clean

_SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe", "|||": "|||"}
_SAMPLE_ROWS = 200  # The separator is chosen from this many rows.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
# The lines at the top of a file in which Anki or Excel describes its format, such as "#separator:tab".
_DIRECTIVE = re.compile(
    r'"?(?:#(separator|html|columns|deck|notetype|tags|if matches|\w+ column):|(sep)=)(.*)'
)


def read_csv(lines: list[str], name: str) -> Table | None:
    """Return the table in these lines, or None if it is plain TSV without quoting or directives."""
    directives: dict[str, str] = {}
    while len(directives) < len(lines) and (found := _DIRECTIVE.match(lines[len(directives)])):
        if (key := found[1] or "separator") in directives:
            break
        directives[key] = found[3]
    first, stated = len(directives) + 1, directives.get("separator", "").lower()
    lines = lines[first - 1 :]
    named = (mark for mark, word in _SEPARATORS.items() if stated.startswith((mark, word)))
    separator = next(named, None) or _separator(lines)
    is_quoted = separator != "|||" and (
        separator != "\t" or _quoted_by_spreadsheet("\n".join(lines), bool(directives))
    )
    if is_quoted:
        rows = _quoted_rows(lines, separator, name, first)
    elif separator != "\t" or directives:
        rows = [Row(number, [*map(clean, line.split(separator))]) for number, line in enumerate(lines, first)]
    else:
        return None
    check_width(name, max((len(row.filled) for row in rows), default=0))
    if "columns" in directives:
        rows.insert(0, Row(first - 1, [*map(clean, directives["columns"].split(separator))]))
    if directives:
        rows = [_anki_fields(row, directives) for row in rows]
    return Table(name, rows, "columns" in directives, _SEPARATORS[separator])


def _anki_fields(row: Row, directives: dict[str, str]) -> Row:
    """Keep only the text of a flashcard from Anki, without its deck, its tags or its HTML."""
    others = {value.strip() for key, value in directives.items() if key.endswith(" column")}
    cells = ["" if str(number) in others else cell for number, cell in enumerate(row.cells, 1)]
    if directives.get("html", "").startswith("true"):
        spaced = (re.sub(r"<(br|div)\b", r" \g<0>", cell) for cell in cells)
        cells = [clean(html.unescape(re.sub(r"<[^<>]*>|\[sound:[^][]*\]", "", cell))) for cell in spaced]
    return Row(row.number, cells)


def _separator(lines: list[str]) -> str:
    """Guess the separator: "|||" or a tab if half the lines have it, else what gives the most even rows."""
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


def _quoted_rows(lines: list[str], separator: str, name: str, first: int) -> list[Row]:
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

    A comma inside a sentence has a space after it and no stop before it. Any other is taken for a separator.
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
    """Tell whether the quotation marks of a TSV enclose cells, and are not part of the sentences.

    A spreadsheet quotes either every cell or just those that need it. Anki, which has `declared` its format,
    may quote any.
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

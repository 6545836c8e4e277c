"""Find a table's header, and tell which columns hold sentences and which hold numbers, ids and the like."""

import itertools
import re
from collections.abc import Sequence

from mtattn.corpus.formats.table import Row, Table
from mtattn.corpus.labels import could_be_label, read_label
from mtattn.text.languages import Languages, tag_of_code
from mtattn.text.pairs import sample

TITLE_ROWS = 10  # the most rows of title that may stand above a header
NOT_TEXT = {
    "numbers": re.compile(r"[\W\d_]*\d[\W\d_]*+|-?[\d.]+e[-+]?\d+", re.IGNORECASE),
    "ids": re.compile(r"(?=.*\d)[\w.:#/-]+(?<!\.)|\w+([._]\w\w+)+", re.ASCII),
    "addresses": re.compile(r"(https?://|www\.)\S+|[\w.+-]+@[\w.-]+|CC[- ](BY|0)\b.*"),
}


def header_rows(table: Table, languages: Languages) -> int:
    """Count the rows above a table's data: the header, and any title above it."""
    if table.headed:
        return 1
    top = {count: row for count, row in enumerate(table.rows[: TITLE_ROWS + 1], 1) if len(row.filled) > 1}
    for count, row in top.items():
        neighbours = [top[near] for near in (count - 1, count + 1) if near in top]
        if _names_both_sides(row, neighbours, languages):
            return count
    # A less clear header is accepted only in the first row with several cells. Further down, "It" and "Es"
    # are an English word and its German translation, and not the codes of Italian and Spanish.
    count = min(top, default=0)
    if not count or not all(map(could_be_label, top[count].filled)):
        return 0
    is_header = _names_languages(top[count], languages) or _heads_numbers(
        top[count], table.rows[count:][:200]
    )
    return count if is_header else 0


def _names_both_sides(row: Row, neighbours: list[Row], languages: Languages) -> bool:
    sides: tuple[set[int], set[int]] = set(), set()
    for column, cell in enumerate(row.cells):
        if any(neighbour.cell(column) == cell for neighbour in neighbours):
            continue  # a column of language codes names a language in every row
        label = read_label(cell)
        for role, language in enumerate((languages.source, languages.target)):
            is_ours = label.language in (languages.source, languages.target)
            if cell.casefold() == language.tag or (
                label.language == language if is_ours else label.role == role
            ):
                sides[role].add(column)
    return all(sides) and len(sides[0] | sides[1]) > 1


def _names_languages(row: Row, languages: Languages) -> bool:
    """Tell whether each cell names another language, or one has the full name of one of ours."""
    labels = [read_label(cell) for cell in row.filled]
    named = [label.language for label in labels if label.language]
    if len(set(map(str, named))) < len(named):
        return False  # "English", "Englisch" is a word with its translation, and not a header
    could_be_words = any(len(cell) == 3 or (len(cell) == 2 and cell.istitle()) for cell in row.filled)
    in_full = {label.language for label in labels if not label.by_code}
    return (len(named) == len(labels) and not could_be_words) or bool(
        in_full & {languages.source, languages.target}
    )


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Tell whether the row has a word above a column of numbers, ids or addresses."""
    contents = contents_of(below)
    if len(contents) < 3 or any(map(str.isdecimal, row.filled)):
        return False
    heads = [row.cell(column) for column, content in contents.items() if content in NOT_TEXT]
    if contents.get(0) in NOT_TEXT and not row.cell(0):  # pandas leaves its index without a name
        return True
    return any(head and content_of([head]) in ("text", "codes") for head in heads)


def contents_of(rows: Sequence[Row]) -> dict[int, str]:
    """Return what each column holds: "text", a kind in NOT_TEXT, "codes", "labels" or a few "notes"."""
    rows = sample([row for row in rows if any(row.cells)], 1000)
    cells: dict[int, list[str]] = {}
    for row in rows:
        for column in itertools.compress(itertools.count(), row.cells):
            cells.setdefault(column, []).append(row.cells[column])
    return {
        column: "notes" if 4 * len(filled) < len(rows) else content_of(filled)
        for column, filled in sorted(cells.items())
    }


def content_of(cells: list[str]) -> str:
    for name, pattern in NOT_TEXT.items():
        if sum(bool(pattern.fullmatch(cell[:200])) for cell in cells) >= 0.9 * len(cells):
            return name
    values = set(cells)
    if all(map(_is_language_code, values)):
        return "codes"
    is_constant = len(values) == 1 and len(cells) > 1
    is_repeated = is_constant or 4 * len(values) <= len(cells)
    return "labels" if is_repeated and all(map(could_be_label, values)) else "text"


def _is_language_code(cell: str) -> bool:
    found = re.fullmatch(r"([a-z]{2,3})([-_]\w{2,4})?", cell)
    return bool(found and tag_of_code(found[1]))

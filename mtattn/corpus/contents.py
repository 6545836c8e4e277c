"""What a table's columns hold: sentences, or numbers, ids, addresses, codes and the like."""

import itertools
import re
from collections.abc import Sequence

from mtattn.corpus.formats.table import Row
from mtattn.corpus.labels import could_be_label
from mtattn.text.languages import tag_of_code
from mtattn.text.pairs import sample

NOT_TEXT = {
    "numbers": re.compile(r"[\W\d_]*\d[\W\d_]*+|-?[\d.]+e[-+]?\d+", re.IGNORECASE),
    "ids": re.compile(r"(?=.*\d)[\w.:#/-]+(?<!\.)|\w+([._]\w\w+)+", re.ASCII),
    "addresses": re.compile(r"(https?://|www\.)\S+|[\w.+-]+@[\w.-]+|CC[- ](BY|0)\b.*"),
}


def contents_of(rows: Sequence[Row]) -> dict[int, str]:
    """What each column that is in use holds."""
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

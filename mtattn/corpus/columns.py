"""Decide which two columns of a table are the source and the target, whatever format it came in."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mtattn.corpus.formats.table import Row, Table
from mtattn.corpus.headers import could_be_label, looks_finished, read_label
from mtattn.errors import UserError, counted
from mtattn.text.identify import CLEAR, evidence_for
from mtattn.text.languages import Language, Languages, tag_of_code
from mtattn.text.pairs import Pair, sample

log = logging.getLogger(__name__)

_TITLE_ROWS = 10  # that may stand above a header
_NOT_TEXT = {
    "numbers": re.compile(r"[\W\d_]*\d[\W\d_]*+|-?[\d.]+e[-+]?\d+", re.IGNORECASE),
    "ids": re.compile(r"(?=.*\d)[\w.:#/-]+(?<!\.)", re.ASCII),
    "addresses": re.compile(r"(https?://|www\.)\S+|[\w.+-]+@[\w.-]+|CC[- ](BY|0)\b.*"),
}


@dataclass(frozen=True)
class Chosen:
    pairs: list[Pair]  # a blank row gives two empty strings
    columns: tuple[int, int]  # counted from 1


def choose_columns(table: Table, languages: Languages, asked: tuple[str, str] | None, option: str) -> Chosen:
    """By what the user `asked` for with that `option`, or else by the header, or else by what is in them."""
    start, columns = _asked_for(table, asked) if asked else (None, None)
    start = _header_rows(table, languages) if start is None else start
    header = table.rows[start - 1] if start else Row(0, [])
    if start > 1:
        log.info(f"{table.place(header)} is taken as the header, and what is above as a title")
    table = replace(table, rows=table.rows[start:])
    if table.separator:
        table = _checked(table, close_gaps=not (asked or start))
    contents = _contents(table.rows)
    if not columns:
        columns = _choose(table, header, contents, languages, option)
    source, target = columns
    if others := contents.keys() - {source, target}:
        ignored = counted(len(others), "other")
        log.info(f"{table.name}: using columns {source + 1} and {target + 1}, ignoring {ignored}")
    return Chosen([Pair(row.cell(source), row.cell(target)) for row in table.rows], (source + 1, target + 1))


def _choose(
    table: Table, header: Row, contents: dict[int, str], languages: Languages, option: str
) -> tuple[int, int]:
    if len(contents) < 2:
        return 0, 1
    texts = [column for column, content in contents.items() if content == "text"]
    if len(texts) < 2:  # a task such as dates or spelt-out numbers
        others = sorted(
            contents.keys() - {*texts}, key=lambda column: (contents[column] != "numbers", -column)
        )
        named = [column for each in _named(header, [*contents], languages) for column in each]
        texts = sorted([*dict.fromkeys([*texts, *named, *others])][:2])
    sources, targets = _named(header, texts, languages)
    rest = [column for column in texts if column not in sources + targets]
    choices = [(a, b) for a in sources or rest or texts for b in targets or rest or texts if a != b]
    if len(texts) == 2 or not choices:
        choices = choices[:1] or [(texts[0], texts[1])]

    rows, sides = sample(table.rows), (languages.source, languages.target)

    def misfits(columns: tuple[int, int]) -> int:
        cells = ([row.cell(column) for row in rows] for column in columns)
        return sum(evidence_for(*each) < -CLEAR for each in zip(cells, sides, strict=True))

    source, target = min(choices[:50], key=misfits) if len(choices) > 1 else choices[0]
    example = next((row for row in table.rows if row.cell(source) and row.cell(target)), table.rows[0])
    quoted = (f'"{example.cell(column)[:80]}"' for column in (source, target))
    shown = f"columns {source + 1} and {target + 1}: {' → '.join(quoted)}"
    if len(choices) > 1:
        log.warning(f"{table.name} has {len(texts)} columns of text. Using {shown}. Choose with {option}")
    for column, language in zip((source, target), sides, strict=True):
        label, content = read_label(header.cell(column)), contents[column]
        if label.language not in (None, language.tag):
            log.warning(
                f"{table.place(header)}: skipped as a header, but it names other languages than "
                f"{sides[0].tag} and {sides[1].tag}. Using {shown}"
            )
            break
        other = source + target - column
        beside_sentences = 2 * sum(looks_finished(row.cell(other)) for row in rows) > len(rows)
        if content in (*_NOT_TEXT, "labels") and beside_sentences and not language.character_tokens:
            log.warning(
                f"{table.name}: column {column + 1} holds {content}, not sentences, but there is no other. "
                f"Using {shown}. If that is meant, say so with {option}"
            )
    return source, target


def _named(header: Row, among: Sequence[int], languages: Languages) -> tuple[list[int], list[int]]:
    """The columns that the header offers for the source, and for the target. A language outranks a role."""
    labels = {column: read_label(header.cell(column)) for column in among}
    ours = {languages.source.tag, languages.target.tag}

    def offered(language: Language, role: int) -> list[int]:
        spoken = [column for column, label in labels.items() if label.language == language.tag]
        free = spoken or [column for column, label in labels.items() if label.language not in ours]
        return [column for column in free if labels[column].role == role] or spoken

    return offered(languages.source, 0), offered(languages.target, 1)


def _header_rows(table: Table, languages: Languages) -> int:
    """How many rows the header takes up, with any title above it."""
    if table.headed:
        return 1
    top = [(count, row) for count, row in enumerate(table.rows[: _TITLE_ROWS + 1], 1) if len(row.filled) > 1]
    for count, row in top:
        neighbours = [other for at, other in top if abs(at - count) == 1]
        # A column of language codes names a language in every row.
        own = [n for n, cell in enumerate(row.cells) if all(other.cell(n) != cell for other in neighbours)]
        sources, targets = _named(row, own, languages)
        if any(source != target for source in sources for target in targets):
            return count
    # A header that says less counts only in the first full row: further down, "It" and "Es" are a pair.
    if not top or not all(map(could_be_label, top[0][1].filled)):
        return 0
    count, row = top[0]
    labels = [*map(read_label, row.filled)]
    spoken = [label.language for label in labels if label.language]
    by_name = {label.language for label in labels if not label.by_code}
    all_languages = len({*spoken}) == len(labels) and all(
        len(cell) != 3 and (len(cell) > 3 or not cell.istitle()) for cell in row.filled
    )
    one_of_ours = len({*spoken}) == len(spoken) and by_name & {languages.source.tag, languages.target.tag}
    below = _contents(table.rows[count : count + 200])
    over_numbers = any(
        content in _NOT_TEXT and (cell or not column) and _content([cell]) in ("text", "codes")
        for column, content in below.items()
        for cell in [row.cell(column)]
    ) and not any(map(str.isdecimal, row.filled))
    return count if all_languages or one_of_ours or (over_numbers and len(below) > 2) else 0


def _asked_for(table: Table, columns: tuple[str, str]) -> tuple[int | None, tuple[int, int]]:
    """The columns that the user gave by number or by label and, if by label, the rows down to the header."""
    source, target = (column.casefold() for column in columns)
    if source.isdecimal() and target.isdecimal():
        width = max((len(row.cells) for row in table.rows), default=0)
        for number in (source, target):
            if len(number) > 9 or not 1 <= int(number) <= width:
                raise UserError(
                    f"{table.name} has no column {number}. Choose among those it has, counting from 1."
                )
        return None, (int(source) - 1, int(target) - 1)
    for count, row in enumerate(table.rows[: _TITLE_ROWS + 1], 1):
        whole = [cell.casefold() for cell in row.cells]
        for labels in (whole, [label.rpartition(".")[2] for label in whole]):
            if source in labels and target in labels:
                return count, (labels.index(source), labels.index(target))
    raise UserError(
        f'{table.name} has no header with "{columns[0]}" and "{columns[1]}". Check them, or give numbers.'
    )


def _contents(rows: Sequence[Row]) -> dict[int, str]:
    """What each column that is in use holds."""
    rows = sample([row for row in rows if any(row.cells)], 1000)
    cells: dict[int, list[str]] = {}
    for row in rows:
        for column in itertools.compress(itertools.count(), row.cells):
            cells.setdefault(column, []).append(row.cells[column])
    return {
        column: "notes" if 4 * len(filled) < len(rows) else _content(filled)
        for column, filled in sorted(cells.items())
    }


def _content(cells: list[str]) -> str:
    for name, pattern in _NOT_TEXT.items():
        if sum(bool(pattern.fullmatch(cell[:200])) for cell in cells) >= 0.9 * len(cells):
            return name
    values = {*cells}
    if all(
        re.fullmatch(r"[a-z]{2,3}([-_]\w{2,4})?", each) and tag_of_code(re.split("[-_]", each)[0])
        for each in values
    ):
        return "codes"
    repeated = len(values) == 1 < len(cells) or 4 * len(values) <= len(cells)
    return "labels" if repeated and all(map(could_be_label, values)) else "text"


def _checked(table: Table, close_gaps: bool) -> Table:
    """Look for rows of a text file with a separator too few or too many."""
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
        log.warning(
            f"{problem} If a sentence has a tab in it, make that a space. If a tab is doubled, remove one."
        )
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

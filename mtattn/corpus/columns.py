"""Choose which column of a table holds the sources, and which holds their translations.

The user's choice comes first. Without one, the header's labels decide, and without those, the content.
"""

import itertools
import logging
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from mtattn.corpus.formats.table import Row, Table, check_width
from mtattn.corpus.headers import NOT_TEXT, TITLE_ROWS, contents_of, header_rows
from mtattn.corpus.labels import looks_finished, read_label
from mtattn.errors import UserError, counted, listing
from mtattn.text.languages import CLEAR, Language, Languages, evidence_for, tag_of_code
from mtattn.text.pairs import Ledger, Note, Pair, sample

# The columns that hold the source, or the target. Usually there is one. There may be several, such as en-US
# and en-GB, if few rows fill more than one of them.
Side = list[int]
_MOST_TRIED = 50  # At most this many pairs of columns are compared.


def choose_columns(table: Table, languages: Languages, asked: tuple[str, str] | None, option: str) -> Ledger:
    """Return the table's rows as pairs. Messages name `option` as the way to choose other columns."""
    notes: list[Note] = []
    start, sides = _asked_for(table, asked) if asked else (None, None)
    start = header_rows(table, languages) if start is None else start
    header = table.rows[start - 1] if start else Row(0, [])
    if start > 1:
        text = f"{table.place(header)} is taken as the header, and what is above as a title"
        notes.append(Note("a title", text, logging.INFO))
    table, origins = replace(table, rows=table.rows[start:]), list[int]()
    if table.separator:
        table = with_checked_separators(table, asked in (None, ("2", "1")) and not start, notes)
    if not sides:
        table, header, origins = spread_by_language(table, header)
    wanted = languages.source, languages.target
    chooser = _Chooser(table, header, contents_of(table.rows), wanted, option, notes)
    source, target = sides or chooser.choose()
    first, second = ((origins[side[0]] if origins else side[0]) + 1 for side in (source, target))
    if others := chooser.contents.keys() - {*source, *target}:
        text = f"{table.name}: using columns {first} and {second}, ignoring {counted(len(others), 'other')}"
        notes.append(Note(f"columns {first} and {second}", text, logging.INFO))
    for column in sorted(table.warnings.keys() & {*source, *target}):
        notes.append(Note("a formatted cell", table.warnings[column]))
    return replace(chooser.ledger(source, target), notes=notes, swapped_columns=(second, first))


@dataclass(frozen=True)
class _Chooser:
    """Chooses the columns of one table. A `role` is 0 for the source, and 1 for the target."""

    table: Table
    header: Row
    contents: dict[int, str]
    languages: tuple[Language, Language]
    option: str
    notes: list[Note]

    def choose(self) -> list[Side]:
        sides = [self._by_language(role) for role in (0, 1)]
        if sides[0] and sides[0] == sides[1]:  # source and target share a language, and matched one column
            sides[0 if read_label(self.header.cell(sides[0][0])).role == 1 else 1] = []
        if all(sides):
            return sides
        if len(self.contents) < 2 and not self.header.cells:
            return [[0], [1]]
        return self._by_content(sides)

    def ledger(self, source: Side, target: Side) -> Ledger:
        rows, (first, second) = self.table.rows, map(_text_in, (source, target))
        units, numbers = (
            [Pair(first(row), second(row)) for row in rows],
            array("q", (row.number for row in rows)),
        )
        ledger = Ledger(self.table.name, units, numbers=numbers, noun=self.table.noun)
        others = [
            column
            for column in set(range(len(self.header.cells))) - {*source, *target}
            if self._names_a_language(column) and self.contents.get(column, "text") in ("text", "notes")
        ]
        for index, (row, pair) in enumerate(zip(rows, ledger.units, strict=True)):
            if row.number in self.table.excluded:
                ledger.reasons[index] = self.table.excluded[row.number]
            elif others and not all(pair) and any(map(row.cell, others)):
                ledger.reasons[index] = f"it has other languages, but no {self.languages[bool(pair.source)]}"
        return ledger

    def _by_language(self, role: int) -> Side:
        """Return the columns whose header names the language of this role."""
        language, cells = self.languages[role], dict(enumerate(self.header.cells))
        labels = {column: read_label(cell) for column, cell in cells.items()}
        columns = language.best_matches({column: label.language for column, label in labels.items()})
        columns = columns or [column for column, cell in cells.items() if cell.casefold() == language.tag]
        if len(self.contents) > 2 and not self._is_task(role):  # "id" above numbers is not Indonesian
            columns = [column for column in columns if self.contents.get(column) not in NOT_TEXT]
        preferences: list[Callable[[int], bool]] = [
            lambda column: self.contents.get(column) in ("text", "notes"),
            lambda column: labels[column].role == role,
            lambda column: str(labels[column].language) == str(language),
            lambda column: getattr(labels[column].language, "script", None) == language.script,
            lambda column: cells[column].casefold() == language.name,
        ]
        columns.sort(key=lambda column: [not prefers(column) for prefers in preferences])
        while len(columns) > 1 and self._are_rivals(columns):
            if not preferences:
                raise self._refusal(f"several columns could be {language}")
            columns = list(filter(preferences.pop(0), columns)) or columns
        if columns and not any(map(_text_in(columns), self.table.rows)):
            raise self._refusal(f"there is no {language} text: its column is empty")
        return columns

    def _are_rivals(self, columns: Side) -> bool:
        """Tell whether most rows fill several of these columns, so that they cannot be merged."""
        counts = Counter(sum(bool(row.cell(column)) for column in columns) for row in self.table.rows)
        return counts.total() - counts[0] > 2 * counts[1]

    def _is_task(self, role: int) -> bool:
        """Tell whether this side may hold something other than sentences, such as dates."""
        language = self.languages[role]
        return language.character_tokens or not tag_of_code(language.tag) or len(set(self.languages)) == 1

    def _names_a_language(self, column: int) -> bool:
        return read_label(self.header.cell(column)).is_surely_a_language

    def _by_content(self, sides: list[Side]) -> list[Side]:
        """Fill in each side that the header does not name, by the content of the columns."""
        missing = [role for role, side in enumerate(sides) if not side]
        free = [column for column in self.contents if not self._names_a_language(column)]
        free = [column for column in free if column not in sides[0] + sides[1]]
        texts = [column for column in free if self.contents[column] == "text"]
        rest = sorted(
            set(free) - set(texts), key=lambda column: (self.contents[column] != "numbers", -column)
        )
        usable = sorted([*texts, *rest][: max(len(texts), len(missing))])
        if len(usable) < len(missing):
            offered = {read_label(self.header.cell(column)).role for column in usable}
            lacking = listing(str(self.languages[role]) for role in set(missing) - offered or missing)
            raise self._refusal(f"there is no column of {lacking}")

        def options(role: int) -> list[int]:
            roles = {column: read_label(self.header.cell(column)).role for column in usable}
            own = [column for column in usable if roles[column] == role]
            return sides[role][:1] or own or [column for column in usable if roles[column] is None] or usable

        choices = [pair for pair in itertools.product(options(0), options(1)) if pair[0] != pair[1]]
        choices = choices or list(itertools.permutations(usable, 2))
        chosen = choices[0]
        if len(usable) > len(missing) and len(choices) > 1:
            chosen = min(choices[:_MOST_TRIED], key=self._misfits)
            self._show(chosen)
        for role in missing:
            self._require_sentences(chosen[role], chosen[1 - role], role)
        return [side or [column] for side, column in zip(sides, chosen, strict=True)]

    def _misfits(self, columns: tuple[int, int]) -> int:
        """Count how many of the two columns (source, target) seem to be in the wrong language."""
        sides = ([row.cell(column) for row in sample(self.table.rows)] for column in columns)
        return sum(evidence_for(*side) < -CLEAR for side in zip(sides, self.languages, strict=True))

    def _show(self, columns: tuple[int, int]) -> None:
        example = next((row for row in self.table.rows if all(map(row.cell, columns))), self.table.rows[0])
        quoted = " → ".join(f'"{example.cell(column)[:80]}"' for column in columns)
        text = (
            f"{self.table.name} has more than two columns of text. Using columns {columns[0] + 1} and "
            f"{columns[1] + 1}: {quoted}. Choose with {self.option}"
        )
        self.notes.append(Note("more columns of text", text))

    def _require_sentences(self, column: int, other: int, role: int) -> None:
        language, rows = self.languages[role], sample(self.table.rows)
        is_named = read_label(self.header.cell(column)).role is not None
        if self._is_task(role) or is_named or self.contents[column] in ("text", "notes"):
            return
        beside_sentences = 2 * sum(looks_finished(row.cell(other)) for row in rows) > len(rows)
        if beside_sentences or self._names_a_language(other):
            raise self._refusal(f"there is no {language}: column {column + 1} holds {self.contents[column]}")

    def _refusal(self, cause: str) -> UserError:
        labels = [f'"{label[:40]}"' for label in self.header.filled[:20]]
        known = f" Its labels are {listing(labels, 'and')}." if labels else ""
        return UserError(
            f"{self.table.name}: {cause}.{known} Check the two languages, or choose with {self.option}."
        )


def _text_in(side: Side) -> Callable[[Row], str]:
    if len(side) == 1:
        return lambda row: row.cell(side[0])
    return lambda row: next(filter(None, map(row.cell, side)), "")


def _asked_for(table: Table, columns: tuple[str, str]) -> tuple[int | None, list[Side]]:
    """Find the columns that the user named. For names, also return the number of rows down to the header."""
    source, target = (column.casefold() for column in columns)
    if source.isdecimal() and target.isdecimal():
        width = max((len(row.cells) for row in table.rows), default=0)
        for number in (source, target):
            if len(number) > 9 or not 1 <= int(number) <= width:
                raise UserError(
                    f"{table.name} has no column {number}. Choose among those it has, counting from 1."
                )
        return None, [[int(source) - 1], [int(target) - 1]]
    for count, row in enumerate(table.rows[: TITLE_ROWS + 1], 1):
        whole = [cell.casefold() for cell in row.cells]
        for labels in (whole, [label.rpartition(".")[2] for label in whole]):
            if source in labels and target in labels:
                return count, [[labels.index(source)], [labels.index(target)]]
    raise UserError(
        f'{table.name} has no header with "{columns[0]}" and "{columns[1]}". Check them, or give numbers.'
    )


def spread_by_language(table: Table, header: Row) -> tuple[Table, Row, list[int]]:
    """Give each language its own column, if the rows state their languages in columns of codes.

    Return the table, its header, and the original index of each new column.
    """
    contents, sides = contents_of(table.rows) if header.cells else {}, []
    for role in (0, 1):
        own = [column for column in contents if read_label(header.cell(column)).role == role]
        codes, texts = ([column for column in own if contents[column] == kind] for kind in ("codes", "text"))
        if len(codes) != 1 or len(texts) != 1:
            return table, header, []
        sides.append((codes[0], texts[0]))
    columns: dict[str, int] = {}
    rows = []
    for row in table.rows:
        unit = {
            f"{name}.{row.cell(code)}": row.cell(text)
            for name, (code, text) in zip(("source", "target"), sides, strict=True)
        }
        for label in unit:
            columns.setdefault(label, len(columns))
        check_width(table.name, len(columns))
        rows.append(Row(row.number, [unit.get(label, "") for label in columns]))
    origins = [sides[label.startswith("target")][1] for label in columns]
    return replace(table, rows=rows, warnings={}), Row(header.number, list(columns)), origins


def with_checked_separators(table: Table, close_gaps: bool, notes: list[Note]) -> Table:
    """Refuse a row with too few or too many separators. An extra tab gets only a warning."""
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
    # An unquoted separator inside a sentence gives its row an extra cell. With commas, that is the likely
    # cause of an extra cell, so the file is refused. With tabs, the extra cell is as likely to be a comment.
    if wide := next((row for row in rows if any(row.cells[usual:])), None):
        problem = f"{table.place(wide)}: this row has {len(wide.cells)} cells and most have {usual}."
        if separator != "tab":
            raise UserError(f"{problem} Put quotation marks around a sentence with a {separator} in it.")
        remedy = "If a sentence has a tab in it, make that a space. If a tab is doubled, remove one."
        notes.append(Note("a wide row", f"{problem} {remedy}"))
    return replace(table, rows=rows)


def _without_stray_separators(table: Table) -> list[Row]:
    """Remove the empty cells of each row with two texts, unless the second may be a comment."""
    full = [row for row in table.rows if len(row.filled) == 2]
    gapped = [row for row in full if row.cells[0] and not row.cells[1]]
    # The user may have typed extra tabs to make the columns look straight.
    lined_up = len({row.filled[1] for row in gapped}) > max(1, 0.3 * len(full))
    notes = {row.number for row in gapped if not (lined_up or all(map(looks_finished, row.filled)))}
    return [
        Row(row.number, row.filled) if len(row.filled) == 2 and row.number not in notes else row
        for row in table.rows
    ]

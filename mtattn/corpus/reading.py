"""Read sentence pairs from files: a source file with a target file, or a table that holds both sides.

Plain text and TSV are read here. Each harder job is one call: archives in unpacking.py, other formats in
formats/, the choice of columns in columns.py, and warnings in checks.py.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mtattn.config.schema import AlignedFiles, Entry, Files, TableFile, entries_of
from mtattn.corpus import formats
from mtattn.corpus.checks import check_parts, entry_with
from mtattn.corpus.columns import choose_columns
from mtattn.corpus.file_checks import check_encoding, check_text
from mtattn.corpus.formats.delimited import read_csv
from mtattn.corpus.formats.table import Row, Side, Table, check_width
from mtattn.corpus.pairing import check_sides, paired_by_key
from mtattn.corpus.unpacking import File, aligned_members, expanded, only_file, unpacked
from mtattn.errors import UserError, counted
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding, clean
from mtattn.text.pairs import HeldOut, Ledger, Note, Pair

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    encoding: Encoding = field(default_factory=Encoding)
    columns: tuple[str, str] | None = None

    @property
    def columns_option(self) -> str:
        """Return the name of the setting that chooses the columns: "--columns" or "data.columns"."""
        return self.encoding.option.replace("encoding", "columns")


def read_parts(
    parts: Mapping[str, Files], languages: Languages, options: ReadOptions
) -> dict[str, list[Ledger]]:
    """Read the files of each part, such as "train", and warn of what looks wrong in them."""
    entries = {part: expanded(entries_of(files)) for part, files in parts.items()}
    tables = {entry for own in entries.values() for entry in own if not isinstance(entry, AlignedFiles)}
    ledgers = {
        part: [_read_entry(entry, languages, options, part != "train", len(tables) == 1) for entry in own]
        for part, own in entries.items()
    }
    has_own_columns = any(isinstance(table, TableFile) for table in tables)
    check_parts(ledgers, languages, options.encoding, None if has_own_columns else options.columns_option)
    return ledgers


def _read_entry(
    entry: Entry, languages: Languages, options: ReadOptions, is_scored: bool, is_only_table: bool
) -> Ledger:
    if isinstance(entry, AlignedFiles):
        source, target = (_open_side(path, options.encoding) for path in (entry.source, entry.target))
        ledger, files = _paired(source[0], target[0], languages), [source[1], target[1]]
    else:
        path, columns = (entry, options.columns) if isinstance(entry, Path) else (entry.file, entry.columns)
        option = options.columns_option
        if not (is_only_table and isinstance(entry, Path)):  # That option would change the other tables too.
            option = f"an entry for this file, such as {entry_with(path, (1, 2))}"
        with unpacked(path, options.encoding) as members:
            if files := aligned_members(members, path, languages):
                ledger = _paired(_read_side(files[0]), _read_side(files[1]), languages)
                if columns:
                    text = f"{options.columns_option} has no effect on {path}, which holds aligned files"
                    ledger.notes.append(Note("columns of a zip", text))
            else:
                files = [only_file(members, path)]
                ledger = replace(
                    choose_columns(_read_table(files[0]), languages, columns, option), table=path
                )
    ledger.notes += dict.fromkeys(note for file in files for note in file.remarks(is_scored))
    while ledger.units and not any(ledger.units[-1]) and len(ledger.units) - 1 not in ledger.reasons:
        ledger.units.pop()  # Blank lines at the end of a file are not pairs.
    return ledger


def _read_table(file: File) -> Table:
    if table := formats.read_table(file):
        return table
    lines = list(file.lines())
    if table := read_csv(lines, file.name):
        return table
    rows = [Row(number, [*map(clean, line.split("\t"))]) for number, line in enumerate(lines, 1)]
    check_width(file.name, max((len(row.filled) for row in rows), default=0))
    return Table(file.name, rows, separator="tab")


def _open_side(path: Path, encoding: Encoding) -> tuple[Side, File]:
    with unpacked(path, encoding) as members:
        return _read_side(file := only_file(members, path)), file


def _read_side(file: File) -> Side:
    return formats.read_side(file) or Side(file.name, [clean(line) for line in file.lines()])


def _paired(source: Side, target: Side, languages: Languages) -> Ledger:
    check_sides(source, target, languages)
    if source.ids or source.times:
        return paired_by_key(source, target, languages)
    shared = min(len(source.texts), len(target.texts))
    if any(source.texts[shared:]) or any(target.texts[shared:]):
        raise UserError(
            f"{source.name} has {counted(len(source.texts), 'line')} but {target.name} has "
            f"{len(target.texts):,}. Each line needs its translation on the same line of the other file."
        )
    return Ledger(f"{source.name} and {target.name}", list(map(Pair, source.texts, target.texts)))


def read_sentences(path: Path, encoding: Encoding) -> list[str]:
    """Read a file in one language, to translate or to score."""
    side, file = _open_side(path, encoding)
    if side.ids or side.times:
        raise UserError(
            f"{path} is keyed by ids or times, which cannot be used here. Give a sentence a line."
        )
    notes = [*file.remarks(is_scored=True), *check_text(side.texts, side.name)]
    for note in [*notes, *check_encoding(side.texts, side.name, encoding.name, encoding.option)]:
        log.log(note.level, note.text)
    return side.texts


def read_translations(path: Path, encoding: Encoding, test: HeldOut) -> list[str]:
    """Read a translation for each test sentence. The file may have lines for merged and blank pairs too."""
    lines = read_sentences(path, encoding)
    for wanted in (test.firsts, [True] * len(test.sources)):
        if len(lines) >= len(wanted) and not any(lines[len(wanted) :]):
            return [line for line, first in zip(lines, wanted, strict=False) if first]
    raise UserError(
        f"{path} has {counted(len(lines), 'line')} but the test has {counted(len(test.firsts), 'pair')}. "
        "It needs one translation for each, in the same order."
    )

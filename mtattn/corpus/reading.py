"""Read sentence pairs from any number of corpus files.

A "table" is one file with both sources and targets. "Aligned files" are a source file and a target file.
"""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mtattn.config.schema import AlignedFiles, Entry, Files, TableFile, entries_of
from mtattn.corpus.columns import choose_columns
from mtattn.corpus.file_checks import check_encoding, check_parallel, check_scripts, check_text, look_swapped
from mtattn.corpus.formats import read_side, read_table
from mtattn.corpus.formats.table import Side
from mtattn.corpus.labels import read_label
from mtattn.corpus.pairing import paired
from mtattn.corpus.summary import say_notes, some_names, warn_of_faulty_pairs, warn_of_skipped
from mtattn.corpus.unpacking import File, expanded, unpacked
from mtattn.errors import UserError, counted, listing
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding
from mtattn.text.pairs import HeldOut, Ledger, Note, sample

log = logging.getLogger(__name__)

_MOST_ADVISED = 10  # the most config entries that one warning suggests


@dataclass(frozen=True)
class ReadOptions:
    """The user's settings for reading corpus files: the text encoding, and the source and target columns."""

    encoding: Encoding = field(default_factory=Encoding)
    columns: tuple[str, str] | None = None

    @property
    def columns_option(self) -> str:
        """Return the name of the setting that chooses a table's columns: "--columns" or "data.columns"."""
        return self.encoding.option.replace("encoding", "columns")


def read_parts(
    parts: Mapping[str, Files], languages: Languages, options: ReadOptions
) -> dict[str, list[Ledger]]:
    """Read the corpus files for "train", "dev" and "test", and log warnings about what looks wrong in them.

    Return a list of Ledgers for each key of `parts`. A Ledger holds the sentence pairs of one table file, or
    of one source file with its target file.
    """
    entries = {part: expanded(entries_of(files)) for part, files in parts.items()}
    tables = {entry for own in entries.values() for entry in own if not isinstance(entry, AlignedFiles)}
    ledgers = {
        part: [_read_entry(entry, languages, options, part != "train", len(tables) == 1) for entry in own]
        for part, own in entries.items()
    }
    every = list({ledger.name: ledger for own in ledgers.values() for ledger in own}.values())
    has_own_columns = any(isinstance(table, TableFile) for table in tables)
    _warn_of_swapped_tables(ledgers, languages, None if has_own_columns else options.columns_option)
    say_notes(every)
    warn_of_skipped([one for part, own in ledgers.items() if part != "train" for one in own], "unit")
    warn_of_faulty_pairs(every, languages)
    return ledgers


def read_sentences(path: Path, encoding: Encoding) -> list[str]:
    """Read the sentences of a file in one language, in their order."""
    notes: list[Note] = []
    side = _read_side(path, encoding, notes, is_scored=True)
    if side.ids or side.times:
        raise UserError(
            f"{path} is keyed by ids or times, which cannot be used here. Give a sentence a line."
        )
    notes += check_text(side.texts, side.name)
    notes += check_encoding(side.texts, side.name, encoding.name, encoding.option)
    for note in notes:
        log.log(note.level, note.text)
    return side.texts


def read_translations(path: Path, encoding: Encoding, test: HeldOut) -> list[str]:
    """Read a file of translations of a test set, and return one translation for each sentence of `test`.

    Test pairs with the same source may have been merged into one test sentence with several references. The
    file may have a line for each original pair, or a line for each merged sentence.
    """
    lines = read_sentences(path, encoding)
    for wanted in (test.firsts, [True] * len(test.sources)):
        if len(lines) >= len(wanted) and not any(lines[len(wanted) :]):
            return [line for line, first in zip(lines, wanted, strict=False) if first]
    blank = [number for number, pair in zip(test.numbers, test.pairs, strict=True) if not any(pair)]
    if blank and len(lines) == len(test.sources) - len(blank):
        log.info(f"note: pair {blank[0]:,} of the test is a blank line, and {path} leaves blank lines out")
        rest = iter(lines)
        return [next(rest) if any(pair) else "" for pair in test.pairs]
    raise UserError(
        f"{path} has {counted(len(lines), 'line')} but the test has {counted(len(test.firsts), 'pair')}. "
        "It needs one translation for each, in the same order."
    )


def describe(files: Files) -> str:
    return ", ".join(map(str, entries_of(files)))


def _read_entry(
    entry: Entry, languages: Languages, options: ReadOptions, is_scored: bool, is_only_table: bool
) -> Ledger:
    """Read and check the sentence pairs of one table file, or of one source file with its target file.

    The returned Ledger holds the pairs, and its `notes` hold any warnings for the user. `is_scored` is true
    for dev and test files.
    """
    notes: list[Note] = []
    if isinstance(entry, AlignedFiles):
        source, target = (
            _read_side(path, options.encoding, notes, is_scored) for path in (entry.source, entry.target)
        )
        ledger, swap = paired(source, target, languages), "Exchange the two files"
    else:
        path, columns = (entry, options.columns) if isinstance(entry, Path) else (entry.file, entry.columns)
        option = options.columns_option
        if not (is_only_table and isinstance(entry, Path)):  # That option would change the other tables too.
            option = f"an entry for this file, such as {_entry_with(path, (1, 2))}"
        ledger = _read_table(path, languages, replace(options, columns=columns), option, notes, is_scored)
        swap = "Unpack it, and give its two files the other way round"
    units = ledger.units
    while units and not any(units[-1]) and len(units) - 1 not in ledger.reasons:
        units.pop()
    if not any(map(all, ledger.kept)):
        warn_of_skipped([ledger], "unit")
        raise UserError(f"there is no sentence with a translation in {ledger.name}. Check what is in there.")
    ledger.notes += [*notes, *_check_file(ledger, languages, options.encoding, swap)]
    halves = (
        [n for n, pair in enumerate(units) if any(pair) != all(pair) and n not in ledger.reasons]
        if is_scored
        else []
    )
    if halves:  # Training skips such a pair, but a test scores it.
        problem = f"one side is blank in {counted(len(halves), 'pair')}, first in {ledger.place(halves[0])}"
        ledger.notes.append(Note("half blank", f"{ledger.name}: {problem}. Check the files there"))
    return ledger


def _check_file(ledger: Ledger, languages: Languages, encoding: Encoding, swap: str) -> Iterator[Note]:
    """Yield warnings about faults that affect a whole corpus file, such as a wrong encoding or shifted lines.

    `ledger` holds the file's sentence pairs. `swap` is the advice to give if the source file and the target
    file seem to be swapped.
    """
    name, pairs = ledger.name, sample(ledger.kept, 5000)
    sources, targets = zip(*pairs, strict=True)
    yield from check_encoding(sources + targets, name, encoding.name, encoding.option)
    if look_swapped(pairs, languages):
        ledger.is_swapped = ledger.has_wrong_sides = True
        if not ledger.table:
            yield Note("swapped", f"{name}: {_swapped_sides(languages)}. {swap}")
    elif wrong := list(check_scripts(pairs, name, languages)):
        ledger.has_wrong_sides = True
        yield from wrong
    yield from check_parallel(ledger)
    yield from check_text(sources, f"{name}: the source side")
    yield from check_text(targets, f"{name}: the target side")


def _swapped_sides(languages: Languages) -> str:
    source, target = languages.source.tag, languages.target.tag
    return (
        f'the sides look swapped. The source looks like "{target}" and the target like "{source}", but the '
        f"task is {source} to {target}"
    )


def _warn_of_swapped_tables(
    parts: Mapping[str, list[Ledger]], languages: Languages, option: str | None
) -> None:
    """Warn about the table files whose source and target columns seem swapped, and say how to fix them.

    `option` names the setting that chooses the columns of all tables at once. The warning suggests it only if
    all tables need the same change.
    """
    tables = [ledger for own in parts.values() for ledger in own if ledger.table]
    if not (swapped := [ledger for ledger in tables if ledger.is_swapped]):
        return
    if option and len(swapped) == len(tables) and len({one.swapped_columns for one in tables}) == 1:
        remedy = "Set {} to {},{}".format(option, *swapped[0].swapped_columns)
    else:
        entries = [
            f"{_entry_with(one.table, one.swapped_columns)} to the list in data.{part}"
            for part, own in parts.items()
            for one in own
            if one.table and one.is_swapped
        ]
        remedy = f"Add {listing(entries[:_MOST_ADVISED], 'and')}"
        if len(entries) > _MOST_ADVISED:
            remedy += ", and likewise for the others. The file in such an entry may be a pattern"
    names = some_names(swapped, tables) if swapped[1:] else swapped[0].name
    log.warning(f"{names}: {_swapped_sides(languages)}. {remedy}")


def _entry_with(path: Path, columns: tuple[int, int]) -> str:
    """Return the config text that chooses the columns of one file, as in {file: "a.tsv", columns: [2, 1]}."""
    return (
        f"{{file: {json.dumps(path.as_posix(), ensure_ascii=False)}, columns: [{columns[0]}, {columns[1]}]}}"
    )


def _read_table(
    path: Path, languages: Languages, options: ReadOptions, option: str, notes: list[Note], is_scored: bool
) -> Ledger:
    """Read the sentence pairs of one file that holds both the source sentences and their translations.

    The file is a table, or a zip that contains a source file and a target file. Messages for the user are
    added to `notes`, and name `option` as the way to choose other columns. `is_scored` is true for dev and
    test files.
    """
    with unpacked(path, options.encoding) as files:
        if aligned := _aligned_members(files, path, languages):
            if options.columns:
                text = f"{options.columns_option} has no effect on {path}, which holds aligned files"
                notes.append(Note("columns of a zip", text))
            ledger = paired(read_side(aligned[0]), read_side(aligned[1]), languages)
            notes += aligned[0].notes  # The members of a zip share one list.
            return ledger
        table = read_table(file := _only(files, path))
    notes += _notes_on(file, is_scored)
    return replace(choose_columns(table, languages, options.columns, option, notes), table=path)


def _aligned_members(files: Sequence[File], path: Path, languages: Languages) -> list[File]:
    """Return [source file, target file] from the files of a zip, or [] if it does not hold both.

    They are recognised by the language codes at the ends of their names, as in train.en and train.de.
    """
    labels = {n: read_label(file.name.rpartition(".")[2]).language for n, file in enumerate(files)}
    sources, targets = languages.source.best_matches(labels), languages.target.best_matches(labels)
    if not (sources and targets) or len(files) == 1:
        return []
    members = [files[n] for n in dict.fromkeys(sources + targets)]
    if len(members) != 2 or sources == targets or _of_two_sets(*members):
        names = listing([file.name.removeprefix(f"{path}/") for file in members[:12]], "and")
        raise UserError(
            f"{path} holds {names}, which are not one set of two files. Unpack it, and name the two to read."
        )
    return members


def _of_two_sets(source: File, target: File) -> bool:
    """Tell whether two files' names point to different splits of a corpus, as dev.en and train.de do."""
    parts = [
        re.findall(r"(?<![a-z])(train|dev|val|valid|test|tst)(?![a-z])", file.name)
        for file in (source, target)
    ]
    return parts[0] != parts[1]


def _read_side(path: Path, encoding: Encoding, notes: list[Note], is_scored: bool) -> Side:
    with unpacked(path, encoding) as files:
        side = read_side(file := _only(files, path))
    notes += _notes_on(file, is_scored)
    return side


def _notes_on(file: File, is_scored: bool) -> list[Note]:
    if not (is_scored and file.unclean):
        return file.notes
    text = (
        f"note: {file.name} has decomposed letters or invisible characters. It is scored as cleaned "
        "text (NFC), so sacreBLEU's own score of this file may be lower."
    )
    return [*file.notes, Note("cleaned", text, logging.INFO)]


def _only(files: Sequence[File], path: Path) -> File:
    if len(files) != 1:
        names = listing([Path(file.name).name for file in files[:5]] or ["nothing"], "and")
        raise UserError(f"{path} holds {names}, not just one file. Unpack it, and name the file to read.")
    return files[0]

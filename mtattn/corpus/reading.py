"""Read sentence pairs from any number of tables and aligned files."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mtattn.config.schema import AlignedFiles, Files, entries_of
from mtattn.corpus.columns import choose_columns
from mtattn.corpus.formats import read_side, read_table
from mtattn.corpus.formats.side import Side
from mtattn.corpus.globs import expanded
from mtattn.corpus.labels import read_label
from mtattn.corpus.pairing import paired
from mtattn.corpus.parallel import check_parallel
from mtattn.corpus.suspicions import check_encoding, check_sides, check_text
from mtattn.corpus.unpacking import File, unpacked
from mtattn.errors import UserError, counted, listing
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding
from mtattn.text.pairs import HeldOut, Ledger, sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """What the user said about the files."""

    encoding: Encoding = field(default_factory=Encoding)
    columns: tuple[str, str] | None = None
    is_scored: bool = False

    @property
    def columns_option(self) -> str:
        return self.encoding.option.replace("encoding", "columns")


def read_files(files: Files, languages: Languages, reading: Reading) -> list[Ledger]:
    """A ledger for each table, and for each two aligned files."""
    return [_read_checked(entry, languages, reading) for entry in expanded(entries_of(files))]


def read_held_out(files: Files, languages: Languages, reading: Reading) -> list[Ledger]:
    """Dev or test pairs. A blank one is scored like any other, so say if one is only half there."""
    ledgers = read_files(files, languages, Reading(reading.encoding, reading.columns, is_scored=True))
    for ledger in ledgers:
        warn_of_skipped(ledger, "unit")
        if halves := [number for number, pair in enumerate(ledger.kept, 1) if any(pair) and not all(pair)]:
            log.warning(
                f"{ledger.name}: one side is blank in {counted(len(halves), 'pair')}, "
                f"first in pair {halves[0]}. Check the files there"
            )
    return ledgers


def warn_of_skipped(ledger: Ledger, noun: str) -> None:
    for reason, count in ledger.skipped.items():
        log.warning(f"{ledger.name}: skipped {counted(count, noun)}: {reason}")


def read_sentences(path: Path, encoding: Encoding) -> list[str]:
    """One language's sentences, in their order."""
    side = _read_side(path, Reading(encoding, is_scored=True))
    if side.ids or side.times:
        raise UserError(
            f"{path} is keyed by ids or times, which cannot be used here. Give a sentence a line."
        )
    check_text(side.texts, side.name)
    check_encoding(side.texts, side.name, encoding.name, encoding.option)
    return side.texts


def read_translations(path: Path, encoding: Encoding, test: HeldOut) -> list[str]:
    """More references, or another system's output: a line for each test pair, or for each sentence."""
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


def _read_checked(entry: Path | AlignedFiles, languages: Languages, reading: Reading) -> Ledger:
    if isinstance(entry, Path):
        ledger, swap = _read_one(entry, languages, reading)
    else:
        source, target = (_read_side(path, reading) for path in (entry.source, entry.target))
        ledger, swap = paired(source, target, languages), "Exchange the two files"
    name, units = ledger.name, ledger.units
    while units and not any(units[-1]) and len(units) - 1 not in ledger.reasons:
        units.pop()
    if not any(map(all, pairs := ledger.kept)):
        warn_of_skipped(ledger, "unit")
        raise UserError(f"there is no sentence with a translation in {name}. Check what is in there.")
    sources, targets = zip(*sample(pairs, 5000), strict=True)
    check_encoding(sources + targets, name, reading.encoding.name, reading.encoding.option)
    check_sides(pairs, name, languages, swap)
    check_parallel(pairs, name)
    check_text(sources, f"{name}: the source side")
    check_text(targets, f"{name}: the target side")
    return ledger


def _read_one(path: Path, languages: Languages, reading: Reading) -> tuple[Ledger, str]:
    """The pairs, and how the user could exchange their sides."""
    with unpacked(path, reading.encoding) as files:
        if aligned := _aligned_members(files, path, languages):
            if reading.columns:
                log.warning(f"{reading.columns_option} has no effect on {path}, which holds aligned files")
            return paired(read_side(aligned[0]), read_side(aligned[1]), languages), "Check the files"
        table = read_table(file := _only(files, path))
        _note_cleaning(file, reading)
    ledger, swapped = choose_columns(table, languages, reading.columns, reading.columns_option)
    return ledger, f"Set {reading.columns_option} to {swapped}"


def _aligned_members(files: Sequence[File], path: Path, languages: Languages) -> list[File]:
    """The source and the target in a zip whose files end in their languages' codes, as OPUS makes them."""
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
    """As dev.en and train.de are."""
    parts = [
        re.findall(r"(?<![a-z])(train|dev|val|valid|test|tst)(?![a-z])", file.name)
        for file in (source, target)
    ]
    return parts[0] != parts[1]


def _read_side(path: Path, reading: Reading) -> Side:
    with unpacked(path, reading.encoding) as files:
        side = read_side(file := _only(files, path))
    _note_cleaning(file, reading)
    return side


def _note_cleaning(file: File, reading: Reading) -> None:
    if reading.is_scored and file.unclean:
        log.info(
            f"note: {file.name} has decomposed letters or invisible characters. It is scored as cleaned "
            "text (NFC), so sacreBLEU's own score of this file may be lower."
        )


def _only(files: Sequence[File], path: Path) -> File:
    if len(files) != 1:
        names = listing([Path(file.name).name for file in files[:5]] or ["nothing"], "and")
        raise UserError(f"{path} holds {names}, not just one file. Unpack it, and name the file to read.")
    return files[0]

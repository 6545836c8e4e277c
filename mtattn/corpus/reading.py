"""Read sentence pairs from one table or from two aligned files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mtattn.config.schema import AlignedFiles
from mtattn.corpus.columns import choose_columns
from mtattn.corpus.formats import read_sentences, read_table
from mtattn.corpus.suspicions import check_encoding, check_sides, check_text
from mtattn.corpus.unpacking import File, unpacked
from mtattn.errors import UserError, counted, listing
from mtattn.text.languages import Languages, tag_of_code
from mtattn.text.lines import Encoding
from mtattn.text.pairs import HeldOut, Pair, sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """What the user said about the files."""

    encoding: Encoding = field(default_factory=Encoding)
    columns: tuple[str, str] | None = None

    @property
    def columns_option(self) -> str:
        return self.encoding.option.replace("encoding", "columns")


def read_pairs(files: Path | AlignedFiles, languages: Languages, reading: Reading) -> list[Pair]:
    """Every pair in order. Blank ones keep their place, except at the end."""
    if isinstance(files, Path):
        pairs, swap = _read_one(files, languages, reading)
    else:
        sides = (_read_side(path, reading.encoding) for path in (files.source, files.target))
        pairs, swap = _align(*sides), "Exchange the two files"
    while pairs and not any(pairs[-1]):
        pairs.pop()
    name = describe(files)
    if not any(map(all, pairs)):
        raise UserError(f"there is no sentence with a translation in {name}. Check what is in there.")
    sources, targets = zip(*sample(pairs, 5000), strict=True)
    check_encoding(sources + targets, name, reading.encoding.name, reading.encoding.option)
    check_sides(pairs, name, languages, swap)
    check_text(sources, f"{name}: the source side")
    check_text(targets, f"{name}: the target side")
    return pairs


def read_held_out(files: Path | AlignedFiles, languages: Languages, reading: Reading) -> list[Pair]:
    """Dev or test pairs. None is dropped, so say if one is only half there."""
    pairs = read_pairs(files, languages, reading)
    if halves := [number for number, pair in enumerate(pairs, 1) if any(pair) and not all(pair)]:
        log.warning(
            f"{describe(files)}: one side is blank in {counted(len(halves), 'pair')}, "
            f"first in pair {halves[0]}. Such pairs are scored as they are."
        )
    return pairs


def read_translations(path: Path, encoding: Encoding, test: HeldOut) -> list[str]:
    """More references, or another system's output: a line for each test pair, or for each sentence."""
    name, lines = _read_side(path, encoding)
    check_text(lines, name)
    check_encoding(lines, name, encoding.name, encoding.option)
    for wanted in (test.firsts, [True] * len(test.sources)):
        if len(lines) >= len(wanted) and not any(lines[len(wanted) :]):
            return [line for line, first in zip(lines, wanted, strict=False) if first]
    raise UserError(
        f"{path} has {counted(len(lines), 'line')} but the test has {counted(len(test.firsts), 'pair')}. "
        "It needs one translation for each, in the same order."
    )


def describe(files: Path | AlignedFiles) -> str:
    return str(files) if isinstance(files, Path) else f"{files.source} and {files.target}"


def _read_one(path: Path, languages: Languages, reading: Reading) -> tuple[list[Pair], str]:
    """The pairs, and how the user could exchange their sides."""
    with unpacked(path, reading.encoding) as files:
        by_ending = {tag_of_code(file.name.rpartition(".")[2].split("_")[0].lower()): file for file in files}
        sides = [by_ending.get(language.tag) for language in (languages.source, languages.target)]
        if sides[0] and sides[1] and sides[0] != sides[1]:  # a zip of aligned files, as OPUS makes them
            if reading.columns:
                log.warning(f"{reading.columns_option} has no effect on {path}, which holds aligned files")
            return _align(*((file.name, read_sentences(file)) for file in sides if file)), "Check the files"
        table = read_table(_only(files, path))
    chosen = choose_columns(table, languages, reading.columns, reading.columns_option)
    return chosen.pairs, f"Set {reading.columns_option} to {chosen.columns[1]},{chosen.columns[0]}"


def _read_side(path: Path, encoding: Encoding) -> tuple[str, list[str]]:
    with unpacked(path, encoding) as files:
        file = _only(files, path)
        top = file.text_start().splitlines()[:100]
        tabular = sum("\t" in line.strip() or " ||| " in line or line.startswith('{"') for line in top)
        if tabular > max(2, 0.9 * len(top)):
            log.warning(f"{path} looks like a table, but each whole line is read as one sentence")
        return file.name, read_sentences(file)


def _only(files: Sequence[File], path: Path) -> File:
    if len(files) != 1:
        names = listing([Path(file.name).name for file in files[:5]] or ["nothing"], "and")
        raise UserError(f"{path} holds {names}, not just one file. Unpack it, and name the file to read.")
    return files[0]


def _align(source: tuple[str, list[str]], target: tuple[str, list[str]]) -> list[Pair]:
    (source_name, sources), (target_name, targets) = source, target
    shared = min(len(sources), len(targets))
    if any(sources[shared:]) or any(targets[shared:]):
        raise UserError(
            f"{source_name} has {counted(len(sources), 'line')} but {target_name} has {len(targets):,}. "
            "Each line needs its translation on the same line of the other file."
        )
    return [*map(Pair, sources, targets)]

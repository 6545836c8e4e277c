"""Read sentence pairs from one table or from two aligned files."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from mtattn.config.schema import AlignedFiles
from mtattn.corpus.table import read_table
from mtattn.errors import UserError, counted
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding, clean, read_lines
from mtattn.text.pairs import Pair

log = logging.getLogger(__name__)

_SAMPLE_PAIRS = 200  # whose script is checked


@dataclass(frozen=True)
class Reading:
    """What the user said about the files."""

    encoding: Encoding = field(default_factory=Encoding)
    columns: tuple[str, str] | None = None


def read_pairs(files: Path | AlignedFiles, languages: Languages, reading: Reading) -> list[Pair]:
    """Every pair in order. Blank ones keep their place, except at the end."""
    if isinstance(files, Path):
        rows = read_table(read_lines(files, reading.encoding), str(files), languages, reading.columns)
    else:
        rows = _read_aligned(files, reading.encoding)
    while rows and not any(rows[-1]):
        rows.pop()
    if not any(map(all, rows)):
        raise UserError(
            f"there is no sentence with a translation in {describe(files)}. Check what is in there."
        )
    sample = rows[:: len(rows) // _SAMPLE_PAIRS + 1]
    for index, (side, language) in enumerate([("source", languages.source), ("target", languages.target)]):
        if not language.could_be("".join(row[index] for row in sample)):
            log.warning(
                f'{describe(files)}: the {side} side does not look like "{language.tag}". '
                "Check the language tags, and the order of the columns or files."
            )
    return [Pair(*row) for row in rows]


def read_held_out(files: Path | AlignedFiles, languages: Languages, reading: Reading) -> list[Pair]:
    """Dev or test pairs. None is dropped, so say if one is only half there."""
    pairs = read_pairs(files, languages, reading)
    if halves := [number for number, pair in enumerate(pairs, 1) if any(pair) and not all(pair)]:
        log.warning(
            f"{describe(files)}: one side is blank in {counted(len(halves), 'pair')}, "
            f"first in pair {halves[0]}. Such pairs are scored as they are."
        )
    return pairs


def read_translations(path: Path, encoding: Encoding, expected: int) -> list[str]:
    """Another system's output, one line for each test pair."""
    lines = [*map(clean, read_lines(path, encoding))]
    if len(lines) < expected or any(lines[expected:]):
        raise UserError(
            f"{path} has {counted(len(lines), 'line')} but the test has {counted(expected, 'pair')}. "
            "It needs one translation for each, in the same order."
        )
    return lines[:expected]


def describe(files: Path | AlignedFiles) -> str:
    return str(files) if isinstance(files, Path) else f"{files.source} and {files.target}"


def _read_aligned(files: AlignedFiles, encoding: Encoding) -> list[tuple[str, str]]:
    sources, targets = ([*map(clean, read_lines(path, encoding))] for path in (files.source, files.target))
    shared = min(len(sources), len(targets))
    if any(sources[shared:]) or any(targets[shared:]):
        raise UserError(
            f"{files.source} has {counted(len(sources), 'line')} but {files.target} has {len(targets):,}. "
            "Each line needs its translation on the same line of the other file."
        )
    return list(zip(sources, targets, strict=False))

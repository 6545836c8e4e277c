"""Check the pairs that were read, and warn of what looks wrong. No check knows a file's format."""

import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from mtattn.corpus.file_checks import check_encoding, check_parallel, check_scripts, check_text, look_swapped
from mtattn.corpus.messages import say_notes, some_names, warn_of_faulty_pairs, warn_of_skipped
from mtattn.errors import UserError, counted, listing
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding
from mtattn.text.pairs import Ledger, Note, sample

log = logging.getLogger(__name__)

_MOST_ADVISED = 10  # the most config entries that one warning suggests


def check_parts(
    parts: Mapping[str, list[Ledger]], languages: Languages, encoding: Encoding, columns_option: str | None
) -> None:
    for part, ledgers in parts.items():
        for ledger in ledgers:
            if not any(map(all, ledger.kept)):
                warn_of_skipped([ledger], "unit")
                raise UserError(
                    f"there is no sentence with a translation in {ledger.name}. Check what is in there."
                )
            ledger.notes += _check_file(ledger, languages, encoding)
            ledger.notes += _check_blanks(ledger) if part != "train" else []
    every = list({ledger.name: ledger for own in parts.values() for ledger in own}.values())
    _warn_of_swapped_tables(parts, languages, columns_option)
    say_notes(every)
    warn_of_skipped([one for part, own in parts.items() if part != "train" for one in own], "unit")
    warn_of_faulty_pairs(every, languages)


def _check_blanks(ledger: Ledger) -> Iterator[Note]:
    halves = [n for n, pair in enumerate(ledger.units) if any(pair) != all(pair) and n not in ledger.reasons]
    if halves:
        problem = f"one side is blank in {counted(len(halves), 'pair')}, first in {ledger.place(halves[0])}"
        yield Note("half blank", f"{ledger.name}: {problem}. A sentence without a reference is not scored")


def _check_file(ledger: Ledger, languages: Languages, encoding: Encoding) -> Iterator[Note]:
    name, pairs = ledger.name, sample(ledger.kept, 5000)
    sources, targets = zip(*pairs, strict=True)
    yield from check_encoding(sources + targets, name, encoding.name, encoding.option)
    if look_swapped(pairs, languages):
        ledger.is_swapped = ledger.has_wrong_sides = True
        if not ledger.table:
            yield Note(
                "swapped", f"{name}: {_swapped_sides(languages)}. Give the two files the other way round"
            )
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
    """Say how to mend swapped tables. `option`, if there is one, changes all tables at once."""
    tables = [ledger for own in parts.values() for ledger in own if ledger.table]
    if not (swapped := [ledger for ledger in tables if ledger.is_swapped]):
        return
    if option and len(swapped) == len(tables) and len({one.swapped_columns for one in tables}) == 1:
        remedy = "Set {} to {},{}".format(option, *swapped[0].swapped_columns)
    else:
        entries = [
            f"{entry_with(one.table, one.swapped_columns)} to the list in data.{part}"
            for part, own in parts.items()
            for one in own
            if one.table and one.is_swapped
        ]
        remedy = f"Add {listing(entries[:_MOST_ADVISED], 'and')}"
        if len(entries) > _MOST_ADVISED:
            remedy += ", and likewise for the others. The file in such an entry may be a pattern"
    names = some_names(swapped, tables) if swapped[1:] else swapped[0].name
    log.warning(f"{names}: {_swapped_sides(languages)}. {remedy}")


def entry_with(path: Path, columns: tuple[int, int]) -> str:
    return (
        f"{{file: {json.dumps(path.as_posix(), ensure_ascii=False)}, columns: [{columns[0]}, {columns[1]}]}}"
    )

"""Tell the user what was read, and what is wrong with it. A message comes once for all files."""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mtattn.corpus.pair_checks import CHECKS, Check, Found
from mtattn.errors import counted, listing
from mtattn.text.languages import Languages
from mtattn.text.pairs import Ledger, Note, quoted_pair, sample

log = logging.getLogger(__name__)

FEW_FILES = 3  # Up to this many files are named one by one.
# Every real corpus has a few odd pairs. So a check warns only if the faulty pairs are at least this fraction
# of all pairs, or of one file's pairs.
_SHARE_OF_ALL, _SHARE_OF_A_FILE = 0.002, 0.02
_FIRST_SAMPLE, _FULL_SAMPLE, _LEAST_OF_A_FILE = 3000, 30_000, 20  # pairs that a slow check looks at


def say_notes(ledgers: Sequence[Ledger]) -> None:
    """Log the first note of each kind, with the names of the other files that have it."""
    by_kind: dict[str, list[tuple[Ledger, Note]]] = defaultdict(list)
    for ledger in ledgers:
        for note in ledger.notes:
            by_kind[note.kind].append((ledger, note))
    for (first, note), *rest in by_kind.values():
        others = [ledger for ledger, _ in rest if ledger is not first]
        also = f". The same holds for {some_names(others, ledgers)}" if others else ""
        log.log(note.level, note.text.removesuffix(".") + also if also else note.text)


def say_totals(parts: Mapping[str, Sequence[Ledger]]) -> None:
    """Log how many pairs were found and kept, and why any training pairs were skipped."""
    for part, ledgers in parts.items():
        for name, group in grouped(ledgers).items():
            found, skipped = sum(len(one.units) for one in group), sum(len(one.reasons) for one in group)
            name = name if len(group) == 1 else f"data.{part}, {name}"
            log.info(f"{name}: {counted(found, 'unit')} found, {counted(found - skipped, 'pair')} kept")
    warn_of_skipped(parts.get("train", []), "training pair")  # read_parts does this for dev and test.


def grouped(ledgers: Sequence[Ledger]) -> dict[str, Sequence[Ledger]]:
    """Return a heading for each of a few files, or one heading such as "12 files" for all of many."""
    return (
        {one.name: [one] for one in ledgers} if len(ledgers) <= FEW_FILES else {_how_many(ledgers): ledgers}
    )


def warn_of_skipped(ledgers: Sequence[Ledger], noun: str) -> None:
    skipped = [ledger.skipped for ledger in ledgers]
    for reason, total in sum(skipped, Counter[str]()).items():
        where, most = _where(ledgers, [own[reason] for own in skipped], [len(one.units) for one in ledgers])
        log.warning(f"{where}: skipped {counted(total, noun)}: {reason}{most}")


def warn_of_faulty_pairs(ledgers: Sequence[Ledger], languages: Languages) -> None:
    """Run each check on all the files together, and warn of what is not rare."""
    rows = [
        [row for row, pair in enumerate(ledger.units) if all(pair) and row not in ledger.reasons]
        for ledger in ledgers
    ]
    for check in CHECKS:
        results = _run(check, ledgers, rows, languages, _FIRST_SAMPLE)
        if sum(len(result.found) for result in results) > 1 and not all(one.is_exact for one in results):
            results = _run(check, ledgers, rows, languages, _FULL_SAMPLE)
        total, size = sum(result.count for result in results), sum(map(len, rows))
        if total >= max(_SHARE_OF_ALL * size, min(3, size)) or any(result.is_notable for result in results):
            _warn(check, results)


@dataclass(frozen=True)
class _Result:
    """What one check found in one file."""

    ledger: Ledger
    size: int  # the number of pairs in the file
    checked: int  # how many of them the check looked at
    found: Found  # by the pair's index in ledger.units

    @property
    def is_exact(self) -> bool:
        return self.checked in (0, self.size)

    @property
    def count(self) -> int:
        """Return the number of faulty pairs in the file. From a sample, it is an estimate."""
        return round(len(self.found) * self.size / max(self.checked, 1))

    @property
    def is_notable(self) -> bool:
        return len(self.found) >= 5 and self.count >= _SHARE_OF_A_FILE * self.size

    @property
    def example(self) -> tuple[int, str]:
        """Return the index and the description of the first pair with the commonest fault."""
        commonest = Counter(self.found.values()).most_common(1)[0][0]
        return next(item for item in self.found.items() if item[1] == commonest)


def _run(
    check: Check, ledgers: Sequence[Ledger], rows: Sequence[list[int]], languages: Languages, most: int
) -> list[_Result]:
    """Run a check on these rows of each file. A slow check looks at about `most` pairs in all."""
    chosen: list[Sequence[int]] = [*rows]
    if check.is_slow:
        share = most / sum(map(len, rows))
        chosen = [  # Skip a file whose whole source or target is in the wrong language.
            [] if ledger.has_wrong_sides else sample(own, max(math.ceil(share * len(own)), _LEAST_OF_A_FILE))
            for ledger, own in zip(ledgers, rows, strict=True)
        ]
    pairs = [ledger.units[row] for ledger, own in zip(ledgers, chosen, strict=True) for row in own]
    hits, start, results = check.find(pairs, languages), 0, []
    for ledger, every, own in zip(ledgers, rows, chosen, strict=True):
        found = {row: hits[index] for index, row in enumerate(own, start) if index in hits}
        results.append(_Result(ledger, len(every), len(own), found))
        start += len(own)
    return results


def _warn(check: Check, results: Sequence[_Result]) -> None:
    """Log one warning for all files, and keep a note on each for `data stats --details`."""
    ledgers, faulty = [result.ledger for result in results], [result for result in results if result.found]
    about = "" if all(result.is_exact for result in results) else "about "
    for result in faulty:
        row, words = result.example
        text = f"in {about}{counted(result.count, 'pair')}, {check.problem.format(words)}"
        result.ledger.notes.append(Note(check.problem, f"{text} ({result.ledger.place(row)})"))

    worst = max(faulty, key=lambda result: result.count)
    row, words = worst.example
    place = worst.ledger.place(row)
    if len(faulty) > 1:
        place = f"{_short_name(worst.ledger.name, ledgers)}, {place}"
    where, most = _where(ledgers, [result.count for result in results], [result.size for result in results])
    total, size = sum(result.count for result in faulty), sum(result.size for result in faulty)
    log.warning(
        f"{where}: in {about}{total:,} of {counted(size, 'pair')}, {check.problem.format(words)}{most}. "
        f"{check.remedy}. For example, {place}: {quoted_pair(worst.ledger.units[row])}"
    )


def _where(ledgers: Sequence[Ledger], counts: Sequence[int], sizes: Sequence[int]) -> tuple[str, str]:
    """Say which files have a fault and which stand out, as in ("12 files", ". That includes 40 of…")."""
    having = [n for n in sorted(range(len(counts)), key=lambda n: -counts[n]) if counts[n]]
    if len(having) == 1:
        return ledgers[having[0]].name, ""
    total, size = sum(counts), sum(sizes)
    named = [
        f"{counts[n]:,} of {sizes[n]:,} in {_short_name(ledgers[n].name, ledgers)}"
        for n in having
        if len(having) <= FEW_FILES
        or counts[n] >= max(5, sizes[n] * max(0.1, 3 * (total - counts[n]) / (size - sizes[n])))
    ]
    most = f". That includes {listing(named[:FEW_FILES], 'and')}" if named else ""
    return _how_many([ledgers[n] for n in having]), most


def _how_many(ledgers: Sequence[Ledger]) -> str:
    return f"{len(ledgers):,} {'files' if any(one.table for one in ledgers) else 'pairs of files'}"


def some_names(chosen: Sequence[Ledger], ledgers: Sequence[Ledger]) -> str:
    names = list(dict.fromkeys(ledger.name for ledger in chosen))
    shown = [_short_name(name, ledgers) for name in names[:FEW_FILES]]
    if len(names) > FEW_FILES:
        shown.append(f'{len(names) - FEW_FILES:,} more, which "mtattn data stats --details" lists')
    return listing(shown, "and")


def _short_name(name: str, ledgers: Sequence[Ledger]) -> str:
    folder = os.path.commonprefix([one.name for one in ledgers]).rpartition(os.sep)[0]  # noqa: RUF071
    return name.replace(folder + os.sep, "") if folder else name

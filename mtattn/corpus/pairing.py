"""Check that a source file and a target file can be paired, and pair them by their ids or their times."""

from mtattn.corpus.formats.table import Side
from mtattn.corpus.labels import read_label
from mtattn.corpus.pair_checks import leading_keys
from mtattn.errors import UserError
from mtattn.text.languages import Languages
from mtattn.text.pairs import Ledger, Pair, sample

_LONGEST_CUE = 8000  # milliseconds


def check_sides(source: Side, target: Side, languages: Languages) -> None:
    name = f"{source.name} and {target.name}"
    for side, language in ((source, languages.source), (target, languages.target)):
        if not any(side.texts):
            raise UserError(f"{side.name} is empty. Check that it is the right file, and that it is whole.")
        stated = read_label(side.label).language
        if stated and not language.best_matches({side.name: stated}):
            raise UserError(f"{side.name} says that it is {stated}, not {language}. Check the files' order.")
    if (bool(source.ids), bool(source.times)) != (bool(target.ids), bool(target.times)):
        raise UserError(f"{name} are in different formats, so they cannot be paired. Save both alike.")
    if source.ids or source.times:
        return
    rows = sample(range(min(len(source.texts), len(target.texts))))
    pairs = [pair for row in rows if all(pair := Pair(source.texts[row], target.texts[row]))]
    keys = list(dict.fromkeys(leading_keys(pairs, languages).values()))
    if len(keys) >= max(3, 0.8 * len(pairs)):
        raise UserError(
            f"{name}: the lines of both files begin with the same keys or numbers, such as {keys[0]} and "
            f"{keys[1]}, and those would be taken for text. Remove them, so that a line is just a sentence."
        )


def paired_by_key(source: Side, target: Side, languages: Languages) -> Ledger:
    if source.ids:
        units, reason = _by_id(source, target), "the other file has no text with its id"
    else:
        units, reason = _by_time(source, target, languages), "the other file has no subtitle at its time"
    unpaired = {index: reason for index, pair in enumerate(units) if not all(pair)}
    return Ledger(f"{source.name} and {target.name}", units, unpaired, noun="pair")


def _by_id(source: Side, target: Side) -> list[Pair]:
    sources, targets = (dict(zip(side.ids, side.texts, strict=True)) for side in (source, target))
    return [Pair(sources.get(key, ""), targets.get(key, "")) for key in sources | targets]


def _by_time(source: Side, target: Side, languages: Languages) -> list[Pair]:
    """Pair the subtitles that overlap for most of their time. A pair may have several from one file."""
    cues = [
        (start, end, role, text)
        for role, side in enumerate((source, target))
        for (start, end), text in zip(side.times, side.texts, strict=True)
    ]
    units: list[tuple[list[str], list[str]]] = []
    unit_start = unit_end = -1
    for start, end, role, text in sorted(cues, key=lambda cue: cue[0]):
        end = min(end, start + _LONGEST_CUE)  # so that one long "[music]" cannot merge a whole scene
        overlap = min(end, unit_end) - start
        if 2 * overlap < min(end - start, unit_end - unit_start) or overlap < 0:
            units.append(([], []))
            unit_start = start
        unit_end = max(unit_end, end)
        units[-1][role].append(text)
    return [
        Pair(languages.source.join(sources), languages.target.join(targets)) for sources, targets in units
    ]

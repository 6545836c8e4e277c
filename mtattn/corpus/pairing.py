"""Pair the texts of a source file and a target file: by their ids, by subtitle times, or line by line."""

from mtattn.corpus.formats.table import Side
from mtattn.corpus.labels import read_label
from mtattn.corpus.pair_checks import leading_keys
from mtattn.errors import UserError, counted
from mtattn.text.languages import Languages
from mtattn.text.pairs import Ledger, Pair, sample

_LONGEST_CUE = 8000  # milliseconds


def paired(source: Side, target: Side, languages: Languages) -> Ledger:
    """Match each text of a source-language file with its translation in a target-language file.

    Texts are matched by id or by subtitle time if the files have these, and otherwise line by line. The
    returned Ledger lists the pairs, and says why any are skipped.
    """
    name = f"{source.name} and {target.name}"
    for side, language in ((source, languages.source), (target, languages.target)):
        if not any(side.texts):
            raise UserError(f"{side.name} is empty. Check that it is the right file, and that it is whole.")
        stated = read_label(side.label).language
        if stated and not language.best_matches({side.name: stated}):
            raise UserError(f"{side.name} says that it is {stated}, not {language}. Check the files' order.")
    if source.ids and target.ids:
        units, reason = _by_id(source, target), "the other file has no text with its id"
    elif source.times and target.times:
        units, reason = _by_time(source, target, languages), "the other file has no subtitle at its time"
    elif source.ids or target.ids or source.times or target.times:
        raise UserError(f"{name} are in different formats, so they cannot be paired. Save both alike.")
    else:
        units = _by_line(source, target)
        _refuse_keyed_lines(name, units, languages)
        return Ledger(name, units)
    unpaired = {index: reason for index, pair in enumerate(units) if not all(pair)}
    return Ledger(name, units, unpaired, noun="pair")


def _refuse_keyed_lines(name: str, units: list[Pair], languages: Languages) -> None:
    """Raise a UserError if in nearly every pair, the source and the target start with the same id or number.

    An example is "17. Hello there." with "17. Guten Tag." The ids must differ from pair to pair. A model
    would learn them as part of the text.
    """
    pairs = [pair for pair in sample(units) if all(pair)]
    keys = list(dict.fromkeys(leading_keys(pairs, languages).values()))
    if len(keys) >= max(3, 0.8 * len(pairs)):
        raise UserError(
            f"{name}: the lines of both files begin with the same keys or numbers, such as {keys[0]} and "
            f"{keys[1]}, and those would be taken for text. Remove them, so that a line is just a sentence."
        )


def _by_line(source: Side, target: Side) -> list[Pair]:
    shared = min(len(source.texts), len(target.texts))
    if any(source.texts[shared:]) or any(target.texts[shared:]):
        raise UserError(
            f"{source.name} has {counted(len(source.texts), 'line')} but {target.name} has "
            f"{len(target.texts):,}. Each line needs its translation on the same line of the other file."
        )
    return list(map(Pair, source.texts, target.texts))


def _by_id(source: Side, target: Side) -> list[Pair]:
    sources, targets = (dict(zip(side.ids, side.texts, strict=True)) for side in (source, target))
    return [Pair(sources.get(key, ""), targets.get(key, "")) for key in sources | targets]


def _by_time(source: Side, target: Side, languages: Languages) -> list[Pair]:
    """Match the subtitles of a source file and a target file by when they are shown, and return the pairs.

    Subtitles that overlap for most of their time go into the same pair. So a pair may have several subtitles
    from one file, since that file may cut a sentence in two.
    """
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

"""Tell the user about a corpus: its numbers of pairs, its faults and its statistics.

Each kind of message is shown once, however many files it applies to.
"""

import itertools
import logging
import math
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mtattn.corpus.pair_checks import CHECKS, Check, Found
from mtattn.errors import counted, listing
from mtattn.text.languages import Language, Languages
from mtattn.text.lexicon import has_lexicon
from mtattn.text.pairs import Corpus, Ledger, Note, Pair, quoted_pair, sample, twin_key
from mtattn.text.tokenizers import UNKNOWN, Tokenizer, Tokenizers

log = logging.getLogger(__name__)

FEW_FILES = 3  # Up to this many files are named one by one.
# Every real corpus has a few odd pairs. So a check warns only if the faulty pairs are at least this fraction
# of all pairs, or of one file's pairs.
_SHARE_OF_ALL, _SHARE_OF_A_FILE = 0.002, 0.02
_FIRST_SAMPLE, _FULL_SAMPLE, _LEAST_OF_A_FILE = 3000, 30_000, 20  # pairs that a slow check looks at
_CUSHION = 5  # characters added to both lengths, since the length ratio of two short sentences says little
# A pair is suspect if its ratio of lengths is this many times above or below the usual one.
_SUSPECT_RATIO = 2


def say_notes(ledgers: Sequence[Ledger]) -> None:
    """Log the messages that were collected while corpus files were read. Each ledger holds those of one file.

    If several files have the same kind of message, only the first is logged, with the other files' names.
    """
    by_kind: dict[str, list[tuple[Ledger, Note]]] = defaultdict(list)
    for ledger in ledgers:
        for note in ledger.notes:
            by_kind[note.kind].append((ledger, note))
    for (first, note), *rest in by_kind.values():
        others = [ledger for ledger, _ in rest if ledger is not first]
        also = f". The same holds for {some_names(others, ledgers)}" if others else ""
        log.log(note.level, note.text.removesuffix(".") + also if also else note.text)


def say_totals(parts: Mapping[str, Sequence[Ledger]]) -> None:
    """Log how many sentence pairs were found in the corpus files, and how many of them were kept.

    Also log a warning for each reason why training pairs were skipped.
    """
    for part, ledgers in parts.items():
        for name, group in grouped(ledgers).items():
            found, skipped = sum(len(one.units) for one in group), sum(len(one.reasons) for one in group)
            name = name if len(group) == 1 else f"data.{part}, {name}"
            log.info(f"{name}: {counted(found, 'unit')} found, {counted(found - skipped, 'pair')} kept")
    warn_of_skipped(parts.get("train", []), "training pair")  # read_parts does this for dev and test.


def grouped(ledgers: Sequence[Ledger]) -> dict[str, Sequence[Ledger]]:
    """Group the records of corpus files (`ledgers`) under the headings that a report shows for them.

    Up to three files are listed one by one: {"a.tsv": [a], "b.tsv": [b]}. More files share one heading, as in
    {"12 files": [a, b, ...]}.
    """
    return (
        {one.name: [one] for one in ledgers} if len(ledgers) <= FEW_FILES else {_how_many(ledgers): ledgers}
    )


def warn_of_skipped(ledgers: Sequence[Ledger], noun: str) -> None:
    skipped = [ledger.skipped for ledger in ledgers]
    for reason, total in sum(skipped, Counter[str]()).items():
        where, most = _where(ledgers, [own[reason] for own in skipped], [len(one.units) for one in ledgers])
        log.warning(f"{where}: skipped {counted(total, noun)}: {reason}{most}")


def warn_of_faulty_pairs(ledgers: Sequence[Ledger], languages: Languages) -> None:
    """Look for faulty sentence pairs, such as untranslated ones, and log one warning for each kind of fault.

    Each ledger holds the pairs of one corpus file, and all files are checked together. A fault that only very
    few pairs have gives no warning.
    """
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
    """The faulty sentence pairs that one check, such as the check for a wrong language, found in one file."""

    ledger: Ledger
    size: int  # the number of pairs in the file
    checked: int  # how many of them the check looked at
    found: Found  # by the pair's index in ledger.units

    @property
    def is_exact(self) -> bool:
        return self.checked in (0, self.size)

    @property
    def count(self) -> int:
        """Return the number of faulty sentence pairs in the whole file.

        It is an estimate if only a sample of the pairs was checked.
        """
        return round(len(self.found) * self.size / max(self.checked, 1))

    @property
    def is_notable(self) -> bool:
        return len(self.found) >= 5 and self.count >= _SHARE_OF_A_FILE * self.size

    @property
    def example(self) -> tuple[int, str]:
        """Return one faulty sentence pair to show in a warning, as (its index, the description of its fault).

        It is the first pair that has the commonest description.
        """
        commonest = Counter(self.found.values()).most_common(1)[0][0]
        return next(item for item in self.found.items() if item[1] == commonest)


def _run(
    check: Check, ledgers: Sequence[Ledger], rows: Sequence[list[int]], languages: Languages, most: int
) -> list[_Result]:
    """Run one check for faulty sentence pairs on several corpus files, and return one result for each file.

    `ledgers[i]` holds the pairs of file i, and `rows[i]` lists the indices of the pairs to check. A slow
    check looks only at a sample of about `most` pairs in total.
    """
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
    """Log one warning about the faulty sentence pairs that `check` found in all the files.

    Also store a message for each faulty file, which "mtattn data stats --details" shows.
    """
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
    """Return the words with which a warning says which files have a fault, and which of them are worst.

    An example is ("12 files", ". That includes 40 of 100 in a.tsv"). File i has `sizes[i]` sentence pairs, of
    which `counts[i]` are faulty. Among many faulty files, only those that stand out are named. At least a
    tenth of their pairs must be faulty, which must be at least three times the rate in the other files.
    """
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
    """Return the names of the first three `chosen` files as one phrase, and say how many more there are.

    `ledgers` stands for all the corpus files. The folder that they share is left out of the names.
    """
    names = list(dict.fromkeys(ledger.name for ledger in chosen))
    shown = [_short_name(name, ledgers) for name in names[:FEW_FILES]]
    if len(names) > FEW_FILES:
        shown.append(f'{len(names) - FEW_FILES:,} more, which "mtattn data stats --details" lists')
    return listing(shown, "and")


def _short_name(name: str, ledgers: Sequence[Ledger]) -> str:
    """Return the path `name` without the folder that all the corpus files in `ledgers` share."""
    folder = os.path.commonprefix([one.name for one in ledgers]).rpartition(os.sep)[0]  # noqa: RUF071
    return name.replace(folder + os.sep, "") if folder else name


@dataclass(frozen=True)
class Coverage:
    """Measures of how well the source or the target vocabulary covers the dev and test text."""

    vocabulary: int
    tokens_per_unit: float  # A unit is a word, or a character in a language such as Chinese.
    seen_units: float  # the share of the words, or characters, that occur in training
    unknown_tokens: float  # the fraction of the tokens that are not in the vocabulary


@dataclass(frozen=True)
class CorpusStatistics:
    units: tuple[str, str]  # what the source and the target lengths count: "words" or "characters"
    lengths: dict[str, list[int]]  # of the sources, by part ("train", "dev" or "test")
    target_lengths: dict[str, list[int]]
    coverage: dict[str, Coverage]  # for "source" and "target"
    ledgers: dict[str, list[Ledger]]  # by part
    overlap: dict[tuple[str, str], int]  # how many source sentences two parts had in common
    suspects: list[Pair]  # training pairs with an unusual ratio of target to source length, the worst first


def describe_corpus(corpus: Corpus, tokenizers: Tokenizers) -> CorpusStatistics:
    parts = {"train": corpus.train, "dev": corpus.dev, "test": corpus.test}
    source, target = corpus.languages.source, corpus.languages.target
    source_key = twin_key if has_lexicon(corpus.languages) else str.casefold
    given = {
        name: {source_key(pair.source) for pair in pairs if pair.source} for name, pairs in parts.items()
    }
    for ledger in corpus.ledgers.get("train", []):
        skipped = (ledger.units[index].source for index in ledger.reasons)
        given["train"].update(map(source_key, filter(None, skipped)))
    return CorpusStatistics(
        units=(source.unit, target.unit),
        lengths={name: [source.length(pair.source) for pair in pairs] for name, pairs in parts.items()},
        target_lengths={
            name: [target.length(pair.target) for pair in pairs] for name, pairs in parts.items()
        },
        coverage={
            "source": _coverage(corpus, 0, source, tokenizers.source),
            "target": _coverage(corpus, 1, target, tokenizers.target),
        },
        ledgers=corpus.ledgers,
        overlap={(a, b): len(given[a] & given[b]) for a, b in itertools.combinations(parts, 2)},
        suspects=_suspects(corpus.train),
    )


def _coverage(corpus: Corpus, side: int, language: Language, tokenizer: Tokenizer) -> Coverage:
    def units(pairs: list[Pair]) -> list[str]:
        return [unit for pair in pairs for unit in language.units(pair[side])]

    held_out = corpus.dev + corpus.test
    seen, asked = set(units(corpus.train)), units(held_out)
    tokens = [token for pair in held_out for token in tokenizer.encode(pair[side])]
    return Coverage(
        vocabulary=len(tokenizer),
        tokens_per_unit=len(tokens) / len(asked),
        seen_units=sum(unit in seen for unit in asked) / len(asked),
        unknown_tokens=tokens.count(UNKNOWN) / max(len(tokens), 1),
    )


def _suspects(pairs: list[Pair]) -> list[Pair]:
    """List the pairs whose target is unusually long or short for its source, the most extreme pair first.

    Such a pair may be a wrong translation (Gale and Church 1993). A pair is listed if its ratio of target
    characters to source characters is over twice the median ratio, or under half of it.
    """
    ratios = [math.log((len(pair.target) + _CUSHION) / (len(pair.source) + _CUSHION)) for pair in pairs]
    usual = statistics.median(ratios)
    ranked = sorted(
        ((abs(ratio - usual), pair) for ratio, pair in zip(ratios, pairs, strict=True)), reverse=True
    )
    return [pair for distance, pair in ranked if distance > math.log(_SUSPECT_RATIO)]

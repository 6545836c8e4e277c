"""Make the training, dev and test parts of a corpus, with no source in two of them."""

import logging
from collections import defaultdict
from random import Random

from mtattn.config.schema import DataConfig
from mtattn.corpus.download import ready_files
from mtattn.corpus.joining import join_corpus
from mtattn.corpus.reading import Reading, describe, read_held_out, read_pairs
from mtattn.errors import UserError, counted
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding
from mtattn.text.pairs import Corpus, Pair, checksum
from mtattn.toy.language import ToyLanguage

log = logging.getLogger(__name__)

_HELD_OUT_SHARE, _HELD_OUT_MOST = 0.05, 1000  # of the sources, for each part that is split off
_FEWEST_SOURCES = 3


def load_corpus(config: DataConfig) -> Corpus:
    return join_corpus(_draw_corpus(config.toy, config) if config.toy else _read_corpus(config), config)


def load_test_pairs(config: DataConfig) -> list[Pair]:
    """The corpus's test part, without the wait for a toy language's training part."""
    return load_corpus(config.model_copy(update={"toy_pairs": 0})).test


def _draw_corpus(name: str, config: DataConfig) -> Corpus:
    toy = ToyLanguage(config.own_grammar or name, config.seed, config.toy_lengths or ())
    source, target = toy.languages.source.tag, toy.languages.target.tag
    if Languages.named(config.source_lang or source, config.target_lang or target) != toy.languages:
        raise UserError(
            f"data.toy is {name}, which translates {source} to {target}, but data.source_lang or "
            "data.target_lang says otherwise. Remove those, and choose the languages with data.toy."
        )
    return toy.corpus(config.toy_pairs)


def _read_corpus(config: DataConfig) -> Corpus:
    languages = Languages.of(config)
    if config.corpus:
        ready = ready_files(config, languages)
        config = config.model_copy(update={part: getattr(config, part) or ready[part] for part in ready})
    assert config.train is not None
    reading = Reading(Encoding(config.encoding, "data.encoding"), config.columns)
    train = read_pairs(config.train, languages, reading)
    dev, test = (
        read_held_out(files, languages, reading) if files else [] for files in (config.dev, config.test)
    )
    read = {"train": train, "dev": dev, "test": test}
    checksums = {part: checksum(pairs) for part, pairs in read.items() if pairs}
    kept, skipped = _screen(train, [*dev, *test], languages, config.max_length)
    for reason, pairs in skipped.items():
        log.warning(f"skipped {counted(len(pairs), 'training pair')}: {reason}")

    by_source = defaultdict(list)
    for pair in kept:
        by_source[identity(pair)].append(pair)
    if len(by_source) < _FEWEST_SOURCES:
        raise UserError(
            f"too little to train on in {describe(config.train)}: "
            f"{counted(len(by_source), 'usable sentence')}. "
            f"It takes {_FEWEST_SOURCES} to run and thousands to learn."
        )
    groups = list(by_source.values())
    Random(config.seed).shuffle(groups)
    size = max(1, min(int(len(groups) * _HELD_OUT_SHARE), _HELD_OUT_MOST))
    test = test or [pair for _ in range(size) for pair in groups.pop()]
    dev = dev or [pair for _ in range(size) for pair in groups.pop()]
    shuffled = [pair for group in groups for pair in group]
    return Corpus(languages, shuffled, dev, test, checksums, skipped, first=next(filter(all, train)))


def identity(pair: Pair) -> str:
    """What makes two sources the same one."""
    return pair.source.casefold()


def _screen(
    pairs: list[Pair], held_out: list[Pair], languages: Languages, longest: int
) -> tuple[list[Pair], dict[str, list[Pair]]]:
    """The pairs to train on, and the others by the reason against them."""
    reserved = set(map(identity, held_out))
    kept, skipped = [], defaultdict(list)
    for pair in pairs:
        if not all(pair):
            skipped["one side or both are blank"].append(pair)
        elif max(languages.source.length(pair.source), languages.target.length(pair.target)) > longest:
            skipped[f"longer than data.max_length ({longest})"].append(pair)
        elif identity(pair) in reserved:
            skipped["the source is also in the dev or test part"].append(pair)
        else:
            kept.append(pair)
    return kept, dict(skipped)

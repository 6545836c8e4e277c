"""Make the training, dev and test parts of a corpus, with no source in two of them."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random

from mtattn.config.schema import DataConfig
from mtattn.errors import UserError, counted
from mtattn.text.corpus import Corpus, Pair, describe, read_held_out, read_pairs
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding
from mtattn.text.toy import ToyLanguage

log = logging.getLogger(__name__)

_HELD_OUT_SHARE, _HELD_OUT_MOST = 0.05, 1000  # of the sources, for each part that is split off
_FEWEST_SOURCES = 3


@dataclass(frozen=True)
class _Screened:
    kept: list[Pair]
    skipped: Counter[str]  # by reason


def load_corpus(config: DataConfig) -> Corpus:
    return (
        ToyLanguage(config.toy, config.seed).corpus(config.toy_pairs) if config.toy else _read_corpus(config)
    )


def load_test_pairs(config: DataConfig) -> list[Pair]:
    """The corpus's test part, without the wait for a toy language's training part."""
    return load_corpus(config.model_copy(update={"toy_pairs": 0})).test


def _read_corpus(config: DataConfig) -> Corpus:
    assert config.train is not None
    languages = Languages.named(config.source_lang, config.target_lang)
    encoding = Encoding(config.encoding, "data.encoding")
    train = read_pairs(config.train, languages, encoding)
    dev, test = (
        read_held_out(files, languages, encoding) if files else [] for files in (config.dev, config.test)
    )
    screened = _screen(train, [*dev, *test], languages, config.max_length)
    for reason, count in screened.skipped.items():
        log.warning(f"skipped {counted(count, 'training pair')}: {reason}")

    by_source = defaultdict(list)
    for pair in screened.kept:
        by_source[_identity(pair)].append(pair)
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
    return Corpus(languages, [pair for group in groups for pair in group], dev, test)


def _identity(pair: Pair) -> str:
    return pair.source.casefold()


def _screen(pairs: list[Pair], held_out: list[Pair], languages: Languages, longest: int) -> _Screened:
    reserved = set(map(_identity, held_out))
    screened = _Screened([], Counter())
    for pair in pairs:
        if not all(pair):
            screened.skipped["one side or both are blank"] += 1
        elif max(languages.source.length(pair.source), languages.target.length(pair.target)) > longest:
            screened.skipped[f"longer than data.max_length ({longest})"] += 1
        elif _identity(pair) in reserved:
            screened.skipped["the source is also in the dev or test part"] += 1
        else:
            screened.kept.append(pair)
    return screened

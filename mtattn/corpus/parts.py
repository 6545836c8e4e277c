"""Make the training, dev and test sets of a corpus, keeping dev and test sources out of training."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from mtattn.config.schema import DataConfig, describe
from mtattn.corpus.download import ready_files
from mtattn.corpus.messages import say_totals
from mtattn.corpus.reading import ReadOptions, read_parts
from mtattn.errors import UserError, counted
from mtattn.text.languages import Languages
from mtattn.text.lexicon import has_lexicon
from mtattn.text.lines import Encoding
from mtattn.text.pairs import (
    CELL_ERRORS,
    TODAYS_RECIPE,
    Corpus,
    Ledger,
    Pair,
    Recipe,
    checksum,
    divisible,
    kept_pairs,
    twin_key,
)
from mtattn.toy.language import ToyLanguage

# A dev or test set that is split off from the training data gets this fraction of the source sentences, but
# no more than this number.
_HELD_OUT_SHARE, _HELD_OUT_MOST = 0.05, 1000
_FEWEST_SOURCES = 3


def load_corpus(config: DataConfig, recipe: Recipe = TODAYS_RECIPE) -> Corpus:
    """Read the pairs from files, or draw them from a toy grammar. Then join them, if the config says so."""
    corpus = _draw_corpus(config.toy, config) if config.toy else _read_corpus(config, recipe)
    return join_corpus(corpus, config)


def load_test_pairs(config: DataConfig) -> list[Pair]:
    """Return only the test pairs, without drawing a toy grammar's training pairs."""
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


def _read_corpus(config: DataConfig, recipe: Recipe) -> Corpus:
    languages = Languages.of(config)
    source_key = source_key_for(languages) if recipe.groups_twins else str.casefold
    if config.corpus:
        ready = ready_files(config, languages)
        config = config.model_copy(update={part: getattr(config, part) or ready[part] for part in ready})
    assert config.train is not None
    parts = {part: files for part in ("train", "dev", "test") if (files := getattr(config, part))}
    ledgers = read_parts(
        parts, languages, ReadOptions(Encoding(config.encoding, "data.encoding"), config.columns)
    )
    checksums = {part: checksum(_checksummed_pairs(own)) for part, own in ledgers.items()}
    dev, test = kept_pairs(ledgers.get("dev", [])), kept_pairs(ledgers.get("test", []))
    reserved = {source_key(pair.source) for pair in [*dev, *test]}

    def why_skipped(pair: Pair) -> str | None:
        if not all(pair):
            return "one side or both are blank"
        if recipe.skips_cell_errors and not CELL_ERRORS.isdisjoint(pair):
            return "a side is a spreadsheet's error, such as #N/A"
        if (
            max(languages.source.length(pair.source), languages.target.length(pair.target))
            > config.max_length
        ):
            return f"longer than data.max_length ({config.max_length})"
        return "the source is also in the dev or test part" if source_key(pair.source) in reserved else None

    for ledger in ledgers["train"]:
        ledger.skip(why_skipped)
    kept = kept_pairs(ledgers["train"])
    by_source = defaultdict(list)
    for pair in kept:
        by_source[source_key(pair.source)].append(pair)
    if len(by_source) < _FEWEST_SOURCES:
        say_totals(ledgers)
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
    return Corpus(languages, shuffled, dev, test, checksums, ledgers, first=kept[0])


def source_key_for(languages: Languages) -> Callable[[str], str]:
    """Return a function that is equal for two sources if they must stay in one part of the corpus."""
    return twin_key if has_lexicon(languages) else str.casefold


def _checksummed_pairs(ledgers: list[Ledger]) -> Iterator[Pair]:
    """Yield the pairs that a run's checksum covers. If this rule changed, no run could be resumed."""
    for ledger in ledgers:
        for index, pair in enumerate(ledger.units):
            if index not in ledger.reasons or not all(pair):
                yield pair


def join_corpus(corpus: Corpus, config: DataConfig) -> Corpus:
    """Return the corpus with sentences concatenated into longer inputs, if the settings ask for that.

    In real text, the long sentences are also the hard ones. With joined sentences, only the length varies.
    """
    if config.join_train == 1 and not config.join_test:
        return corpus
    rng, languages = Random(f"{config.seed} joins"), corpus.languages
    train, dev = (_with_joins(part, config.join_train, rng) for part in (corpus.train, corpus.dev))
    corpus = replace(
        corpus,
        train=[_join(group, languages) for group in train],
        dev=[_join(group, languages) for group in dev],
        train_joins=[*map(len, train)],
    )
    if config.join_test:
        sizes = sorted(set(config.join_test))
        sentences = divisible([*filter(all, corpus.test)], sizes, "data.join_test")
        groups = [
            sentences[start : start + size] for size in sizes for start in range(0, len(sentences), size)
        ]
        corpus = replace(
            corpus, test=[_join(group, languages) for group in groups], test_joins=[*map(len, groups)]
        )
    return corpus


def _with_joins(pairs: list[Pair], most: int, rng: Random) -> list[list[Pair]]:
    """Return each pair alone, and again in a random group: [a, b, c] may give [[a], [b], [c], [c, a, b]]."""
    groups, shuffled, start = [[pair] for pair in pairs], rng.sample(pairs, len(pairs)), 0
    while most > 1 and start < len(pairs) - 1:
        size = rng.randint(2, most)
        groups.append(shuffled[start : start + size])
        start += size
    return groups


def _join(pairs: Sequence[Pair], languages: Languages) -> Pair:
    sources, targets = zip(*pairs, strict=True)
    return Pair(languages.source.join(sources), languages.target.join(targets))

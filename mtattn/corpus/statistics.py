"""Measure a corpus for `mtattn data stats`."""

import itertools
import math
from dataclasses import dataclass
from statistics import median

from mtattn.corpus.parts import source_key_for
from mtattn.text.languages import Language
from mtattn.text.pairs import Corpus, Ledger, Pair
from mtattn.text.tokenizers import UNKNOWN, Tokenizer, Tokenizers

_CUSHION = 5  # characters added to both lengths, since the length ratio of two short sentences says little
_SUSPECT_RATIO = 2


@dataclass(frozen=True)
class Coverage:
    """How well a vocabulary covers the dev and test text."""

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
    source_key = source_key_for(corpus.languages)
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
    """List the pairs with an unusual ratio of lengths, which may be misaligned (Gale and Church 1993)."""
    ratios = [math.log((len(pair.target) + _CUSHION) / (len(pair.source) + _CUSHION)) for pair in pairs]
    usual = median(ratios)
    ranked = sorted(
        ((abs(ratio - usual), pair) for ratio, pair in zip(ratios, pairs, strict=True)), reverse=True
    )
    return [pair for distance, pair in ranked if distance > math.log(_SUSPECT_RATIO)]

"""Join sentences into longer inputs, so that length can vary while content stays the same.

In real text the long sentences are also the hard ones. If the same test sentences are translated
one, two or four at a time, any difference in BLEU is due to length alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from mtattn.config.schema import DataConfig
from mtattn.text.languages import Languages
from mtattn.text.pairs import Corpus, Pair, divisible


def join_corpus(corpus: Corpus, config: DataConfig) -> Corpus:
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
        sentences = divisible(corpus.test, sizes, "data.join_test")
        groups = [
            sentences[start : start + size] for size in sizes for start in range(0, len(sentences), size)
        ]
        corpus = replace(
            corpus, test=[_join(group, languages) for group in groups], test_joins=[*map(len, groups)]
        )
    return corpus


def _with_joins(pairs: list[Pair], most: int, rng: Random) -> list[list[Pair]]:
    """Every pair alone, and once more among random others."""
    groups, shuffled, start = [[pair] for pair in pairs], rng.sample(pairs, len(pairs)), 0
    while most > 1 and start < len(pairs) - 1:
        size = rng.randint(2, most)
        groups.append(shuffled[start : start + size])
        start += size
    return groups


def _join(pairs: Sequence[Pair], languages: Languages) -> Pair:
    sources, targets = zip(*pairs, strict=True)
    return Pair(languages.source.join(sources), languages.target.join(targets))

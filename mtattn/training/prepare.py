"""Read the data, learn the tokenisers and work out the settings that were left open. Needs no torch."""

import hashlib
import logging
import math
from collections import Counter
from dataclasses import dataclass
from random import Random

from mtattn.config.schema import Config, TrainingConfig
from mtattn.errors import UserError
from mtattn.run import Manifest
from mtattn.text.corpus import Corpus, Pair
from mtattn.text.parts import load_corpus
from mtattn.text.tokenizers import MAX_TOKENS, Subwords, Tokenizers, TooLongError, Words
from mtattn.training.examples import Examples

log = logging.getLogger(__name__)

_TOKEN_BUDGET = 1_700_000  # target tokens that a default training sees: minutes on a laptop
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 40


@dataclass(frozen=True)
class Prepared:
    config: Config  # with nothing left open
    manifest: Manifest
    tokenizers: Tokenizers
    train: Examples
    dev: list[Pair]
    test: list[Pair]


def prepare(config: Config) -> Prepared:
    corpus = load_corpus(config.data)
    sources, targets = zip(*corpus.train, strict=True)
    if config.data.toy:
        languages = corpus.languages
        config = config.updated(
            {"data.source_lang": languages.source.tag, "data.target_lang": languages.target.tag}
        )
        tokenizers = Tokenizers(
            Words.learn(sources, punctuation=False), Words.learn(targets, punctuation=True)
        )
    else:
        size = config.data.vocab_size or _vocab_size(corpus)
        config = config.updated({"data.vocab_size": size})
        tokenizers = Tokenizers(Subwords.learn(sources, size), Subwords.learn(targets, size))
    _check_lengths(corpus, tokenizers)
    train = _encode(corpus.train, tokenizers)
    log.info(
        f"{len(train.sources):,} training, {len(corpus.dev):,} dev and {len(corpus.test):,} test pairs; "
        f"vocabularies of {len(tokenizers.source):,} and {len(tokenizers.target):,}"
    )
    manifest = Manifest(
        data_sha256=_checksum(corpus),
        train_lengths=dict(sorted(Counter(map(corpus.languages.source.length, sources)).items())),
        length_ratio=sum(map(len, train.targets)) / sum(map(len, train.sources)),
    )
    config = config.updated(_training_defaults(config.training, train))
    return Prepared(config, manifest, tokenizers, train, corpus.dev, corpus.test)


def _vocab_size(corpus: Corpus) -> int:
    """A vocabulary grows about as the root of the text (Heaps' law)."""
    words = sum(corpus.languages.source.length(pair.source) for pair in corpus.train)
    return min(max(int(round(7 * math.sqrt(words), -2)), 200), 16_000)


def _training_defaults(config: TrainingConfig, train: Examples) -> dict[str, int]:
    tokens = train.target_tokens
    batch_tokens = config.batch_tokens or min(max(tokens // 50, 200), 800)
    steps_per_epoch = len(train.epoch(batch_tokens, Random(0)))
    limits = [limit for limit in (config.max_steps, (config.max_epochs or 0) * steps_per_epoch) if limit]
    epochs = min(max(_TOKEN_BUDGET / tokens, _FEWEST_EPOCHS), _MOST_EPOCHS)
    steps = min(limits, default=round(epochs * steps_per_epoch))
    return {
        "training.batch_tokens": batch_tokens,
        "training.max_steps": steps,
        "training.warmup_steps": min(steps // 20, 1000)
        if config.warmup_steps is None
        else config.warmup_steps,
        "training.checkpoint_every": config.checkpoint_every or min(max(math.ceil(steps / 8), 50), 2000),
    }


def _check_lengths(corpus: Corpus, tokenizers: Tokenizers) -> None:
    """Refuse now what would stop a validation or the final test."""
    for part, pairs in (("data.dev", corpus.dev), ("data.test", corpus.test)):
        try:
            tokenizers.encode_sources(pair.source for pair in pairs)
        except TooLongError as error:
            raise UserError(f"{part}: {error}") from None


def _encode(pairs: list[Pair], tokenizers: Tokenizers) -> Examples:
    encoded = (
        (tokenizers.source.encode(source), tokenizers.target.encode(target)) for source, target in pairs
    )
    kept = [sides for sides in encoded if all(0 < len(ids) <= MAX_TOKENS for ids in sides)]
    if not kept:
        raise UserError(f"every training pair is over {MAX_TOKENS:,} tokens. Put one sentence on each line.")
    if len(kept) < len(pairs):
        log.warning(f"skipped {len(pairs) - len(kept):,} of the training pairs: over {MAX_TOKENS:,} tokens")
    return Examples([source for source, _ in kept], [target for _, target in kept])


def _checksum(corpus: Corpus) -> str:
    digest = hashlib.sha256()
    for part in (corpus.train, corpus.dev, corpus.test):
        for source, target in part:
            digest.update(f"{source}\t{target}\n".encode())
        digest.update(b"\n")
    return digest.hexdigest()

"""Read the data, learn the tokenisers and work out the settings that were left open. Needs no torch."""

import hashlib
import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean

from mtattn.config.loading import resolve, vary
from mtattn.config.resolved import ResolvedConfig
from mtattn.config.schema import MAX_COUNT, Config, DataConfig, TrainingConfig
from mtattn.corpus.parts import load_corpus
from mtattn.corpus.suspicions import check_task
from mtattn.errors import UserError
from mtattn.runs.run import WEIGHTS, Manifest, Run
from mtattn.text.pairs import Corpus, Pair, sample
from mtattn.text.sentences import lost_number, numbers, split_sentences
from mtattn.text.tokenizers import (
    MAX_TOKENS,
    MAX_WORDS,
    Characters,
    Subwords,
    Tokenizer,
    Tokenizers,
    TooLongError,
    ToyWords,
    Words,
    encode_all,
)
from mtattn.training.curves import check_tensorboard
from mtattn.training.examples import Examples, Sentences
from mtattn.training.fine_tuning import inherit_settings, inherit_tokenizers
from mtattn.training.resuming import keep_resolved_defaults, refuse_changes

log = logging.getLogger(__name__)

_TOKEN_BUDGET = 1_700_000  # target tokens that a default training sees: minutes on a laptop
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 40
# A list of words is small, so it is soon learnt by heart, and none of its tokens is rare.
_FOR_SPELLINGS = {"model.dropout": 0.35, "model.source_init_std": 1, "training.learning_rate": 3e-3}
_LONGEST_SPELLING = 30  # characters, on average


@dataclass(frozen=True)
class Prepared:
    config: ResolvedConfig
    manifest: Manifest
    tokenizers: Tokenizers
    train: Examples
    dev: list[Pair]
    test: list[Pair]
    default_budget: bool  # the user did not say how long to train


@dataclass(frozen=True)
class _Data:
    """What configs share if they differ only in the model and its training."""

    corpus: Corpus
    tokenizers: Tokenizers
    train: Examples
    manifest: Manifest
    defaults: dict[str, str | int]


def prepare(config: Config, earlier: Run | None = None) -> Prepared:
    """`earlier` is the run that this training resumes."""
    return _prepare(config, earlier, {})


def prepare_all(configs: Iterable[Config]) -> list[Prepared]:
    """Each corpus is read and encoded once."""
    known: dict[object, _Data] = {}
    return [_prepare(config, None, known) for config in configs]


def _prepare(config: Config, earlier: Run | None, known: dict[object, _Data]) -> Prepared:
    stated = config.stated_keys
    if config.training.tensorboard:
        check_tensorboard()
    parent = (earlier or Run.open(config.training.init_from)) if config.training.init_from else None
    if parent:
        config = inherit_settings(config, parent)
    default_budget = not (config.training.max_steps or config.training.max_epochs)
    if earlier:
        config = keep_resolved_defaults(config, earlier)
    origin = config.data, config.training.init_from
    if origin not in known:
        known[origin] = _prepare_data(config.data, earlier, parent)
    data = known[origin]
    config = vary(config, {**data.defaults, "model.query": config.model.query or config.default_query})
    if spellings := _are_spellings(data.corpus):
        config = vary(config, {key: value for key, value in _FOR_SPELLINGS.items() if key not in stated})
    if earlier:
        refuse_changes(config, data.corpus.checksums, earlier)
    resolved = resolve(config, _training_defaults(config.training, data.train, 400 if spellings else 800))
    dev, test = data.corpus.dev, data.corpus.test
    return Prepared(resolved, data.manifest, data.tokenizers, data.train, dev, test, default_budget)


def _prepare_data(config: DataConfig, earlier: Run | None, parent: Run | None) -> _Data:
    corpus = load_corpus(config)
    check_task(corpus, config)
    defaults = _corpus_defaults(config, corpus)
    if earlier:
        tokenizers = earlier.tokenizers()
    elif parent:
        tokenizers = inherit_tokenizers(parent, corpus)
    else:
        tokenizers = learn_tokenizers(corpus, config)
    corpus = _within_limit(corpus, tokenizers, config)
    train = _encode(corpus.train, tokenizers)
    log.info(
        f"{len(train.sources):,} training, {len(corpus.dev):,} dev and {len(corpus.test):,} test pairs; "
        f"vocabularies of {len(tokenizers.source):,} and {len(tokenizers.target):,}"
    )
    typical = sample(corpus.train, 5000)
    numbered = [pair for pair in typical if numbers(pair.source)]
    manifest = Manifest(
        data_sha256=corpus.checksums,
        parent_sha256=hashlib.sha256(parent.read(WEIGHTS)).hexdigest() if parent and not earlier else None,
        train_lengths=_histogram(corpus.languages.source.length(pair.source) for pair in corpus.train),
        train_joins=_histogram(corpus.train_joins),
        test_joins=_histogram(corpus.test_joins),
        length_ratio=train.targets.tokens / train.sources.tokens,
        several_sentences=fmean(len(split_sentences(pair.source)) > 1 for pair in typical),
        numbers_rewritten=fmean([bool(lost_number(*pair)) for pair in numbered] or [0]),
    )
    return _Data(corpus, tokenizers, train, manifest, defaults)


def learn_tokenizers(corpus: Corpus, config: DataConfig) -> Tokenizers:
    sources, targets = zip(*corpus.train, strict=True)
    if config.toy:
        return Tokenizers(
            ToyWords.learn(sources, punctuation=False), ToyWords.learn(targets, punctuation=True)
        )

    def learn(texts: Sequence[str], kind: str) -> Tokenizer:
        if kind == "subwords":
            return Subwords.learn(texts, config.vocab_size or _vocab_size(corpus))
        tokenizer = (Characters if kind == "characters" else Words).learn(texts)
        if len(tokenizer) > MAX_WORDS and any(map(tokenizer.unknown, texts)):
            log.warning(
                f"only the {MAX_WORDS:,} commonest {kind} are kept. With data.tokens: subwords, all are"
            )
        return tokenizer

    return Tokenizers(*map(learn, (sources, targets), config.token_kinds))


def _corpus_defaults(data: DataConfig, corpus: Corpus) -> dict[str, str | int]:
    defaults: dict[str, str | int] = {}
    if data.toy:
        defaults["data.source_lang"] = corpus.languages.source.tag
        defaults["data.target_lang"] = corpus.languages.target.tag
    if "subwords" in data.token_kinds:
        defaults["data.vocab_size"] = data.vocab_size or _vocab_size(corpus)
    return defaults


def _are_spellings(corpus: Corpus) -> bool:
    source, mean = corpus.languages.source, fmean(len(pair.source) for pair in sample(corpus.train))
    return source.character_tokens and source.has_spaces and mean <= _LONGEST_SPELLING


def _vocab_size(corpus: Corpus) -> int:
    """A vocabulary grows about as the root of the text (Heaps' law)."""
    words = sum(corpus.languages.source.length(pair.source) for pair in corpus.train)
    return min(max(int(round(7 * math.sqrt(words), -2)), 200), 16_000)


def _training_defaults(config: TrainingConfig, train: Examples, largest_batch: int) -> dict[str, int]:
    tokens = train.target_tokens
    batch_tokens = config.batch_tokens or min(max(tokens // 50, 200), largest_batch)
    steps_per_epoch = len(train.epoch(batch_tokens, Random(0)))
    limits = [limit for limit in (config.max_steps, (config.max_epochs or 0) * steps_per_epoch) if limit]
    epochs = min(max(_TOKEN_BUDGET / tokens, _FEWEST_EPOCHS), _MOST_EPOCHS)
    steps = min(*limits, MAX_COUNT) if limits else round(epochs * steps_per_epoch)
    warmup = min(steps // 20, 1000) if config.warmup_steps is None else config.warmup_steps
    if warmup > steps:
        log.warning(
            f"training.warmup_steps is {warmup:,}, so in {steps:,} steps the rate never gets full. Lower it"
        )
    if config.curriculum > steps:
        log.warning(
            f"training.curriculum is {config.curriculum:,}, so in {steps:,} steps the longest sentences are "
            "never let in. Lower it"
        )
    return {
        "training.batch_tokens": batch_tokens,
        "training.max_steps": steps,
        "training.warmup_steps": warmup,
        "training.checkpoint_every": config.checkpoint_every or min(max(math.ceil(steps / 8), 50), 2000),
    }


def _within_limit(corpus: Corpus, tokenizers: Tokenizers, config: DataConfig) -> Corpus:
    """Refuse a dev or test pair of too many tokens now, and not after the training.

    If mtattn split that part off itself, the pair moves to the training part, where `_encode` skips it.
    """
    parts, returned = {"dev": corpus.dev, "test": corpus.test}, []
    for part, pairs in parts.items():
        if config.train and not (getattr(config, part) or corpus.test_joins):
            sizes = {
                p: max(len(tokenizers.source.encode(p[0])), len(tokenizers.target.encode(p[1])))
                for p in pairs
            }
            returned += [pair for pair in pairs if sizes[pair] > MAX_TOKENS]
            parts[part] = pairs = [pair for pair in pairs if sizes[pair] <= MAX_TOKENS] or pairs
        try:
            encode_all((pair.source for pair in pairs), tokenizers.source)
            encode_all((pair.target for pair in pairs), tokenizers.target)
        except TooLongError as error:
            raise UserError(f"data.{part}: {error}") from None
    return replace(corpus, train=corpus.train + returned, dev=parts["dev"], test=parts["test"])


def _encode(pairs: list[Pair], tokenizers: Tokenizers) -> Examples:
    kept = Examples(Sentences(), Sentences())
    for pair in pairs:
        source, target = tokenizers.source.encode(pair.source), tokenizers.target.encode(pair.target)
        if 0 < len(source) <= MAX_TOKENS and 0 < len(target) <= MAX_TOKENS:
            kept.sources.append(source)
            kept.targets.append(target)
    if not kept.sources:
        raise UserError(f"every training pair is over {MAX_TOKENS:,} tokens. Put one sentence on each line.")
    if skipped := len(pairs) - len(kept.sources):
        log.warning(f"skipped {skipped:,} of the training pairs: over {MAX_TOKENS:,} tokens")
    return kept


def _histogram(values: Iterable[int]) -> dict[int, int]:
    return dict(sorted(Counter(values).items()))

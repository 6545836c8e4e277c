"""Learn a corpus's tokenisers, turn it into token ids, and cut those into batches."""

import itertools
import logging
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from mtattn.config.schema import DataConfig
from mtattn.errors import UserError, counted
from mtattn.evaluation.metrics import Bleu
from mtattn.runs.run import Manifest, Run, SeenSources
from mtattn.text.items import ALL_PLACEHOLDERS
from mtattn.text.lexicon import Lexicon, has_lexicon
from mtattn.text.pairs import Corpus, HeldOut, Pair, Recipe, sample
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
    batches_by_length,
)
from mtattn.training.placeholders import with_placeholders
from mtattn.training.resuming import inherit_tokenizers

log = logging.getLogger(__name__)
_FEW_PAIRS = 100
_LONGEST_SPELLING = 30  # characters, on average


class Sentences:
    """The token ids of many sentences in one array, which takes a tenth of the memory of lists."""

    def __init__(self) -> None:
        self._ids, self._ends = array("i"), array("q", [0])

    def append(self, ids: Iterable[int]) -> None:
        self._ids.extend(ids)
        self._ends.append(len(self._ids))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, row: int) -> Sequence[int]:
        return self._ids[self._ends[row] : self._ends[row + 1]]

    @property
    def tokens(self) -> int:
        return len(self._ids)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self._ends).astype(np.int64)


@dataclass(frozen=True)
class Examples:
    sources: Sentences
    targets: Sentences

    @property
    def target_tokens(self) -> int:
        return self.targets.tokens + len(self.targets)

    def tokens_in(self, rows: list[int]) -> int:
        """Count the target tokens of these pairs, with END."""
        return sum(len(self.targets[row]) + 1 for row in rows)

    def epoch(self, batch_tokens: int, rng: Random) -> list[list[int]]:
        """Return one epoch's batches in a random order. A batch has the rows of pairs of similar length."""
        sources, targets = self.sources.lengths, self.targets.lengths
        shuffled = list(range(len(targets)))
        rng.shuffle(shuffled)
        rows = np.array(shuffled)[np.lexsort((sources[shuffled], targets[shuffled]))]
        # A pair's size is its target's length, or half its source's length if that is more. So a very long
        # source with a short target cannot fill the memory.
        batches = batches_by_length(
            (np.maximum(targets, sources // 2) + 1).tolist(), batch_tokens, order=rows.tolist()
        )
        rng.shuffle(batches)
        return batches

    def batches(self, batch_tokens: int, seed: int, curriculum: int = 0) -> Iterator[list[int]]:
        """Yield batches for ever.

        Until step `curriculum`, long targets are left out. The limit rises from the median length with the
        square of the step. Attention learns to align much sooner on short sentences.
        """
        lengths, step = self.targets.lengths, 1
        median, longest = np.median(lengths), lengths.max()
        for epoch in itertools.count():
            batches = self.epoch(batch_tokens, Random(f"{seed} {epoch}"))
            widths = [lengths[rows].max() for rows in batches]
            first_limit = max(median, min(widths))  # some batch must pass
            for rows, width in zip(batches, widths, strict=True):
                progress = min(step / curriculum, 1) if curriculum else 1
                limit = first_limit + (longest - first_limit) * progress**2
                if width <= limit:
                    step += 1
                    yield rows


@dataclass(frozen=True)
class Data:
    """A corpus that is ready for training. It has the training pairs only as ids, to save memory."""

    tokenizers: Tokenizers
    lexicon: Lexicon | None
    train: Examples
    dev: list[Pair]
    test: list[Pair]
    some_trained: HeldOut  # a sample of the training pairs
    seen: SeenSources
    manifest: Manifest
    settings: dict[str, str | int]  # those that follow from the corpus
    are_spellings: bool  # The sources are single words, which are read letter by letter.


def prepare_data(
    corpus: Corpus, config: DataConfig, recipe: Recipe, earlier: Run | None = None, parent: Run | None = None
) -> Data:
    """Turn a corpus into token ids, with the tokenisers of the `earlier` run or the `parent`, or new ones."""
    _check_task(corpus, config)
    source, settings = corpus.languages.source, _corpus_settings(config, corpus)
    taught, lexicon = corpus.train, None
    if not config.toy and has_lexicon(corpus.languages) and (recipe.has_placeholders or parent):
        taught, lexicon = with_placeholders(corpus.train, source, recipe.has_placeholders)
    if earlier:
        tokenizers, lexicon = earlier.tokenizers(), earlier.lexicon()
    elif parent:
        tokenizers = inherit_tokenizers(parent, replace(corpus, train=taught))
        lexicon = lexicon and lexicon.after(parent.lexicon() or Lexicon())
    else:
        spare = " ".join(ALL_PLACEHOLDERS)  # Each gets a token, since a later fine-tuning may need it.
        tokenizers = _learn_tokenizers(
            [*taught, Pair(spare, spare)] if lexicon else taught,
            config,
            int(settings.get("data.vocab_size", 0)),
        )
    corpus, train = _encode(corpus, taught, tokenizers, config)
    manifest = Manifest(
        data_sha256=corpus.checksums,
        parent_sha256=parent.weights_sha256() if parent else None,
        train_lengths=_histogram(source.length(pair.source) for pair in corpus.train),
        train_joins=_histogram(corpus.train_joins),
        test_joins=_histogram(corpus.test_joins),
        length_ratio=train.targets.tokens / train.sources.tokens,
        recipe=recipe,
    )
    seen, some = SeenSources.of(pair.source for pair in corpus.train), sample(corpus.train)
    are_short = fmean(len(pair.source) for pair in some) <= _LONGEST_SPELLING
    return Data(
        tokenizers,
        lexicon,
        train,
        corpus.dev,
        corpus.test,
        HeldOut.of([pair for pair in some if len(pair.source) < MAX_TOKENS // 4], merge=True),
        seen.union(parent.seen_sources()) if parent else seen,
        manifest,
        settings,
        are_spellings=source.character_tokens and source.has_spaces and are_short,
    )


def _check_task(corpus: Corpus, config: DataConfig) -> None:
    """Log the first training pair, and warn of too few pairs, or of targets that are too short for BLEU."""
    source, target = corpus.train[0] if corpus.first is None else corpus.first
    log.info(f"the first pair: {source[:200]} → {target[:200]}")
    if len(corpus.train) < _FEW_PAIRS:
        log.warning(f"there are only {counted(len(corpus.train), 'training pair')}. A model needs thousands")
    bleu = Bleu(corpus.languages.target.bleu_tokenizer)
    if (
        config.metric == "bleu"
        and fmean(bleu.is_too_short(pair.target) for pair in sample(corpus.train)) > 0.5
    ):
        log.warning(
            "most targets have under four words, too few for BLEU: even right ones would score near 0. "
            "Set data.metric to exact or cer and, for single words, data.tokens to characters"
        )


def _learn_tokenizers(pairs: list[Pair], config: DataConfig, vocab_size: int) -> Tokenizers:
    sources, targets = zip(*pairs, strict=True)
    if config.toy:
        return Tokenizers(
            ToyWords.learn(sources, punctuation=False), ToyWords.learn(targets, punctuation=True)
        )

    def learn(texts: Sequence[str], kind: str) -> Tokenizer:
        if kind == "subwords":
            return Subwords.learn(texts, vocab_size)
        tokenizer = (Characters if kind == "characters" else Words).learn(texts)
        if len(tokenizer) > MAX_WORDS and any(map(tokenizer.unknown, texts)):
            log.warning(
                f"only the {MAX_WORDS:,} commonest {kind} are kept. With data.tokens: subwords, all are"
            )
        return tokenizer

    return Tokenizers(*map(learn, (sources, targets), config.token_kinds))


def _corpus_settings(data: DataConfig, corpus: Corpus) -> dict[str, str | int]:
    defaults: dict[str, str | int] = {}
    if data.toy:
        defaults["data.source_lang"] = corpus.languages.source.tag
        defaults["data.target_lang"] = corpus.languages.target.tag
    if "subwords" in data.token_kinds:
        defaults["data.vocab_size"] = data.vocab_size or _vocab_size(corpus)
    return defaults


def _vocab_size(corpus: Corpus) -> int:
    """Return the default number of subwords, which grows with the root of the corpus's size (Heaps' law)."""
    words = sum(corpus.languages.source.length(pair.source) for pair in corpus.train)
    return min(max(int(round(7 * math.sqrt(words), -2)), 200), 16_000)


def _encode(
    corpus: Corpus, taught: list[Pair], tokenizers: Tokenizers, config: DataConfig
) -> tuple[Corpus, Examples]:
    """Turn the `taught` form of the training pairs into ids. Return the corpus without the unusable pairs."""
    examples, unusable, too_long = Examples(Sentences(), Sentences()), {}, f"over {MAX_TOKENS:,} tokens"
    for pair, learnt in zip(corpus.train, taught, strict=True):
        source, target = tokenizers.source.encode(learnt.source), tokenizers.target.encode(learnt.target)
        if 0 < len(source) <= MAX_TOKENS and 0 < len(target) <= MAX_TOKENS:
            examples.sources.append(source)
            examples.targets.append(target)
        else:
            unusable[pair] = too_long if source and target else "a side has no token"
    if not examples.sources:
        raise UserError(f"every training pair is {too_long}. Put one sentence on each line.")
    for part in ("dev", "test"):
        for number, pair in enumerate(getattr(corpus, part)):
            size = max(len(tokenizers.source.encode(pair.source)), len(tokenizers.target.encode(pair.target)))
            is_split_off = config.train and not (getattr(config, part) or corpus.test_joins)
            if size > MAX_TOKENS:
                unusable[pair] = too_long
                if not is_split_off or all(map(unusable.__contains__, getattr(corpus, part))):
                    raise UserError(f"data.{part}: {TooLongError(number, size)}")
    if unusable:
        for ledger in corpus.ledgers.get("train", []):
            ledger.skip(unusable.get)
        if corpus.train_joins or not corpus.ledgers:  # These pairs are in no file.
            log.warning(f"skipped {len(unusable):,} of the training inputs: {too_long}")
    train, dev, test = (
        [one for one in part if one not in unusable] for part in (corpus.train, corpus.dev, corpus.test)
    )
    return replace(corpus, train=train, dev=dev, test=test), examples


def _histogram(values: Iterable[int]) -> dict[int, int]:
    return dict(sorted(Counter(values).items()))

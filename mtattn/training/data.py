"""Read a corpus, learn its tokenisers, turn it into token ids, and cut those into batches."""

import hashlib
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
from mtattn.corpus.parts import load_corpus
from mtattn.errors import UserError, counted
from mtattn.evaluation.metrics import Bleu
from mtattn.runs.run import WEIGHTS, Manifest, Recipe, Run, SeenSources
from mtattn.text.items import ALL_PLACEHOLDERS
from mtattn.text.lexicon import Lexicon, has_lexicon
from mtattn.text.pairs import Corpus, Pair, sample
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
    group,
)
from mtattn.training.placeholders import teach
from mtattn.training.resuming import inherit_tokenizers

log = logging.getLogger(__name__)
_FEW_PAIRS = 100


class Sentences:
    """The token ids of many sentences, stored one after another in a single array.

    This needs about a tenth of the memory that Python lists would need.
    """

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
    """The source and target sentences of the training set, as token ids."""

    sources: Sentences
    targets: Sentences

    @property
    def target_tokens(self) -> int:
        """Count the tokens in all target sentences, including one end-of-sentence token for each."""
        return self.targets.tokens + len(self.targets)

    def tokens_in(self, rows: list[int]) -> int:
        """Count the target tokens, with end-of-sentence tokens, of the pairs whose indices are `rows`."""
        return sum(len(self.targets[row]) + 1 for row in rows)

    def epoch(self, batch_tokens: int, rng: Random) -> list[list[int]]:
        """Return the batches of one epoch in a random order, each as a list of indices of training pairs.

        The pairs in a batch have similar lengths, and up to about `batch_tokens` target tokens in total.
        Every epoch has the same number of batches.
        """
        sources, targets = self.sources.lengths, self.targets.lengths
        shuffled = list(range(len(targets)))
        rng.shuffle(shuffled)
        rows = np.array(shuffled)[np.lexsort((sources[shuffled], targets[shuffled]))]
        # A pair's size is its target's length, or half its source's length if that is more. So a very long
        # source with a short target cannot fill the memory.
        batches = group(rows.tolist(), (np.maximum(targets, sources // 2) + 1).tolist(), batch_tokens)
        rng.shuffle(batches)
        return batches

    def batches(self, batch_tokens: int, seed: int, curriculum: int = 0) -> Iterator[list[int]]:
        """Yield batches forever, epoch after epoch. Each batch is a list of indices of training pairs.

        Before step number `curriculum`, batches with targets above a length limit are skipped. The limit
        starts at the median target length, and rises with the square of the step to the longest target
        length. Attention learns to align words much sooner on short sentences, and they are also faster to
        train on.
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
    """A corpus that is ready for training, with its tokenisers and its training pairs as token ids.

    Configs that differ only in their model or training settings can share one such object.
    """

    corpus: Corpus
    tokenizers: Tokenizers
    train: Examples
    manifest: Manifest
    seen: SeenSources
    lexicon: Lexicon | None
    defaults: dict[str, str | int]


def prepare_data(
    config: DataConfig, recipe: Recipe, earlier: Run | None = None, parent: Run | None = None
) -> Data:
    """Read the corpus that the config names, and turn its training pairs into token ids.

    The tokenisers come from `earlier`, a training that is being resumed, or from `parent`, a model that is
    being fine-tuned. If neither is given, new tokenisers are learnt from the corpus.
    """
    corpus = load_corpus(config, recipe.groups_twins)
    _check_task(corpus, config)
    defaults = _corpus_defaults(config, corpus)
    taught, lexicon = corpus.train, None
    if not config.toy and has_lexicon(corpus.languages):
        taught, lexicon = teach(corpus.train, corpus.languages.source, recipe.has_placeholders)
    if earlier:
        tokenizers, lexicon = earlier.tokenizers(), earlier.lexicon()
    elif parent:
        tokenizers, inherited = inherit_tokenizers(parent, replace(corpus, train=taught)), parent.lexicon()
        lexicon = lexicon and lexicon.after(inherited or Lexicon())
    elif lexicon and recipe.has_placeholders:
        spare = " ".join(ALL_PLACEHOLDERS)  # Each gets a token, since a later fine-tuning may need it.
        tokenizers = _learn_tokenizers([*taught, Pair(spare, spare)], corpus, config)
    else:  # A run that joins an older comparison gets no more help than the runs there.
        tokenizers, lexicon = (
            _learn_tokenizers(taught, corpus, config),
            lexicon and Lexicon.of_sentences(corpus.test),
        )
    corpus = _within_limit(corpus, tokenizers, config)
    train = _encode(corpus, [*taught, *corpus.train[len(taught) :]], tokenizers)
    manifest = Manifest(
        data_sha256=corpus.checksums,
        parent_sha256=hashlib.sha256(parent.read(WEIGHTS)).hexdigest() if parent and not earlier else None,
        train_lengths=_histogram(corpus.languages.source.length(pair.source) for pair in corpus.train),
        train_joins=_histogram(corpus.train_joins),
        test_joins=_histogram(corpus.test_joins),
        length_ratio=train.targets.tokens / train.sources.tokens,
        recipe=recipe,
    )
    seen = SeenSources.of(pair.source for pair in corpus.train)
    if parent:
        seen = seen.union(parent.seen_sources())
    return Data(corpus, tokenizers, train, manifest, seen, lexicon, defaults)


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


def _learn_tokenizers(pairs: list[Pair], corpus: Corpus, config: DataConfig) -> Tokenizers:
    sources, targets = zip(*pairs, strict=True)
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


def _vocab_size(corpus: Corpus) -> int:
    """Return the default size of a subword vocabulary for this corpus, between 200 and 16,000.

    It grows with the square root of the number of words in the training sources (Heaps' law).
    """
    words = sum(corpus.languages.source.length(pair.source) for pair in corpus.train)
    return min(max(int(round(7 * math.sqrt(words), -2)), 200), 16_000)


def _within_limit(corpus: Corpus, tokenizers: Tokenizers, config: DataConfig) -> Corpus:
    """Check that no dev or test sentence has more than MAX_TOKENS tokens, and return the corpus.

    A longer one raises a UserError now, and not after the training. But if mtattn itself took the dev or test
    set from the training data, the long pair moves back to the training set, where `_encode` skips it.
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


def _encode(corpus: Corpus, taught: list[Pair], tokenizers: Tokenizers) -> Examples:
    """Turn the pairs in `taught` into token ids. They are the corpus's training pairs, with placeholders."""
    kept, unusable = Examples(Sentences(), Sentences()), {}
    for pair, learnt in zip(corpus.train, taught, strict=True):
        source, target = tokenizers.source.encode(learnt.source), tokenizers.target.encode(learnt.target)
        if 0 < len(source) <= MAX_TOKENS and 0 < len(target) <= MAX_TOKENS:
            kept.sources.append(source)
            kept.targets.append(target)
        else:
            unusable[pair] = f"over {MAX_TOKENS:,} tokens" if source and target else "a side has no token"
    if not kept.sources:
        raise UserError(f"every training pair is over {MAX_TOKENS:,} tokens. Put one sentence on each line.")
    if unusable:
        for ledger in corpus.ledgers.get("train", []):
            ledger.skip(unusable.get)
        if corpus.train_joins or not corpus.ledgers:  # these pairs are in no file
            log.warning(f"skipped {len(unusable):,} of the training inputs: over {MAX_TOKENS:,} tokens")
    return kept


def _histogram(values: Iterable[int]) -> dict[int, int]:
    return dict(sorted(Counter(values).items()))

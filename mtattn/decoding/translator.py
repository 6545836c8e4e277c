"""Text in, text out."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.decoding import search
from mtattn.decoding.interventions import UNCHANGED
from mtattn.decoding.loop import Chooser, Decoded, Recorder, decode
from mtattn.decoding.threads import parallel_map, replica
from mtattn.decoding.warnings import TranslationWarnings
from mtattn.errors import UserError, shortened
from mtattn.model.batching import make_batch, source_tensors
from mtattn.model.devices import choose_device
from mtattn.model.grouping import group
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.run import Run
from mtattn.runs.weights import load_model
from mtattn.text.lines import clean
from mtattn.text.losses import WORDLESS, style_of
from mtattn.text.sentences import split_sentences
from mtattn.text.tokenizers import MAX_TOKENS, Tokenizer, Tokenizers, TooLongError, encode_all

log = logging.getLogger(__name__)

# These keep a batch of very long sentences, or of wide beams, within memory.
_SEARCH_TOKENS = {"recurrent": 40_000, "self-attention": 8000}  # by the encoder
_SCORING_ROWS = 256
_MOST_NAMED = 20  # unknown words in one warning


@dataclass(frozen=True)
class Hypothesis:
    text: str
    score: float  # what hypotheses are ranked by: log_probability / tokens ** length_penalty
    log_probability: float
    capped: bool  # it was cut off before the model ended it


@dataclass(frozen=True)
class Likelihood:
    log_probability: float
    tokens: int  # the end of the sentence counts as one

    @property
    def perplexity(self) -> float:
        return math.exp(min(-self.log_probability / self.tokens, 700))  # no float holds much more

    def __add__(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(self.log_probability + other.log_probability, self.tokens + other.tokens)


class Source(NamedTuple):
    ids: list[int]
    place: tuple[int, int] = (0, 0)  # its line's number, and its own within the line


class Translator:
    """A trained model with its tokenisers. Get one from `mtattn.load`.

    Unknown words, and whatever a translation may have lost, are warnings of the "mtattn" logger.
    """

    def __init__(
        self,
        model: Seq2Seq,
        tokenizers: Tokenizers,
        run: Run,
        warnings: TranslationWarnings | None = None,  # without it, nothing is warned of
        warn_at_once: bool = True,  # or else when the caller asks `warnings` to
    ) -> None:
        self._model, self._tokenizers, self._length_ratio = model, tokenizers, run.manifest.length_ratio
        self._device, self._languages = next(model.parameters()).device, run.languages
        self._copies_wordless = run.source_styles().get(WORDLESS, 0) < 0.001
        self._warnings, self._warn_at_once = warnings, warn_at_once
        self._reported: set[str] = set()
        self._intervention = UNCHANGED

    @classmethod
    def load(
        cls,
        run: Run,
        device: str = "auto",
        warnings: TranslationWarnings | None = None,
        warn_at_once: bool = True,
    ) -> Self:
        tokenizers = run.tokenizers()
        model = load_model(run, tokenizers).to(choose_device(device)).eval()
        return cls(model, tokenizers, run, warnings or TranslationWarnings(run), warn_at_once)

    @property
    def parameters(self) -> int:
        """How many numbers the model has learnt."""
        return sum(parameter.numel() for parameter in self._model.parameters())

    @property
    def _search_tokens(self) -> int:
        return _SEARCH_TOKENS[self._model.config.encoder]

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int = GREEDY.beam,
        length_penalty: float = GREEDY.length_penalty,
        batch_size: int = GREEDY.batch_size,
        split_sentences: bool = False,
    ) -> list[str]:
        """One translation for each sentence, in order. Blank gives blank."""
        ranked = self.rank(sentences, Decoding(beam, length_penalty, batch_size), split_sentences)
        return [hypotheses[0].text for hypotheses in ranked]

    def nbest(
        self,
        sentences: Iterable[str],
        *,
        beam: int,
        length_penalty: float = GREEDY.length_penalty,
        batch_size: int = GREEDY.batch_size,
        split_sentences: bool = False,
    ) -> list[list[Hypothesis]]:
        """For each sentence its `beam` translations, the best first.

        Blank gives a single blank one. A line that is split gives a single one too: its parts' best, joined.
        """
        return self.rank(sentences, Decoding(beam, length_penalty, batch_size), split_sentences)

    def rank(
        self, lines: Iterable[str], decoding: Decoding, split: bool = False, first_line: int = 0
    ) -> list[list[Hypothesis]]:
        """`nbest` for any way of decoding. What is drawn for a line depends on its number."""
        parts = [
            split_sentences(line, self._languages.source) if split else [line] for line in _cleaned(lines)
        ]
        sentences = list(chain(*parts))
        places = [(line, part) for line, own in enumerate(parts, first_line) for part in range(len(own))]
        # A model that never saw a line such as "---" would invent a sentence for it.
        copied = {
            row for row, text in enumerate(sentences) if self._copies_wordless and style_of(text) == WORDLESS
        }
        try:
            read = ["" if row in copied else sentence for row, sentence in enumerate(sentences)]
            encoded = self._encode(read, self._tokenizers.source)
        except TooLongError as error:
            line, _ = places[error.index]
            raise TooLongError(line - first_line, error.tokens) from None
        ranked = self._rank_sources(list(map(Source, encoded, places)), decoding)
        for row in copied:
            ranked[row] = [Hypothesis(sentences[row], 0.0, 0.0, capped=False)]
        if self._warnings:
            for sentence, (best, *_) in zip(sentences, ranked, strict=True):
                self._warnings.note(sentence, best.text, best.capped)
            if self._warn_at_once:
                self._warnings.warn()
        unread = iter(ranked)
        return [self._join([next(unread) for _ in own]) for own in parts]

    def _rank_sources(self, sources: list[Source], decoding: Decoding) -> list[list[Hypothesis]]:
        lengths = [len(source.ids) for source in sources]
        order = sorted((row for row, length in enumerate(lengths) if length), key=lengths.__getitem__)
        batches = group(order, lengths, self._search_tokens // decoding.beam, decoding.batch_size)
        batches.reverse()  # the slowest first, so that the threads finish together

        def search_batch(rows: list[int]) -> list[list[Decoded]]:
            return self._search(replica(self._model), [sources[row] for row in rows], decoding)

        if self._model.config.custom_module or self._device.type != "cpu":  # a user's code may use globals
            searched = list(map(search_batch, batches))
        else:
            searched = parallel_map(search_batch, batches)
        ranked = [[Hypothesis("", 0.0, 0.0, capped=False)] for _ in sources]
        for row, results in zip(chain(*batches), chain(*searched), strict=True):
            ranked[row] = [self._hypothesis(result, decoding) for result in results]
        return ranked

    @torch.inference_mode()
    def _search(self, model: Seq2Seq, sources: Sequence[Source], decoding: Decoding) -> list[list[Decoded]]:
        """Each source's translations, the best first."""
        state = model.start(*source_tensors([source.ids for source in sources], self._device))
        max_lengths = torch.tensor(
            [self._max_length(len(source.ids)) for source in sources], device=self._device
        )
        choose = self._chooser(decoding, sources, max_lengths)
        found = decode(model, state, max_lengths, choose, self._intervention)
        for results in found:
            if not (results and math.isfinite(results[0].log_probability)):
                raise UserError(
                    "the model's numbers overflow, so its weights are damaged. Copy or train it anew."
                )
            results.sort(key=lambda result: -decoding.score(result.log_probability, len(result.tokens)))
        return found

    def _chooser(self, decoding: Decoding, sources: Sequence[Source], max_lengths: Tensor) -> Chooser:
        if sampling := decoding.sampling:
            steps = int(max_lengths.max())
            generators = (np.random.default_rng([sampling.seed, *source.place]) for source in sources)
            draws = torch.from_numpy(np.stack([generator.random(steps) for generator in generators]))
            return partial(
                search.sample,
                draws=draws.to(self._device),
                temperature=sampling.temperature,
                top_k=sampling.top_k,
            )
        if decoding.beam > 1:
            return partial(search.beam, width=decoding.beam)
        return search.greedy

    def _join(self, parts: list[list[Hypothesis]]) -> list[Hypothesis]:
        if len(parts) == 1:
            return parts[0]
        best = [ranked[0] for ranked in parts]
        joined = Hypothesis(
            self._languages.target.join(part.text for part in best),
            fmean(part.score for part in best),
            sum(part.log_probability for part in best),
            any(part.capped for part in best),
        )
        return [joined]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Likelihood]:
        """How likely the model finds each target as the translation of its source."""
        source_ids = self._encode(sources, self._tokenizers.source)
        target_ids = self._encode(targets, self._tokenizers.target)
        if len(source_ids) != len(target_ids):
            raise UserError(
                f"there are {len(source_ids):,} sources but {len(target_ids):,} targets. Give one for each."
            )
        scored = {}
        for rows in self._scoring_batches(source_ids, target_ids):
            results = self._follow([source_ids[row] for row in rows], [target_ids[row] for row in rows])
            for row, result in zip(rows, results, strict=True):
                scored[row] = Likelihood(result.log_probability, len(result.tokens))
        return [scored[row] for row in range(len(source_ids))]

    def _scoring_batches(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[list[int]]:
        lengths = [max(len(source), len(target)) + 1 for source, target in zip(sources, targets, strict=True)]
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        return group(order, lengths, self._search_tokens // 3, _SCORING_ROWS)

    @torch.inference_mode()
    def _follow(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]], record: Recorder | None = None
    ) -> list[Decoded]:
        """Make the model write each target, and then END."""
        batch = make_batch(sources, targets, self._device)
        state = self._model.start(batch.source, batch.lengths)
        choose = partial(search.follow, targets=batch.target)
        found = decode(self._model, state, batch.real.sum(1), choose, self._intervention, record)
        return [result for (result,) in found]

    def _max_length(self, source_tokens: int) -> int:
        """Twice what the training data leads us to expect, and some: only an output that loops gets there."""
        return min(math.ceil(2 * max(self._length_ratio, 1) * source_tokens) + 10, 4 * MAX_TOKENS)

    def _hypothesis(self, result: Decoded, decoding: Decoding) -> Hypothesis:
        text = self._tokenizers.target.decode(result.ids)
        score = decoding.score(result.log_probability, len(result.tokens))
        return Hypothesis(text, score, result.log_probability, result.capped)

    def _encode(self, sentences: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
        sentences = _cleaned(sentences)
        unknown = dict.fromkeys(item for sentence in sentences for item in tokenizer.unknown(sentence))
        known = [*map(tokenizer.without_unknown, sentences)] if unknown else sentences
        encoded = encode_all(known, tokenizer)
        if self._warnings and (new := [item for item in unknown if item not in self._reported]):
            self._reported.update(new)
            more = f" and {len(new) - _MOST_NAMED:,} more" if len(new) > _MOST_NAMED else ""
            fate = " (they are left out)" * (known != sentences)
            named = ", ".join(shortened(item, 30) for item in new[:_MOST_NAMED])
            log.warning(f"the model never saw these {tokenizer.unit}: {named}{more}{fate}")
        return encoded


def _cleaned(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string: write [sentence]")
    return [*map(clean, sentences)]

"""Text in, text out."""

import logging
import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import accumulate, chain, islice
from statistics import fmean
from typing import Self

import torch
from torch.nn.functional import cross_entropy

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.decoding.interventions import UNCHANGED
from mtattn.decoding.search import SearchResult, beam_search, greedy_search
from mtattn.decoding.threads import parallel_map, replica
from mtattn.decoding.warnings import TranslationWarnings
from mtattn.errors import UserError
from mtattn.kernels import fast_engine
from mtattn.model.batching import make_batch, source_tensors
from mtattn.model.devices import choose_device
from mtattn.model.grouping import group
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.run import Run
from mtattn.runs.weights import load_model
from mtattn.text.languages import Language
from mtattn.text.lines import clean
from mtattn.text.sentences import split_sentences
from mtattn.text.tokenizers import MAX_TOKENS, Tokenizer, Tokenizers, TooLongError, encode_all

log = logging.getLogger(__name__)

# These keep a batch of very long sentences, or of wide beams, within memory.
_SEARCH_TOKENS = {"recurrent": 40_000, "self-attention": 8000}  # by the encoder
_SCORING_TOKENS = 2000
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


class Translator:
    """A trained model with its tokenisers. Get one from `mtattn.load`.

    Unknown words, and whatever a translation may have lost, are warnings of the "mtattn" logger.
    """

    def __init__(
        self,
        model: Seq2Seq,
        tokenizers: Tokenizers,
        length_ratio: float,
        target: Language,
        warnings: TranslationWarnings | None = None,  # without it, nothing is warned of
        warn_at_once: bool = True,  # or else when the caller asks `warnings` to
    ) -> None:
        self._model, self._tokenizers, self._length_ratio = model, tokenizers, length_ratio
        self._device, self._target = next(model.parameters()).device, target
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
        ratio, target = run.manifest.length_ratio, run.languages.target
        return cls(model, tokenizers, ratio, target, warnings or TranslationWarnings(run), warn_at_once)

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
        ranked = self._rank(sentences, Decoding(beam, length_penalty, batch_size), split_sentences)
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
        return self._rank(sentences, Decoding(beam, length_penalty, batch_size), split_sentences)

    def _rank(self, lines: Iterable[str], decoding: Decoding, split: bool) -> list[list[Hypothesis]]:
        parts = [split_sentences(line) if split else [line] for line in _cleaned(lines)]
        try:
            ranked = iter(self._rank_sentences([*chain(*parts)], decoding))
        except TooLongError as error:
            line = bisect([*accumulate(map(len, parts))], error.index)
            raise TooLongError(line, error.tokens) from None
        return [self._join([*islice(ranked, len(each))]) for each in parts]

    def _rank_sentences(self, sentences: list[str], decoding: Decoding) -> list[list[Hypothesis]]:
        sources, beam = self._encode(sentences, self._tokenizers.source), decoding.beam
        lengths = [len(ids) for ids in sources]
        order = sorted((row for row, ids in enumerate(sources) if ids), key=lengths.__getitem__)
        ranked = [[Hypothesis("", 0.0, 0.0, capped=False)] for _ in sources]
        batches = group(order, lengths, self._search_tokens // beam, decoding.batch_size)
        batches.reverse()  # the slowest first, so that the threads finish together
        searched = self._search_all([[sources[row] for row in rows] for rows in batches], beam)
        for row, found in zip(chain(*batches), chain(*searched), strict=True):
            ranked[row] = sorted((self._hypothesis(each, decoding) for each in found), key=lambda h: -h.score)
        if self._warnings:
            for sentence, (best, *_) in zip(sentences, ranked, strict=True):
                self._warnings.note(sentence, best.text, best.capped)
            if self._warn_at_once:
                self._warnings.warn()
        return ranked

    def _join(self, parts: list[list[Hypothesis]]) -> list[Hypothesis]:
        if len(parts) == 1:
            return parts[0]
        texts, scores, log_probabilities, capped = zip(*(astuple(each[0]) for each in parts), strict=True)
        return [Hypothesis(self._target.join(texts), fmean(scores), sum(log_probabilities), any(capped))]

    @torch.inference_mode()
    @fast_engine()
    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[Likelihood]:
        """How likely the model finds each target as the translation of its source."""
        xs, ys = (
            self._encode(sources, self._tokenizers.source),
            self._encode(targets, self._tokenizers.target),
        )
        if len(xs) != len(ys):
            raise UserError(f"there are {len(xs):,} sources but {len(ys):,} targets. Give one for each.")
        scored = {}
        for rows in self._scoring_batches(xs, ys):
            batch = make_batch([xs[row] for row in rows], [ys[row] for row in rows], self._device)
            logits = self._model(batch)
            losses = cross_entropy(logits, batch.target[batch.real], reduction="none").cpu()
            for row, each in zip(rows, losses.split([len(ys[row]) + 1 for row in rows]), strict=True):
                scored[row] = Likelihood(-each.sum().item(), len(each))
        return [scored[row] for row in range(len(xs))]

    def _scoring_batches(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]], tokens: int = _SCORING_TOKENS
    ) -> list[list[int]]:
        lengths = [max(len(x), len(y)) + 1 for x, y in zip(sources, targets, strict=True)]
        return group(sorted(range(len(lengths)), key=lengths.__getitem__), lengths, tokens)

    def _search_all(self, batches: list[list[list[int]]], beam: int) -> list[list[list[SearchResult]]]:
        if self._model.config.custom_module or self._device.type != "cpu":  # a user's code may use globals
            return [self._search(self._model, beam, batch) for batch in batches]
        return parallel_map(lambda batch: self._search(replica(self._model), beam, batch), batches)

    @fast_engine()
    def _search(self, model: Seq2Seq, beam: int, sources: Sequence[list[int]]) -> list[list[SearchResult]]:
        source, lengths = source_tensors(sources, self._device)
        max_lengths = torch.tensor([self._max_length(len(ids)) for ids in sources], device=self._device)
        if beam == 1:
            found = [
                [each] for each in greedy_search(model, source, lengths, max_lengths, self._intervention)
            ]
        else:
            found = beam_search(model, source, lengths, max_lengths, beam, self._intervention)
        if not all(ranked and math.isfinite(ranked[0].log_probability) for ranked in found):
            raise UserError(
                "the model's numbers overflow, so its weights are damaged. Copy or train it anew."
            )
        return found

    def _max_length(self, source_tokens: int) -> int:
        """Twice what the training data leads us to expect, and some: only an output that loops gets there."""
        return min(math.ceil(2 * max(self._length_ratio, 1) * source_tokens) + 10, 4 * MAX_TOKENS)

    def _hypothesis(self, found: SearchResult, decoding: Decoding) -> Hypothesis:
        score = decoding.score(found.log_probability, tokens=len(found.ids) + (not found.capped))
        return Hypothesis(
            self._tokenizers.target.decode(found.ids), score, found.log_probability, found.capped
        )

    def _encode(self, sentences: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
        sentences = _cleaned(sentences)
        unknown = dict.fromkeys(item for sentence in sentences for item in tokenizer.unknown(sentence))
        known = [*map(tokenizer.without_unknown, sentences)] if unknown else sentences
        encoded = encode_all(known, tokenizer)
        if self._warnings and (new := [item for item in unknown if item not in self._reported]):
            self._reported.update(new)
            more = f" and {len(new) - _MOST_NAMED:,} more" if len(new) > _MOST_NAMED else ""
            fate = " (they are left out)" * (known != sentences)
            log.warning(
                f"the model never saw these {tokenizer.unit}: {', '.join(new[:_MOST_NAMED])}{more}{fate}"
            )
        return encoded


def _cleaned(sentences: Iterable[str]) -> list[str]:
    if isinstance(sentences, str):
        raise TypeError("expected a list of sentences, not one string: write [sentence]")
    return [*map(clean, sentences)]

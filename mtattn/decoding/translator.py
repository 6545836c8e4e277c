"""Text in, text out."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import torch
from torch.nn.functional import cross_entropy

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.decoding.search import Found, beam_search, greedy_search
from mtattn.decoding.threads import replica, side_by_side
from mtattn.errors import UserError, counted
from mtattn.kernels import fast_engine
from mtattn.model.batching import make_batch, source_tensors
from mtattn.model.devices import choose_device
from mtattn.model.grouping import group
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.run import Run
from mtattn.runs.weights import load_model
from mtattn.text.lines import clean
from mtattn.text.tokenizers import MAX_TOKENS, Tokenizer, Tokenizers, encode_all

log = logging.getLogger(__name__)

# These keep a batch of very long sentences, or of wide beams, within memory.
_SEARCH_TOKENS, _SCORING_TOKENS = 20_000, 2000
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

    Unknown words, and outputs that were cut off, are reported as warnings of the "mtattn" logger.
    """

    def __init__(
        self, model: Seq2Seq, tokenizers: Tokenizers, length_ratio: float, *, warn: bool = True
    ) -> None:
        self._model, self._tokenizers, self._length_ratio = model, tokenizers, length_ratio
        self._device = next(model.parameters()).device
        self._warn = log.warning if warn else log.debug
        self._reported: set[str] = set()

    @classmethod
    def load(cls, run: Run, device: str = "auto") -> Self:
        tokenizers = run.tokenizers()
        model = load_model(run, tokenizers).to(choose_device(device)).eval()
        return cls(model, tokenizers, run.manifest.length_ratio)

    @property
    def parameters(self) -> int:
        """How many numbers the model has learnt."""
        return sum(parameter.numel() for parameter in self._model.parameters())

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam: int = GREEDY.beam,
        length_penalty: float = GREEDY.length_penalty,
        batch_size: int = GREEDY.batch_size,
    ) -> list[str]:
        """One translation for each sentence, in order. Blank gives blank."""
        ranked = self.nbest(sentences, beam=beam, length_penalty=length_penalty, batch_size=batch_size)
        return [hypotheses[0].text for hypotheses in ranked]

    def nbest(
        self,
        sentences: Iterable[str],
        *,
        beam: int,
        length_penalty: float = GREEDY.length_penalty,
        batch_size: int = GREEDY.batch_size,
    ) -> list[list[Hypothesis]]:
        """For each sentence its `beam` translations, the best first. Blank gives a single blank one."""
        decoding = Decoding(beam, length_penalty, batch_size)
        sources = self._encode(sentences, self._tokenizers.source)
        lengths = [len(ids) for ids in sources]
        order = sorted((row for row, ids in enumerate(sources) if ids), key=lengths.__getitem__)
        ranked = [[Hypothesis("", 0.0, 0.0, capped=False)] for _ in sources]
        batches = group(order, lengths, _SEARCH_TOKENS // beam, batch_size)[::-1]  # the slowest first
        searched = self._search_all([[sources[row] for row in rows] for rows in batches], beam)
        for row, found in zip(chain(*batches), chain(*searched), strict=True):
            ranked[row] = sorted((self._hypothesis(each, decoding) for each in found), key=lambda h: -h.score)
        if capped := sum(hypotheses[0].capped for hypotheses in ranked):
            self._warn(f"cut off {counted(capped, 'translation')} that ran on far past the source's length")
        return ranked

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

    def _scoring_batches(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[list[int]]:
        lengths = [max(len(x), len(y)) + 1 for x, y in zip(sources, targets, strict=True)]
        return group(sorted(range(len(lengths)), key=lengths.__getitem__), lengths, _SCORING_TOKENS)

    def _search_all(self, batches: list[list[list[int]]], beam: int) -> list[list[list[Found]]]:
        if self._model.config.custom_module or self._device.type != "cpu":  # a user's code may use globals
            return [self._search(self._model, beam, batch) for batch in batches]
        return side_by_side(lambda batch: self._search(replica(self._model), beam, batch), batches)

    @fast_engine()
    def _search(self, model: Seq2Seq, beam: int, sources: Sequence[list[int]]) -> list[list[Found]]:
        source, lengths = source_tensors(sources, self._device)
        caps = torch.tensor([self._cap(len(ids)) for ids in sources], device=self._device)
        if beam == 1:
            found = [[each] for each in greedy_search(model, source, lengths, caps)]
        else:
            found = beam_search(model, source, lengths, caps, beam)
        if not all(ranked and math.isfinite(ranked[0].log_probability) for ranked in found):
            raise UserError(
                "the model's numbers overflow, so its weights are damaged. Copy or train it anew."
            )
        return found

    def _cap(self, source_tokens: int) -> int:
        """Twice what the training data leads us to expect, and some: only an output that loops gets there."""
        return min(math.ceil(2 * max(self._length_ratio, 1) * source_tokens) + 10, 4 * MAX_TOKENS)

    def _hypothesis(self, found: Found, decoding: Decoding) -> Hypothesis:
        score = decoding.score(found.log_probability, tokens=len(found.ids) + (not found.capped))
        return Hypothesis(
            self._tokenizers.target.decode(found.ids), score, found.log_probability, found.capped
        )

    def _encode(self, sentences: Iterable[str], tokenizer: Tokenizer) -> list[list[int]]:
        if isinstance(sentences, str):
            raise TypeError("expected a list of sentences, not one string: write [sentence]")
        sentences = [*map(clean, sentences)]
        unknown = dict.fromkeys(item for sentence in sentences for item in tokenizer.unknown(sentence))
        encoded = encode_all(map(tokenizer.readable, sentences) if unknown else sentences, tokenizer)
        if new := [item for item in unknown if item not in self._reported]:
            self._reported.update(new)
            more = f" and {len(new) - _MOST_NAMED:,} more" if len(new) > _MOST_NAMED else ""
            self._warn(f"the model never saw these {tokenizer.unit}: {', '.join(new[:_MOST_NAMED])}{more}")
        return encoded

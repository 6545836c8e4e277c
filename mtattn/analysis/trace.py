"""Feed the model a translation step by step, and note what it attended to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.decoding.translator import Translator
from mtattn.errors import UserError
from mtattn.kernels import fast_engine, topk
from mtattn.metrics.alignment import AttentionMap
from mtattn.model.batching import make_batch
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.lines import clean
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import END, Tokenizers

MAX_SHOWN_TOKENS = 300  # on each side of a map


@dataclass(frozen=True)
class Followed:
    """The model was fed a reference, token by token."""

    right: NDArray[np.bool_]  # (T,): whether it would have written that token itself; END is left out
    weights: NDArray[np.float32] | None  # (N, T + 1, S + 1), END included on both sides


class Tracer(Translator):
    """A translator that can be looked into."""

    @property
    def model(self) -> Seq2Seq:
        return self._model

    @property
    def tokenizers(self) -> Tokenizers:
        return self._tokenizers

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        """Along the reference, or else along the translation that the search chooses.

        Feeding the model its own tokens repeats the steps that led to them, whatever else was in the beam.
        """
        source, target = self.ids(sentence, reference, decoding)
        written = [token for token in target if token != END]
        (followed,) = self._follow([source[:-1]], [written])
        assert followed.weights is not None
        return AttentionMap(
            clean(sentence),
            self._tokenizers.target.decode(written) if reference is None else clean(reference),
            self._tokenizers.source.spell(source),
            self._tokenizers.target.spell(target),
            followed.weights[:, : len(target)],
        )

    def ids(self, sentence: str, reference: str | None, decoding: Decoding) -> tuple[list[int], list[int]]:
        """The tokens that the model reads and writes, each with its END unless it was cut off."""
        (source,) = self._encode([sentence], self._tokenizers.source)
        if not source:
            raise UserError("the sentence has no words. Give one after --text, in quotation marks.")
        _check_size("sentence", source)
        if reference is None:
            (found,) = self._search(self._model, decoding.beam, [source])
            best = max(found, key=lambda each: self._hypothesis(each, decoding).score)
            return [*source, END], best.ids + [END] * (not best.capped)
        (target,) = self._encode([reference], self._tokenizers.target)
        _check_size("reference", target)
        return [*source, END], [*target, END]

    def follow(self, pairs: Sequence[Pair], with_weights: bool) -> list[Followed]:
        sources = self._encode((pair.source for pair in pairs), self._tokenizers.source)
        targets = self._encode((pair.target for pair in pairs), self._tokenizers.target)
        return self._follow(sources, targets, with_weights)

    @torch.inference_mode()
    @fast_engine()
    def _follow(
        self, sources: Sequence[list[int]], targets: Sequence[list[int]], with_weights: bool = True
    ) -> list[Followed]:
        followed = {}
        for rows in self._scoring_batches(sources, targets):
            batch = make_batch([sources[row] for row in rows], [targets[row] for row in rows], self._device)
            state, guesses, looks = self._model.start(batch.source, batch.lengths), [], []
            for previous in batch.previous.unbind(1):
                logits, weights, state = self._model.step(previous, state)
                guesses.append(topk(logits, 1)[1])
                if with_weights and weights is not None:
                    looks.append(weights)
            right = (torch.cat(guesses, 1) == batch.target).cpu().numpy()  # (B, T)
            maps = torch.stack(looks, 2).cpu().numpy() if looks else None  # (B, N, T, S)
            for index, row in enumerate(rows):
                written, read = len(targets[row]), len(sources[row])
                own = None if maps is None else maps[index, :, : written + 1, : read + 1]
                followed[row] = Followed(right[index, :written], own)
        return [followed[row] for row in range(len(sources))]


def _check_size(name: str, ids: list[int]) -> None:
    if len(ids) > MAX_SHOWN_TOKENS:
        raise UserError(
            f"the {name} has {len(ids):,} tokens, and at most {MAX_SHOWN_TOKENS} can be shown. Shorten it."
        )

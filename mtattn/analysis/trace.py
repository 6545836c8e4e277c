"""Feed the model a translation step by step, and note what it attended to."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.decoding import search
from mtattn.decoding.interface import Source, check_shown
from mtattn.decoding.interventions import Forced
from mtattn.decoding.loop import Intervention, Prefixes, decode
from mtattn.decoding.translator import Translator
from mtattn.errors import NO_ATTENTION, UserError
from mtattn.metrics.alignment import AttentionMap
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Step
from mtattn.model.seq2seq import Seq2Seq
from mtattn.model.transformer import TransformerState
from mtattn.text.lines import clean
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import END, Tokenizers


@dataclass(frozen=True)
class TeacherForced:
    """The model was fed a reference, token by token."""

    right: NDArray[np.bool_]  # (T,): whether it would have written that token itself; END is left out
    weights: NDArray[np.float32] | None  # (1, T + 1, S + 1): the heads' mean, with END on both sides


class Walk(NamedTuple):
    """One sentence, step by step."""

    source: list[int]
    target: list[int]
    encoded: Encoded
    steps: list[Step]  # at which the model wrote each token of `target`


class Tracer(Translator):
    """A translator that can be looked into."""

    @property
    def model(self) -> Seq2Seq:
        return self._model

    @property
    def tokenizers(self) -> Tokenizers:
        return self._tokenizers

    def under(self, intervention: Intervention) -> Self:
        """The same model, with its attention weights replaced."""
        changed = copy.copy(self)
        changed._intervention = intervention
        return changed

    def forcing(self, sentence: str, positions: Mapping[int, int]) -> Self:
        if self._model.attention is None:
            raise UserError(NO_ATTENTION)
        size = len(self.shown_ids(sentence)) + 1  # with END
        if wrong := [place for place in positions.values() if not 1 <= place <= size]:
            raise UserError(f"there is no source token {wrong[0]} to force. Choose one from 1 to {size}.")
        return self.under(Forced({step - 1: place - 1 for step, place in positions.items()}))

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        """Feeding the model its own tokens repeats the steps that led to them, even after a beam."""
        found = self.map_of(sentence, self.walk(*self.ids(sentence, reference, decoding)))
        return found if reference is None else replace(found, translation=clean(reference), is_reference=True)

    def text_of(self, target: list[int]) -> str:
        return self._tokenizers.target.decode([token for token in target if token != END])

    def map_of(self, sentence: str, walk: Walk) -> AttentionMap:
        source, target, encoded, steps = walk
        cross = [step.weights[0] for step in steps if step.weights is not None]
        if not cross:
            raise UserError(NO_ATTENTION)
        own_weights = _decoder_self_weights(steps)
        return AttentionMap(
            clean(sentence),
            self.text_of(target),
            self._tokenizers.source.pieces(source),
            self._tokenizers.target.pieces(target),
            torch.stack(cross, 1).cpu().numpy(),
            max(len(own_weights), 1),
            [weights[0].cpu().numpy() for weights in encoded.self_weights],
            [weights.cpu().numpy() for weights in own_weights],
            capped=target[-1] != END,
        )

    @torch.inference_mode()
    def walk(self, source: list[int], target: list[int]) -> Walk:
        """Make the model write `target`, and keep every step."""
        tensor = partial(torch.tensor, device=self._device)
        encoded = self._model.encoder(tensor([source]), tensor([len(source)]))
        steps: list[Step] = []
        decode(
            self._model,
            self._model.decoder.start(encoded),
            tensor([len(target)]),
            partial(search.follow, targets=tensor([target])),
            self._intervention,
            record=lambda step, _: steps.append(step),
        )
        return Walk(source, target, encoded, steps)

    def ids(self, sentence: str, reference: str | None, decoding: Decoding) -> tuple[list[int], list[int]]:
        """The tokens that the model reads and writes, each with its END unless it was cut off."""
        source = [*self.shown_ids(sentence), END]
        if reference is None:
            (ranked,) = self._search(self._model, [Source(source[:-1])], decoding)
            return source, ranked[0].tokens
        (target,) = self._encode([reference], self._tokenizers.target)
        check_shown("reference", target)
        return source, [*target, END]

    def teacher_force(self, pairs: Sequence[Pair], with_weights: bool) -> list[TeacherForced]:
        sources = self._encode((pair.source for pair in pairs), self._tokenizers.source)
        targets = self._encode((pair.target for pair in pairs), self._tokenizers.target)
        forced: dict[int, TeacherForced] = {}
        for rows in self._scoring_batches(sources, targets):
            batch = [sources[row] for row in rows], [targets[row] for row in rows]
            forced.update(zip(rows, self._force_batch(*batch, with_weights), strict=True))
        return [forced[row] for row in range(len(sources))]

    def _force_batch(
        self, sources: list[list[int]], targets: list[list[int]], with_weights: bool
    ) -> list[TeacherForced]:
        with_weights = with_weights and self._model.attention is not None
        B, T, S = len(sources), max(map(len, targets)) + 1, max(map(len, sources)) + 1
        guesses = np.zeros((B, T), np.int64)
        maps = np.zeros((B, 1, T, S if with_weights else 0), np.float32)

        def record(step: Step, prefixes: Prefixes) -> None:
            rows = prefixes.sentences.cpu().numpy()
            guesses[rows, prefixes.step] = step.logits.max(-1).indices.cpu().numpy()
            if with_weights and step.weights is not None:
                maps[rows, 0, prefixes.step] = step.weights.mean(1).cpu().numpy()

        self._follow(sources, targets, record)
        return [
            TeacherForced(
                right=guesses[row, : len(target)] == target,
                weights=maps[row, :, : len(target) + 1, : len(source) + 1] if with_weights else None,
            )
            for row, (source, target) in enumerate(zip(sources, targets, strict=True))
        ]


def _decoder_self_weights(steps: list[Step]) -> list[torch.Tensor]:
    """(N, T, T) for each layer of a Transformer's decoder. Each step sees one token more than the last."""
    rows_by_layer = defaultdict(list)
    for step in steps:
        layers = step.state.layers if isinstance(step.state, TransformerState) else []
        for number, layer in enumerate(layers):
            assert layer.trace is not None
            row = layer.trace.self_weights[0]  # (N, 1, tokens so far)
            rows_by_layer[number].append(pad(row, (0, len(steps) - row.shape[-1])))
    return [torch.cat(rows, dim=1) for rows in rows_by_layer.values()]

"""Feed the model a translation step by step, and note what it attended to."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from mtattn.config.decoding import GREEDY, Decoding
from mtattn.decoding.interventions import Forced, Intervention
from mtattn.decoding.translator import Translator
from mtattn.decoding.warnings import TranslationWarnings
from mtattn.errors import NO_ATTENTION, UserError
from mtattn.kernels import fast_engine, topk
from mtattn.metrics.alignment import AttentionMap
from mtattn.model.batching import make_batch
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import State, Step
from mtattn.model.seq2seq import Seq2Seq
from mtattn.model.transformer import TransformerState
from mtattn.runs.run import Run
from mtattn.text.lines import clean
from mtattn.text.pairs import Pair
from mtattn.text.tokenizers import END, START, Tokenizers

MAX_SHOWN_TOKENS = 300  # on each side of a map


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

    @classmethod
    def for_scoring(cls, run: Run, device: str) -> Self:
        return cls.load(run, device, TranslationWarnings(run, scored=True))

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

    def quiet(self) -> Self:
        """The same model, which neither warns nor keeps count of what it has met."""
        changed = copy.copy(self)
        changed._warnings = None
        return changed

    def forcing(self, sentence: str, positions: Mapping[int, int]) -> Self:
        """A copy in which step k attends only to source token `positions[k]`. Both count from 1."""
        if self._model.attention is None:
            raise UserError(NO_ATTENTION)
        size = len(self.source_ids(sentence))
        if wrong := [place for place in positions.values() if not 1 <= place <= size]:
            raise UserError(f"there is no source token {wrong[0]} to force. Choose one from 1 to {size}.")
        return self.under(Forced({step - 1: place - 1 for step, place in positions.items()}))

    def attention_map(
        self, sentence: str, reference: str | None = None, decoding: Decoding = GREEDY
    ) -> AttentionMap:
        """Along the reference, or else along the translation that the search chooses.

        Feeding the model its own tokens repeats the steps that led to them, whatever else was in the beam.
        """
        found = self.map_of(sentence, self.walk(*self.ids(sentence, reference, decoding)))
        return found if reference is None else replace(found, translation=clean(reference), is_reference=True)

    def forced_map(
        self, sentence: str, reference: str | None, decoding: Decoding, positions: Mapping[int, int]
    ) -> AttentionMap:
        found = (self.forcing(sentence, positions) if positions else self).attention_map(
            sentence, reference, decoding
        )
        if wrong := [step for step in positions if not 1 <= step <= len(found.target)]:
            raise UserError(f"cannot force step {wrong[0]}: there are only steps 1 to {len(found.target)}.")
        return found

    def text_of(self, target: list[int]) -> str:
        return self._tokenizers.target.decode([token for token in target if token != END])

    def map_of(self, sentence: str, walk: Walk) -> AttentionMap:
        source, target, encoded, steps = walk
        cross = [step.weights[0] for step in steps if step.weights is not None]
        if not cross:
            raise UserError(NO_ATTENTION)
        states = [step.state for step in steps if isinstance(step.state, TransformerState)]
        rows = [[each.trace.self_weights[0] for each in state.layers if each.trace] for state in states]
        inward = [  # each step sees one token more than the last
            torch.cat([pad(row, (0, len(target) - row.shape[-1])) for row in layer], 1)
            for layer in zip(*rows, strict=True)
        ]
        return AttentionMap(
            clean(sentence),
            self.text_of(target),
            self._tokenizers.source.pieces(source),
            self._tokenizers.target.pieces(target),
            torch.stack(cross, 1).cpu().numpy(),
            max(len(inward), 1),
            [each[0].cpu().numpy() for each in encoded.self_weights],
            [each.cpu().numpy() for each in inward],
        )

    @torch.inference_mode()
    @fast_engine()
    def walk(self, source: list[int], target: list[int] | None = None) -> Walk:
        """Along `target`, or else along the likeliest tokens."""
        tokens, length = (torch.tensor([each], device=self._device) for each in (source, len(source)))
        walk = Walk(source, [], self._model.encoder(tokens, length), [])
        state: State = self._model.decoder.start(walk.encoded)
        for number in range(len(target) if target else self._max_length(len(source) - 1)):
            previous = torch.tensor(walk.target[-1:] or [START], device=self._device)
            step = self._model.step(previous, state, self._intervention.at(number))
            walk.steps.append(step)
            walk.target.append(target[number] if target else END + int(step.logits[0, END:].argmax()))
            state = step.state
            if walk.target[-1] == END:
                break
        return walk

    def source_ids(self, sentence: str) -> list[int]:
        """The tokens that the model reads, with END."""
        (source,) = self._encode([sentence], self._tokenizers.source)
        if not source:
            raise UserError("the sentence has no words. Give one after --text, in quotation marks.")
        _check_size("sentence", source)
        return [*source, END]

    def ids(self, sentence: str, reference: str | None, decoding: Decoding) -> tuple[list[int], list[int]]:
        """The tokens that the model reads and writes, each with its END unless it was cut off."""
        source = self.source_ids(sentence)
        if reference is None:
            (found,) = self._search(self._model, decoding.beam, [source[:-1]])
            best = max(found, key=lambda each: self._hypothesis(each, decoding).score)
            return source, best.ids + [END] * (not best.capped)
        (target,) = self._encode([reference], self._tokenizers.target)
        _check_size("reference", target)
        return source, [*target, END]

    @torch.inference_mode()
    @fast_engine()
    def teacher_force(self, pairs: Sequence[Pair], with_weights: bool) -> list[TeacherForced]:
        sources = self._encode((pair.source for pair in pairs), self._tokenizers.source)
        targets = self._encode((pair.target for pair in pairs), self._tokenizers.target)
        forced = {}
        for rows in self._scoring_batches(sources, targets, self._search_tokens // 3):
            batch = make_batch([sources[row] for row in rows], [targets[row] for row in rows], self._device)
            state, guesses, looks = self._model.start(batch.source, batch.lengths), [], []
            for previous in batch.previous.unbind(1):
                logits, weights, state = self._model.step(previous, state)
                guesses.append(topk(logits, 1)[1])
                if with_weights and weights is not None:
                    looks.append(weights.mean(1, keepdim=True))
            right = (torch.cat(guesses, 1) == batch.target).cpu().numpy()  # (B, T)
            maps = torch.stack(looks, 2).cpu().numpy() if looks else None  # (B, 1, T, S)
            for index, row in enumerate(rows):
                written, read = len(targets[row]), len(sources[row])
                own = None if maps is None else maps[index, :, : written + 1, : read + 1]
                forced[row] = TeacherForced(right[index, :written], own)
        return [forced[row] for row in range(len(sources))]


def _check_size(name: str, ids: list[int]) -> None:
    if len(ids) > MAX_SHOWN_TOKENS:
        raise UserError(
            f"the {name} has {len(ids):,} tokens, and at most {MAX_SHOWN_TOKENS} can be shown. Shorten it."
        )

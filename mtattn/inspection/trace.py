"""Feed the model a translation step by step, and note what it attended to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from mtattn.decoding import search
from mtattn.decoding.interventions import HeadOff, Shuffled, Uniform
from mtattn.decoding.loop import UNCHANGED, Intervention, Prefixes, decode
from mtattn.errors import UserError
from mtattn.inspection.diagnostics import TeacherForced
from mtattn.inspection.maps import AttentionMap
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Step
from mtattn.model.seq2seq import Seq2Seq
from mtattn.model.transformer import TransformerState
from mtattn.text.tokenizers import END


class Walk(NamedTuple):
    """A record of how a model translated one sentence: the encoder's output and every decoding step."""

    source: list[int]
    target: list[int]
    encoded: Encoded
    steps: list[Step]  # at which the model wrote each token of `target`
    source_pieces: Sequence[str] = ()  # the tokens' texts, for display
    target_pieces: Sequence[str] = ()


@torch.inference_mode()
def walk(model: Seq2Seq, source: list[int], target: list[int], intervention: Intervention) -> Walk:
    """Force the model to write `target` as the translation of `source`, and return a record of every step."""
    tensor = partial(torch.tensor, device=next(model.parameters()).device)
    encoded = model.encoder(tensor([source]), tensor([len(source)]))
    steps: list[Step] = []
    decode(
        model,
        model.decoder.start(encoded),
        tensor([len(target)]),
        partial(search.follow, targets=tensor([target])),
        intervention,
        record=lambda step, _: steps.append(step),
    )
    return Walk(source, target, encoded, steps)


def map_of(sentence: str, translation: str, walked: Walk) -> AttentionMap:
    _, target, encoded, steps, source_pieces, target_pieces = walked
    cross = [step.weights[0] for step in steps if step.weights is not None]
    own_weights = _decoder_self_weights(steps)
    return AttentionMap(
        sentence,
        translation,
        list(source_pieces),
        list(target_pieces),
        torch.stack(cross, 1).cpu().numpy(),
        max(len(own_weights), 1),
        [weights[0].cpu().numpy() for weights in encoded.self_weights],
        [weights.cpu().numpy() for weights in own_weights],
        capped=target[-1] != END,
    )


def teacher_force(
    model: Seq2Seq,
    sources: Sequence[list[int]],
    targets: Sequence[list[int]],
    intervention: Intervention,
    with_weights: bool,
) -> list[TeacherForced]:
    """Feed the model the references, and return which of their tokens it would have predicted."""
    with_weights = with_weights and model.attention is not None
    B, T, S = len(sources), max(map(len, targets)) + 1, max(map(len, sources)) + 1
    guesses = np.zeros((B, T), np.int64)
    maps = np.zeros((B, 1, T, S if with_weights else 0), np.float32)

    def record(step: Step, prefixes: Prefixes) -> None:
        rows = prefixes.sentences.cpu().numpy()
        guesses[rows, prefixes.step] = step.logits.max(-1).indices.cpu().numpy()
        if with_weights and step.weights is not None:
            maps[rows, 0, prefixes.step] = step.weights.mean(1).cpu().numpy()

    search.follow_all(model, sources, targets, intervention, record)
    return [
        TeacherForced(
            right=guesses[row, : len(target)] == target,
            weights=maps[row, :, : len(target) + 1, : len(source) + 1] if with_weights else None,
        )
        for row, (source, target) in enumerate(zip(sources, targets, strict=True))
    ]


def _decoder_self_weights(steps: list[Step]) -> list[torch.Tensor]:
    """Collect a Transformer decoder's self-attention, as a tensor (N, T, T) for each layer."""
    rows_by_layer = defaultdict(list)
    for step in steps:
        layers = step.state.layers if isinstance(step.state, TransformerState) else []
        for number, layer in enumerate(layers):
            assert layer.trace is not None
            row = layer.trace.self_weights[0]  # (N, 1, tokens so far)
            rows_by_layer[number].append(pad(row, (0, len(steps) - row.shape[-1])))
    return [torch.cat(rows, dim=1) for rows in rows_by_layer.values()]


def replacement(name: str, model: Seq2Seq) -> Intervention:
    if kind := {"uniform": Uniform, "shuffled": Shuffled}.get(name.lower()):
        return kind()
    (first,) = walk(model, [END], [END], UNCHANGED).steps  # Run one step, to count even a user's heads.
    assert first.weights is not None
    heads = first.weights.shape[1]
    layers = model.config.layers if model.config.decoder == "self-attention" else 1
    found = re.fullmatch(r"head-off=([0-9]{1,4})", name.lower())
    if not (found and 1 <= int(found[1]) <= heads):
        raise UserError(
            f'--weights is "{name}". Choose uniform, shuffled, or head-off=N with N up to {heads}.'
        )
    return HeadOff(*divmod(int(found[1]) - 1, heads // layers))

"""Find the translations that the model likes best: greedily, or with a beam."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from mtattn.model.decoder import DecoderState
from mtattn.text.tokenizers import END, PAD, START, UNKNOWN

_NEVER_WRITTEN = [PAD, UNKNOWN, START]


class Stepper(Protocol):
    """A Seq2Seq model, or its fast form."""

    def start(self, source: Tensor, lengths: Tensor) -> DecoderState: ...
    def step(self, previous: Tensor, state: DecoderState, rows: Tensor) -> tuple[Tensor, DecoderState]: ...


@dataclass(frozen=True)
class Found:
    ids: list[int]  # without END
    log_probability: float  # END included
    capped: bool  # it was cut off before it wrote END

    @classmethod
    def of(cls, written: list[int], log_probability: float) -> "Found":
        return cls([token for token in written if token != END], log_probability, END not in written)


@torch.inference_mode()
def greedy_search(model: Stepper, source: Tensor, lengths: Tensor, caps: Tensor) -> list[Found]:
    """Translate each source (B, S) into at most `caps` (B,) tokens, always taking the likeliest next one."""
    state = model.start(source, lengths)
    written = source.new_zeros(len(source), int(caps.max()))  # (B, T)
    totals = torch.zeros(len(source), device=source.device)
    rows = torch.arange(len(source), device=source.device)  # the sentences that go on
    tokens = torch.full_like(rows, START)
    for step in range(written.shape[1]):
        best, tokens, state = _likeliest(model, tokens, state, torch.ones_like(rows, dtype=torch.bool), 1)
        best, tokens = best[:, 0], tokens[:, 0]
        written[rows, step] = tokens
        totals[rows] += best
        going = (tokens != END) & (step + 1 < caps[rows])
        if not going.any():
            break
        if not going.all():
            rows, tokens, state = rows[going], tokens[going], state.select(going, going)
    sentences = ([token for token in row if token != PAD] for row in written.tolist())
    return [*map(Found.of, sentences, totals.tolist())]


@torch.inference_mode()
def beam_search(
    model: Stepper, source: Tensor, lengths: Tensor, caps: Tensor, beam: int
) -> list[list[Found]]:
    """For each source, `beam` translations, in the order in which they ended.

    Each step extends every hypothesis by its best tokens and keeps the likeliest. A hypothesis that ends
    takes its place in the beam with it, so a sentence is done when `beam` of them have ended.
    The hypotheses of one step are equally long, so the length penalty matters only afterwards.
    """
    device = source.device
    found: list[list[Found]] = [[] for _ in source]
    sentences = torch.arange(len(source), device=device)  # (B,): those that go on
    places = torch.arange(beam, device=device)  # (K,)
    state = model.start(source, lengths).select(sentences.repeat_interleave(beam))  # B·K rows
    written = source.new_full((len(source) * beam, 1), START)  # (B·K, T)
    totals = torch.where(places == 0, 0.0, -torch.inf).repeat(len(source), 1)  # (B, K); -inf: an empty place
    room = torch.full_like(sentences, beam)  # (B,)
    while len(sentences):
        best, tokens, state = _likeliest(model, written[:, -1], state, totals.isfinite().flatten(), beam)
        candidates = (totals.view(-1, 1) + best).view(len(sentences), -1)  # (B, K·K)
        totals, chosen = candidates.topk(beam)  # (B, K), the best first
        tokens = tokens.view_as(candidates).gather(1, chosen)
        firsts = beam * torch.arange(len(sentences), device=device)[:, None]
        parents = (firsts + chosen // best.shape[1]).flatten()
        written = torch.cat([written[parents], tokens.view(-1, 1)], dim=1)
        state = state.select(parents)

        kept = (places < room[:, None]) & totals.isfinite()
        ended = kept & ((tokens == END) | (written.shape[1] > caps[sentences, None]))
        owners = sentences[ended.nonzero()[:, 0]].tolist()
        for owner, ids, total in zip(
            owners, written[ended.flatten(), 1:].tolist(), totals[ended].tolist(), strict=True
        ):
            found[owner].append(Found.of(ids, total))
        room -= ended.sum(1)
        totals = totals.where(kept & ~ended, -torch.inf)

        going = totals.isfinite().any(1)
        if not going.all():
            rows = going.repeat_interleave(beam)
            sentences, room, totals = sentences[going], room[going], totals[going]
            written, state = written[rows], state.select(rows, going)
    return found


def _likeliest(
    model: Stepper, previous: Tensor, state: DecoderState, alive: Tensor, count: int
) -> tuple[Tensor, Tensor, DecoderState]:
    """For each row, the log-probabilities of its `count` best next tokens, those tokens, and the state."""
    rows = alive.nonzero()[:, 0]  # the others get -inf
    logits, state = model.step(previous, state, rows)
    log_probabilities = torch.log_softmax(logits, 1, out=logits)
    log_probabilities[:, _NEVER_WRITTEN] = -torch.inf
    best, tokens = _top(log_probabilities, min(count, logits.shape[1]))
    shape = len(alive), best.shape[1]
    best = best.new_full(shape, -torch.inf).index_copy_(0, rows, best)
    return best, tokens.new_zeros(shape).index_copy_(0, rows, tokens), state


def _top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk`. For the single largest on a CPU, numpy is some ten times as fast."""
    if count > 1 or not values.is_cpu:
        return values.topk(count)
    places = torch.from_numpy(values.numpy().argmax(1, keepdims=True))
    return values.gather(1, places), places

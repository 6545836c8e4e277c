"""Find the translations that the model likes best: greedily, or with a beam."""

from dataclasses import dataclass

import torch
from torch import Tensor

from mtattn.decoding.interventions import UNCHANGED, Intervention
from mtattn.kernels import topk
from mtattn.model.protocol import Edits, State
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.tokenizers import END, PAD, START, UNKNOWN

_NEVER_WRITTEN = [PAD, UNKNOWN, START]


@dataclass(frozen=True)
class SearchResult:
    ids: list[int]  # without END
    log_probability: float  # END included
    capped: bool  # it was cut off before it wrote END

    @classmethod
    def of(cls, written: list[int], log_probability: float) -> "SearchResult":
        return cls([token for token in written if token != END], log_probability, END not in written)


@torch.inference_mode()
def greedy_search(
    model: Seq2Seq,
    source: Tensor,
    lengths: Tensor,
    max_lengths: Tensor,
    intervention: Intervention = UNCHANGED,
) -> list[SearchResult]:
    """Translate each source (B, S) into at most `max_lengths` (B,) tokens, each time the likeliest."""
    state = model.start(source, lengths)
    written = source.new_zeros(len(source), int(max_lengths.max()))  # (B, T)
    totals = torch.zeros(len(source), device=source.device)
    rows = torch.arange(len(source), device=source.device)  # the sentences that go on
    tokens = torch.full_like(rows, START)
    for step in range(written.shape[1]):
        best, tokens, state = _likeliest(model, tokens, state, 1, intervention.at(step))
        best, tokens = best[:, 0], tokens[:, 0]
        written[rows, step] = tokens
        totals[rows] += best
        going = (tokens != END) & (step + 1 < max_lengths[rows])
        if not going.any():
            break
        if not going.all():
            rows, tokens, state = rows[going], tokens[going], state.select(going.nonzero()[:, 0])
    sentences = ([token for token in row if token != PAD] for row in written.tolist())
    return [*map(SearchResult.of, sentences, totals.tolist())]


@torch.inference_mode()
def beam_search(
    model: Seq2Seq,
    source: Tensor,
    lengths: Tensor,
    max_lengths: Tensor,
    beam: int,
    intervention: Intervention = UNCHANGED,
) -> list[list[SearchResult]]:
    """For each source, `beam` translations, in the order in which they ended.

    Each step extends every hypothesis by its best tokens and keeps the likeliest. When a hypothesis ends,
    its sentence's beam shrinks by one, so a sentence is done when `beam` of them have ended.
    The hypotheses of one step are equally long, so the length penalty matters only afterwards.
    """
    found: list[list[SearchResult]] = [[] for _ in source]
    places = torch.arange(beam, device=source.device)  # (K,)
    alive = (places == 0).expand(len(source), -1)  # (B, K): the places in each beam that hold a hypothesis
    room = torch.full_like(max_lengths, beam)  # (B,): how many have yet to end
    # These three have a row for each of the R living hypotheses, in the order of their places.
    state = model.start(source, lengths)
    written = source.new_full((len(source), 1), START)  # (R, T)
    totals = torch.zeros(len(source), device=source.device)  # (R,)
    while len(written):
        edits = intervention.at(written.shape[1] - 1)
        best, tokens, state = _likeliest(model, written[:, -1], state, beam, edits)  # (R, K)
        candidates = best.new_full((*alive.shape, best.shape[1]), -torch.inf)  # (B, K, K)
        candidates[alive] = totals[:, None] + best
        totals, chosen = candidates.flatten(1).topk(beam)  # (B, K), the best first
        kept = (places < room[:, None]) & totals.isfinite()

        # `chosen` counts through (place, token) pairs. Turn each place into its row among the living.
        row_of_place = alive.flatten().cumsum(0).view(alive.shape) - 1
        parents = row_of_place.gather(1, chosen // best.shape[1])[kept]
        tokens, totals, owners = (
            tokens[parents, chosen[kept] % best.shape[1]],
            totals[kept],
            kept.nonzero()[:, 0],
        )
        written = torch.cat([written[parents], tokens[:, None]], dim=1)

        ended = (tokens == END) | (written.shape[1] > max_lengths[owners])
        for owner, ids, total in zip(
            *(x[ended].tolist() for x in (owners, written[:, 1:], totals)), strict=True
        ):
            found[owner].append(SearchResult.of(ids, total))
        room -= owners[ended].bincount(minlength=len(room))
        alive = kept.masked_scatter(kept, ~ended)
        written, totals, state = written[~ended], totals[~ended], state.select(parents[~ended])
    return found


def _likeliest(
    model: Seq2Seq, previous: Tensor, state: State, count: int, edits: Edits
) -> tuple[Tensor, Tensor, State]:
    """For each row, the log-probabilities of its `count` best next tokens, those tokens, and the state."""
    logits, _, state = model.step(previous, state, edits)
    log_probabilities = torch.log_softmax(logits, 1, out=logits)
    log_probabilities[:, _NEVER_WRITTEN] = -torch.inf
    return *topk(log_probabilities, min(count, logits.shape[1])), state

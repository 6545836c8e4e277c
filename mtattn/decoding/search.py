"""Ways to choose the next token. Each is a function that the loop in loop.py calls at every step.

It gets each prefix's log-probabilities (R, V) for the next token, and the prefixes themselves.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mtattn.decoding.loop import Choice, Decoded, Intervention, Prefixes, Recorder, decode
from mtattn.model.seq2seq import Seq2Seq, make_batch
from mtattn.text.tokenizers import END

NEAR_THE_END = 6  # tokens. Chosen on dev data.


def greedy(log_probabilities: Tensor, prefixes: Prefixes) -> Choice:
    """Choose the likeliest token for each prefix."""
    return Choice(log_probabilities.max(-1).indices)


def beam(log_probabilities: Tensor, prefixes: Prefixes, width: int) -> Choice:
    """Extend each prefix by its best tokens, and keep each sentence's `width` likeliest results.

    When a translation ends, its sentence's beam shrinks by one, so a sentence is done when `width` have
    ended. The prefixes of one step are equally long, so the length penalty matters only afterwards.
    """
    best, tokens = log_probabilities.topk(min(width, log_probabilities.shape[1]))  # (R, K)
    K = best.shape[1]

    # Lay each sentence's candidates side by side. A place in the beam that holds no prefix gets -inf.
    sentences = prefixes.sentences
    first_rows = torch.searchsorted(sentences, torch.arange(len(prefixes.ended), device=best.device))  # (B,)
    places = torch.arange(len(sentences), device=best.device) - first_rows[sentences]  # (R,)
    candidates = best.new_full((len(first_rows), width, K), -torch.inf)
    candidates[sentences, places] = (prefixes.log_probabilities[:, None] + best).to(best.dtype)
    totals, chosen = candidates.flatten(1).topk(width)  # (B, width), the best first

    has_room = torch.arange(width, device=best.device) < width - prefixes.ended[:, None]
    kept = (has_room & totals.isfinite()).nonzero(as_tuple=True)
    parents = (first_rows[:, None] + chosen // K)[kept]
    return Choice(tokens[parents, chosen[kept] % K], parents)


def sample(
    log_probabilities: Tensor, prefixes: Prefixes, draws: Tensor, temperature: float, top_k: int | None
) -> Choice:
    """Draw from softmax(log p / temperature), among the `top_k` likeliest tokens.

    `draws` (B, T) has a random number in [0, 1) for each sentence and step, so batching changes nothing.
    """
    return Choice(draw(log_probabilities, draws[prefixes.sentences, prefixes.step], temperature, top_k))


def draw(log_probabilities: Tensor, draws: Tensor, temperature: float, top_k: int | None) -> Tensor:
    """Draw one token for each row.

    Each token has a share of the interval [0, 1), and the row's random number picks one.
    """
    vocabulary = log_probabilities.shape[1]
    best, tokens = log_probabilities.topk(min(top_k or vocabulary, vocabulary))
    cumulative = (best.double() / temperature).softmax(-1).cumsum(-1)
    points = draws[:, None] * cumulative[:, -1:]  # the sum may be just under 1
    return tokens.gather(1, (cumulative < points).sum(-1, keepdim=True))[:, 0]


def random_draws(seed: int, places: Sequence[tuple[int, int]], steps: int) -> Tensor:
    """Make the random numbers (B, T) for sampling.

    A sentence's numbers follow from the seed and its place in the input.
    """
    return torch.from_numpy(
        np.stack([np.random.default_rng([seed, *place]).random(steps) for place in places])
    )


def cover(
    log_probabilities: Tensor, prefixes: Prefixes, weights: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Forbid END until attention has come near the end of the source, whose `lengths` are (B,).

    A model that was trained on short inputs is ready to end at any full stop. Attention knows better, since
    it shows how far the model has read. Each prefix remembers the furthest token that it has looked at,
    because a language with another word order may well look back before it ends.
    """
    looks_at = weights.mean(1).argmax(-1)  # (R,)
    reached = torch.maximum(prefixes.reached, looks_at)
    has_unread = reached < lengths[prefixes.sentences] - 1 - NEAR_THE_END
    is_end = torch.arange(log_probabilities.shape[1], device=reached.device) == END
    return log_probabilities.masked_fill(has_unread[:, None] & is_end, -torch.inf), reached


def follow(log_probabilities: Tensor, prefixes: Prefixes, targets: Tensor) -> Choice:
    """Choose the given tokens (B, T), whatever the model would prefer. This is called teacher forcing."""
    return Choice(targets[prefixes.sentences, prefixes.step])


@torch.inference_mode()
def follow_all(
    model: Seq2Seq,
    sources: Sequence[list[int]],
    targets: Sequence[list[int]],
    intervention: Intervention,
    record: Recorder | None = None,
) -> list[Decoded]:
    """Make the model write each of the targets, and then END."""
    batch = make_batch(sources, targets, next(model.parameters()).device)
    state, choose = model.start(batch.source, batch.lengths), partial(follow, targets=batch.target)
    return [result for (result,) in decode(model, state, batch.real.sum(1), choose, intervention, record)]

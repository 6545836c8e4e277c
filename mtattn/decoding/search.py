"""Ways to choose the next token. Each is a function that the loop in loop.py calls at every step.

A prefix is an unfinished translation. Each function gets the log-probabilities (R, V) of the next token for
the R prefixes, and the prefixes themselves.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mtattn.decoding.loop import Choice, Decoded, Intervention, Prefixes, Recorder, decode
from mtattn.model.seq2seq import Seq2Seq, make_batch
from mtattn.text.tokenizers import END

NEAR_THE_END = 6  # how many tokens before the source's end still count as near. Chosen on dev data.


def greedy(log_probabilities: Tensor, prefixes: Prefixes) -> Choice:
    """Choose the most probable next token for each unfinished translation."""
    return Choice(log_probabilities.max(-1).indices)


def beam(log_probabilities: Tensor, prefixes: Prefixes, width: int) -> Choice:
    """Do one step of beam search: choose the `width` most probable continuations for each sentence.

    A continuation is an unfinished translation (a prefix) plus one next token. Each finished translation
    makes its sentence's beam smaller by one, so a sentence is done when `width` have finished. The prefixes
    of one step are equally long, so the length penalty matters only after the search.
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
    """Choose each token at random. `draws` (B, T) has the random numbers, so batching changes nothing."""
    return Choice(draw(log_probabilities, draws[prefixes.sentences, prefixes.step], temperature, top_k))


def draw(log_probabilities: Tensor, draws: Tensor, temperature: float, top_k: int | None) -> Tensor:
    """Give each of the `top_k` tokens its piece of [0, 1), and choose the one that holds the row's draw."""
    vocabulary = log_probabilities.shape[1]
    best, tokens = log_probabilities.topk(min(top_k or vocabulary, vocabulary))
    cumulative = (best.double() / temperature).softmax(-1).cumsum(-1)
    points = draws[:, None] * cumulative[:, -1:]  # the sum may be just under 1
    return tokens.gather(1, (cumulative < points).sum(-1, keepdim=True))[:, 0]


def random_draws(seed: int, places: Sequence[tuple[int, int]], steps: int) -> Tensor:
    """Return random numbers (B, T) that depend only on the seed and on each sentence's place in the input."""
    return torch.from_numpy(
        np.stack([np.random.default_rng([seed, *place]).random(steps) for place in places])
    )


def cover(
    log_probabilities: Tensor, prefixes: Prefixes, weights: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Forbid the END token in each unfinished translation whose attention has not come near the source's end.

    A model that was trained on short inputs tends to end at any full stop. The furthest position counts, and
    not the latest, because another word order may look back just before the end.
    """
    looks_at = weights.mean(1).argmax(-1)  # (R,)
    reached = torch.maximum(prefixes.reached, looks_at)
    has_unread = reached < lengths[prefixes.sentences] - 1 - NEAR_THE_END
    is_end = torch.arange(log_probabilities.shape[1], device=reached.device) == END
    return log_probabilities.masked_fill(has_unread[:, None] & is_end, -torch.inf), reached


def follow(log_probabilities: Tensor, prefixes: Prefixes, targets: Tensor) -> Choice:
    """Choose the next token of the known `targets` (B, T), whatever the model would prefer."""
    return Choice(targets[prefixes.sentences, prefixes.step])


@torch.inference_mode()
def follow_all(
    model: Seq2Seq,
    sources: Sequence[list[int]],
    targets: Sequence[list[int]],
    intervention: Intervention,
    record: Recorder | None = None,
) -> list[Decoded]:
    """Make the model write each target, and return its tokens with their log-probability."""
    batch = make_batch(sources, targets, next(model.parameters()).device)
    state, choose = model.start(batch.source, batch.lengths), partial(follow, targets=batch.target)
    return [result for (result,) in decode(model, state, batch.real.sum(1), choose, intervention, record)]

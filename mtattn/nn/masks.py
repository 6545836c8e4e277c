"""Masks that give the padding an attention weight of zero."""

import torch
from torch import Tensor


def key_mask(valid_lens: Tensor, keys: int) -> Tensor:
    """Return a mask over `keys` positions that is true for the first `valid_lens`, and false for the padding.

    For example, the length 2 with 3 keys gives [True, True, False]. Lengths of shape (batch,) give a mask
    (batch, 1, keys), and lengths (batch, queries) give (batch, queries, keys).
    """
    if valid_lens.dim() not in (1, 2):
        raise ValueError(f"valid_lens must have the shape (B,) or (B, Q), not {tuple(valid_lens.shape)}")
    lengths = valid_lens[:, None] if valid_lens.dim() == 1 else valid_lens
    return torch.arange(keys, device=lengths.device) < lengths[:, :, None]


def softmax_where(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Take the softmax over the last axis, using only the positions where the mask is true.

    The other positions get 0. Every attention layer that needs a softmax calls this function.
    """
    if mask is None:
        return scores.softmax(-1)
    # With -inf, a row without a valid key would be NaN. With the lowest finite number, that row gets equal
    # weights, which the mask then sets to zero.
    return scores.where(mask, torch.finfo(scores.dtype).min).softmax(-1) * mask


def masked_softmax(scores: Tensor, valid_lens: Tensor | None = None) -> Tensor:
    """Turn attention scores into weights that sum to one over the keys that are not padding.

    The scores are (batch, queries, keys) or (batch, heads, queries, keys). `valid_lens` gives the number of
    real keys for each sentence (batch,) or for each query (batch, queries). Later keys get exactly 0, and a
    query with no real key gets all zeros. If `valid_lens` is None, the scores may have any shape.
    """
    if valid_lens is None:
        return softmax_where(scores, None)
    if scores.dim() not in (3, 4):
        raise ValueError(f"scores must have the shape (B, Q, K) or (B, N, Q, K), not {tuple(scores.shape)}")
    mask = key_mask(valid_lens.to(scores.device), scores.shape[-1])
    return softmax_where(scores, mask if scores.dim() == 3 else mask[:, None])

"""Masks that give the padding an attention weight of zero."""

import torch
from torch import Tensor


def key_mask(valid_lens: Tensor, keys: int) -> Tensor:
    """Return a mask (B, 1 or Q, K) that is true for the first `valid_lens` keys: 2 of 3 gives [1, 1, 0]."""
    if valid_lens.dim() not in (1, 2):
        raise ValueError(f"valid_lens must have the shape (B,) or (B, Q), not {tuple(valid_lens.shape)}")
    lengths = valid_lens[:, None] if valid_lens.dim() == 1 else valid_lens
    return torch.arange(keys, device=lengths.device) < lengths[:, :, None]


def softmax_where(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Take the softmax over the last axis, where the mask is true. The other places get 0."""
    if mask is None:
        return scores.softmax(-1)
    # With -inf, a row without a valid key would be NaN. With the lowest finite number, that row gets equal
    # weights, which the mask then sets to zero.
    return scores.where(mask, torch.finfo(scores.dtype).min).softmax(-1) * mask


def masked_softmax(scores: Tensor, valid_lens: Tensor | None = None) -> Tensor:
    """Turn scores (B, Q, K) or (B, N, Q, K) into weights that sum to one over the real keys.

    `valid_lens`, (B,) or (B, Q), gives their number. Later keys get exactly 0, and a query with no real key
    gets all zeros.
    """
    if valid_lens is None:
        return softmax_where(scores, None)
    if scores.dim() not in (3, 4):
        raise ValueError(f"scores must have the shape (B, Q, K) or (B, N, Q, K), not {tuple(scores.shape)}")
    mask = key_mask(valid_lens.to(scores.device), scores.shape[-1])
    return softmax_where(scores, mask if scores.dim() == 3 else mask[:, None])

"""Keep attention off the padding."""

import torch
from torch import Tensor


def key_mask(valid_lens: Tensor, keys: int) -> Tensor:
    """Make a mask that is true for the first `valid_lens` keys.

    (B,) gives (B, 1, K), and (B, Q) gives (B, Q, K).
    """
    if valid_lens.dim() not in (1, 2):
        raise ValueError(f"valid_lens must have the shape (B,) or (B, Q), not {tuple(valid_lens.shape)}")
    lengths = valid_lens[:, None] if valid_lens.dim() == 1 else valid_lens
    return torch.arange(keys, device=lengths.device) < lengths[:, :, None]


def softmax_where(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Take the softmax over the last axis, among the places where the mask is true.

    Every layer calls this.
    """
    if mask is None:
        return scores.softmax(-1)
    # With -inf, a row without a valid key would be NaN. With the lowest number it is even, and then zeroed.
    return scores.where(mask, torch.finfo(scores.dtype).min).softmax(-1) * mask


def masked_softmax(scores: Tensor, valid_lens: Tensor | None = None) -> Tensor:
    """Turn scores (B, Q, K) or (B, N, Q, K) into weights that sum to one over the valid keys.

    `valid_lens` is one length a sentence (B,) or one a query (B, Q). Keys past it weigh exactly 0,
    and a query with no valid key gets all zeros. Without it, scores may have any shape.
    """
    if valid_lens is None:
        return softmax_where(scores, None)
    if scores.dim() not in (3, 4):
        raise ValueError(f"scores must have the shape (B, Q, K) or (B, N, Q, K), not {tuple(scores.shape)}")
    mask = key_mask(valid_lens.to(scores.device), scores.shape[-1])
    return softmax_where(scores, mask if scores.dim() == 3 else mask[:, None])

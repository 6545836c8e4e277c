"""Attention treats its keys as a set. These are two ways to tell it their order."""

import torch
from torch import Tensor, nn

from mtattn.nn.attention import MultiHeadAttention


def sinusoidal_positions(length: int, width: int) -> Tensor:
    """A vector to add to each input, (length, width): waves of many lengths (Vaswani et al. 2017).

    P[i, 2j] = sin(i / 10000^(2j / width)), and P[i, 2j + 1] is the cosine of the same angle.
    """
    columns = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos())


class RelativeSelfAttention(MultiHeadAttention):
    """Each head adds a learnt number b[i - j] to the score of query i and key j (Raffel et al. 2020).

    Offsets past `reach` count as `reach`, so a sentence may be longer than any in training.
    """

    _cached = False  # with a decoder's cache, the queries are the last of the keys and not the first

    def __init__(self, size: int, heads: int, *, reach: int = 16) -> None:
        super().__init__(size, size, size, size, heads)
        self.reach = reach
        self.b = nn.Embedding(2 * reach + 1, heads)

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        i, j = (torch.arange(vectors.shape[2], device=keys.device) for vectors in (queries, keys))
        if self._cached:
            i += len(j) - len(i)
        offsets = (i[:, None] - j).clamp(-self.reach, self.reach)  # (Q, K)
        return super().score(queries, keys) + self.b(offsets + self.reach).permute(2, 0, 1)  # + (N, Q, K)

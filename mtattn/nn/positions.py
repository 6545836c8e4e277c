"""Attention treats its keys as a set. These are ways to tell it their order."""

import math

import torch
from torch import Tensor, nn

from mtattn.nn.attention import MultiHeadAttention


def sinusoidal_positions(length: int, width: int) -> Tensor:
    """Return a vector for each position (length, width), made of waves of many lengths (Vaswani et al. 2017).

    P[i, 2j] = sin(i / 10000^(2j / width)), and P[i, 2j + 1] is the cosine of the same angle.
    """
    columns = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos())


class SelfAttention(MultiHeadAttention):
    """Multi-head attention of a sentence to itself. A subclass puts the `positions` into its `score`."""

    has_decoder_cache = (
        False  # with a decoder's cache, the queries are the last of the keys and not the first
    )

    def __init__(self, size: int, heads: int) -> None:
        super().__init__(size, size, size, size, heads)

    def positions(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Return the position in the sentence of each query (Q,) and of each key (K,)."""
        Q, K = queries.shape[2], keys.shape[2]
        first = K - Q if self.has_decoder_cache else 0
        return torch.arange(first, first + Q, device=keys.device), torch.arange(K, device=keys.device)


class RelativeSelfAttention(SelfAttention):
    """Self-attention in which each head adds a learnt number b[i - j] to the score of query i and key j
    (Raffel et al. 2020).

    Offsets past `reach` count as `reach`, so a sentence may be longer than any in training.
    """

    def __init__(self, size: int, heads: int, *, reach: int = 16) -> None:
        super().__init__(size, heads)
        self.reach = reach
        self.b = nn.Embedding(2 * reach + 1, heads)

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        i, j = self.positions(queries, keys)
        offsets = (i[:, None] - j).clamp(-self.reach, self.reach)  # (Q, K)
        return super().score(queries, keys) + self.b(offsets + self.reach).permute(2, 0, 1)  # + (N, Q, K)


class RotarySelfAttention(SelfAttention):
    """Self-attention that turns each pair of a vector's numbers by an angle that grows with its position (Su
    et al. 2021).

    A dot product depends only on the angle between two vectors, so the score depends only on i - j.
    """

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        i, j = self.positions(queries, keys)
        return super().score(self.rotate(queries, i), self.rotate(keys, j))

    def rotate(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Rotate the vectors (B, N, ·, H).

        At position i, the pair of numbers p turns by the angle i / 10000^(2p / H).
        """
        width = vectors.shape[-1]
        angles = positions[:, None] / 10_000 ** (torch.arange(0, width, 2, device=vectors.device) / width)
        cos, sin = angles.cos().to(vectors.dtype), angles.sin().to(vectors.dtype)
        x, y = vectors[..., 0::2], vectors[..., 1::2]
        return torch.stack([x * cos - y * sin, x * sin + y * cos], dim=-1).flatten(-2)


class AlibiSelfAttention(SelfAttention):
    """Self-attention in which each head subtracts m |i - j| from the score, with its own fixed slope m (Press
    et al. 2022).

    In an encoder this knows how far away a key is, but not on which side.
    """

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        i, j = self.positions(queries, keys)
        distances = (i[:, None] - j).abs()  # (Q, K)
        return super().score(queries, keys) - keys.new_tensor(self.slopes())[:, None, None] * distances

    def slopes(self) -> list[float]:
        """Return each head's slope, from 2^(-8 / N) down to 2^-8.

        Heads beyond a power of two get slopes in between.
        """
        whole = 2 ** int(math.log2(self.heads))
        exponents = [n + 1 for n in range(whole)] + [n + 0.5 for n in range(self.heads - whole)]
        return [2 ** (-8 * exponent / whole) for exponent in exponents]

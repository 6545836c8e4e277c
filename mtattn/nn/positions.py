"""Ways to tell attention the order of the tokens, which it would otherwise ignore."""

import math

import torch
from torch import Tensor, nn

from mtattn.nn.attention import MultiHeadAttention


def sinusoidal_positions(length: int, width: int) -> Tensor:
    """Return a matrix P (length, width) whose row i encodes position i with sines and cosines.

    P[i, 2j] = sin(i / 10000^(2j / width)), and P[i, 2j + 1] is the cosine of the same angle
    (Vaswani et al. 2017).
    """
    columns = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos())


class SelfAttention(MultiHeadAttention):
    """Multi-head attention in which the queries, keys and values all come from the same sentence.

    This class ignores word order. A subclass can call the method `positions` in its `score` to use the order.
    """

    has_decoder_cache = (
        False  # if true, the keys include earlier tokens, so the queries have the last positions
    )

    def __init__(self, size: int, heads: int) -> None:
        super().__init__(size, size, size, size, heads)

    def positions(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Return the position in the sentence of each query, and that of each key."""
        Q, K = queries.shape[2], keys.shape[2]
        first = K - Q if self.has_decoder_cache else 0
        return torch.arange(first, first + Q, device=keys.device), torch.arange(K, device=keys.device)


class RelativeSelfAttention(SelfAttention):
    """Self-attention in which each head adds a learnt number b[i - j] to each score (Raffel et al. 2020).

    i is the query's position, and j is the key's. A distance greater than `reach` counts as `reach`, so a
    sentence may be longer than any in training.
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
    """Self-attention that rotates each query and key by angles that grow with its position (Su et al. 2021).

    Each pair of numbers in a vector is rotated like a point in a plane. Rotating two vectors by the same
    angle does not change their dot product. So a score depends on the query's position i and the key's
    position j only through i - j.
    """

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        i, j = self.positions(queries, keys)
        return super().score(self.rotate(queries, i), self.rotate(keys, j))

    def rotate(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Rotate pair p of each vector (B, N, K, H) at position i by the angle i / 10000^(2p / H)."""
        width = vectors.shape[-1]
        angles = positions[:, None] / 10_000 ** (torch.arange(0, width, 2, device=vectors.device) / width)
        cos, sin = angles.cos().to(vectors.dtype), angles.sin().to(vectors.dtype)
        x, y = vectors[..., 0::2], vectors[..., 1::2]
        return torch.stack([x * cos - y * sin, x * sin + y * cos], dim=-1).flatten(-2)


class AlibiSelfAttention(SelfAttention):
    """Self-attention that lowers a key's score in proportion to its distance from the query.

    Each head subtracts m |i - j|, where i and j are the two positions and m is the head's own fixed slope
    (Press et al. 2022). In an encoder, the layer knows how far away a key is, but not whether it is to the
    left or the right.
    """

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        i, j = self.positions(queries, keys)
        distances = (i[:, None] - j).abs()  # (Q, K)
        return super().score(queries, keys) - keys.new_tensor(self.slopes())[:, None, None] * distances

    def slopes(self) -> list[float]:
        """Return each head's slope: how much a score falls for each position between the query and the key.

        With N heads, the slopes are 2^(-8n / N) for n = 1 to N. If the number of heads is not a power of two,
        N is the next lower power of two, and the remaining heads use n = 0.5, 1.5 and so on.
        """
        whole = 2 ** int(math.log2(self.heads))
        exponents = [n + 1 for n in range(whole)] + [n + 0.5 for n in range(self.heads - whole)]
        return [2 ** (-8 * exponent / whole) for exponent in exponents]

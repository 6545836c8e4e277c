"""Attention: score each key against a query, turn the scores into weights, and average the values."""

import math

import torch
from torch import Tensor, nn

from mtattn.nn.masks import key_mask, softmax_where
from mtattn.nn.memory import Memory, history_for


class Attention(nn.Module):
    """The base class of all attention layers.

    A subclass sets the linear layers that it needs (W_q for queries, W_k for keys, W_v for values and W_o for
    the output), and defines the method `score`. If `score` has a third parameter, named `history`, it also
    receives the attention weights of the decoder's earlier steps.
    """

    def __init__(self, heads: int = 1) -> None:
        super().__init__()
        self.heads = heads
        self.W_q: nn.Module = nn.Identity()
        self.W_k: nn.Module = nn.Identity()
        self.W_v: nn.Module = nn.Identity()
        self.W_o: nn.Module = nn.Identity()

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Return a score for how well each query matches each key, as a tensor (B, N, Q, K).

        The queries (B, N, Q, H) and keys (B, N, K, H) have already passed through the layers W_q and W_k. B
        is the batch size, N the number of heads, Q of queries, K of keys, and H is the width of a vector.
        """
        raise NotImplementedError

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, valid_lens: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the attention output (B, Q, width) and weights (B, heads, Q, K), for Q queries and K keys.

        B is the batch size. Queries are (B, Q, width), and keys and values are (B, K, width); the widths may
        differ. `valid_lens`, (B,) or (B, Q), says how many of the keys are not padding. A decoder calls
        `remember` and `attend` instead of this method, so edit those two to change its attention.
        """
        return self.attend(queries, self.remember(keys, values, valid_lens))

    def remember(self, keys: Tensor, values: Tensor, valid_lens: Tensor | None = None) -> Memory:
        """Pass the keys and values through the layers W_k and W_v, and return them with their padding mask.

        This first half of `forward` needs no query, so a decoder calls it only once for each sentence.
        """
        mask = None if valid_lens is None else key_mask(valid_lens.to(keys.device), keys.shape[1])[:, None]
        return Memory(
            split_heads(self.W_k(keys), self.heads), split_heads(self.W_v(values), self.heads), mask
        )

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Return the attention output and the attention weights for these queries.

        `memory` holds the keys and values. The method scores the keys, turns the scores into weights with a
        softmax, and averages the values by those weights. A decoder calls it once at each step.
        """
        queries = split_heads(self.W_q(queries), self.heads)  # (B, N, Q, H)
        scores = self.score(queries, memory.keys, **history_for(self.score, memory))  # (B, N, Q, K)
        weights = softmax_where(scores, memory.mask)  # (B, N, Q, K)
        return self.W_o(average_values(weights, memory)), weights

    def attend_without_weights(self, queries: Tensor, memory: Memory) -> Tensor | None:
        """Return the attention output without computing the attention weights.

        The output equals that of `attend`. A kind of attention that has no such shortcut returns None.
        """
        return None


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """Cut each vector into equal slices, one for each attention head.

    The shape (batch, length, heads · width) becomes (batch, heads, length, width).
    """
    return vectors.unflatten(2, (heads, -1)).transpose(1, 2).contiguous()


def average_values(weights: Tensor, memory: Memory) -> Tensor:
    """Return the weighted average of the values in `memory`, with the results of all heads concatenated.

    The weights are (batch, heads, queries, keys), and the result is (batch, queries, heads · width).
    """
    averages = weights @ memory.values  # (B, N, Q, H)
    return averages.transpose(1, 2).flatten(2)


class AdditiveAttention(Attention):
    """Attention that scores a query q and a key k with a small network: w_v · tanh(W_q q + W_k k).

    The matrices W_q and W_k and the vector w_v are learnt (Bahdanau et al. 2015).
    """

    def __init__(self, query_size: int, key_size: int, hidden_size: int) -> None:
        super().__init__()
        self.W_q = nn.Linear(query_size, hidden_size, bias=False)
        self.W_k = nn.Linear(key_size, hidden_size, bias=False)
        self.w_v = nn.Linear(hidden_size, 1, bias=False)

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        pairs = queries.unsqueeze(3) + keys.unsqueeze(2)  # (B, N, Q, 1, H) + (B, N, 1, K, H)
        return self.w_v(torch.tanh(pairs)).squeeze(-1)


class DotAttention(Attention):
    """Attention that scores a query q and a key k with a dot product: (W_q q) · (W_k k).

    W_q and W_k are learnt matrices. Luong's "dot" attention has none, and multiplies q and k directly.

    If `scaled`, the score is divided by √H, where H is `hidden_size`. A sum of H random products has a
    standard deviation of √H. Without the division, the softmax would put all its weight on one key early in
    training, and the gradients would vanish (Vaswani et al. 2017).
    """

    def __init__(self, query_size: int, key_size: int, hidden_size: int, *, scaled: bool = True) -> None:
        super().__init__()
        self.W_q = nn.Linear(query_size, hidden_size, bias=False)
        self.W_k = nn.Linear(key_size, hidden_size, bias=False)
        self.scaled = scaled

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        products = queries @ keys.mT  # (B, N, Q, H) @ (B, N, H, K)
        return products / math.sqrt(keys.shape[-1]) if self.scaled else products


class MultiHeadAttention(DotAttention):
    """Scaled dot-product attention with several heads, each on its own slice of the vectors.

    Each head has its own attention weights, so one query can look at several places (Vaswani et al. 2017).
    The linear layer W_o combines the heads' outputs into one vector. Its width is `output_size`, or
    `hidden_size` if that is not given.
    """

    def __init__(
        self,
        query_size: int,
        key_size: int,
        value_size: int,
        hidden_size: int,
        heads: int,
        *,
        output_size: int | None = None,
    ) -> None:
        if heads < 1 or hidden_size % heads:
            raise ValueError(f"hidden_size ({hidden_size}) must divide by heads ({heads})")
        super().__init__(query_size, key_size, hidden_size)
        self.heads = heads
        self.W_v = nn.Linear(value_size, hidden_size, bias=False)
        self.W_o = nn.Linear(hidden_size, output_size or hidden_size, bias=False)

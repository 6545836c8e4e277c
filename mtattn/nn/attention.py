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
        """Score each projected query (B, N, Q, H) against each key (B, N, K, H), giving (B, N, Q, K)."""
        raise NotImplementedError

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, valid_lens: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the output (B, Q, H) and the weights (B, N, Q, K).

        `valid_lens`, (B,) or (B, Q), says how many keys are not padding. A decoder calls `remember` and
        `attend` instead of this method, so edit those two to change its attention.
        """
        return self.attend(queries, self.remember(keys, values, valid_lens))

    def remember(self, keys: Tensor, values: Tensor, valid_lens: Tensor | None = None) -> Memory:
        """Project the keys and values. This needs no query, so a decoder does it once for each sentence."""
        mask = None if valid_lens is None else key_mask(valid_lens.to(keys.device), keys.shape[1])[:, None]
        return Memory(
            split_heads(self.W_k(keys), self.heads), split_heads(self.W_v(values), self.heads), mask
        )

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Score the keys, turn the scores into weights, and average the values by those weights."""
        queries = split_heads(self.W_q(queries), self.heads)  # (B, N, Q, H)
        scores = self.score(queries, memory.keys, **history_for(self.score, memory))  # (B, N, Q, K)
        weights = softmax_where(scores, memory.mask)  # (B, N, Q, K)
        return self.W_o(average_values(weights, memory)), weights

    def attend_without_weights(self, queries: Tensor, memory: Memory) -> Tensor | None:
        """Return the output of `attend` without working out the weights, if this kind has a shortcut."""
        return None


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """Cut each vector into a slice for each head: (B, K, N · H) becomes (B, N, K, H)."""
    return vectors.unflatten(2, (heads, -1)).transpose(1, 2).contiguous()


def average_values(weights: Tensor, memory: Memory) -> Tensor:
    """Average the values by the weights (B, N, Q, K), and put the heads side by side: (B, Q, N · H)."""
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

    Each head has its own weights, so one query can look at several places (Vaswani et al. 2017). W_o combines
    the heads' outputs into one vector.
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

"""Attention through a state of fixed size (Katharopoulos et al. 2020)."""

from dataclasses import dataclass, field

from torch import Tensor, nn

from mtattn.nn.attention import Attention, average_values, split_heads
from mtattn.nn.memory import Memory

_TINY = 1e-12  # so that a query with no key gets zeros


@dataclass(frozen=True)
class FoldedMemory(Memory):
    """A memory with the two sums that give the output. The single keys are kept only to show weights."""

    S: Tensor = field(kw_only=True)  # (B, 1, H, width of a value): Σ φ(k) vᵀ
    z: Tensor = field(kw_only=True)  # (B, 1, H, 1): Σ φ(k)

    def select(self, rows: Tensor) -> "FoldedMemory":
        chosen = super().select(rows)
        return FoldedMemory(**{**vars(chosen), "S": self.S[rows], "z": self.z[rows]})


class LinearAttention(Attention):
    """Attention without a softmax: the weight of key k for query q is proportional to φ(q) · φ(k).

    φ(x) = elu(x) + 1, and this product takes the place of the softmax's exp(q · k). So φ(q) can be taken out
    of the sum over the keys: the output is c = φ(q)ᵀ S / φ(q)ᵀ z, where S = Σ φ(k) vᵀ, z = Σ φ(k), and v is a
    key's value. S and z are computed once for a source sentence. They are a summary of fixed size, like the
    one in a model without attention.
    """

    def __init__(self, query_size: int, key_size: int, hidden_size: int) -> None:
        super().__init__()
        self.W_q = nn.Linear(query_size, hidden_size, bias=False)
        self.W_k = nn.Linear(key_size, hidden_size, bias=False)

    def phi(self, vectors: Tensor) -> Tensor:
        """Return φ(x) = elu(x) + 1. It is positive, so no weight is negative."""
        if vectors.dtype.itemsize == 2:
            # Below 0, elu is exp(x) - 1. In 16 bits that rounds to -1 from x = -7, and adding 1 would give 0.
            return vectors.clamp(max=0).exp() + vectors.relu()
        return nn.functional.elu(vectors) + 1

    def remember(self, keys: Tensor, values: Tensor, valid_lens: Tensor | None = None) -> Memory:
        memory = super().remember(keys, values, valid_lens)
        if memory.mask is not None and memory.mask.shape[2] > 1:  # each query has keys of its own
            return memory
        features = self.phi(memory.keys).mT  # (B, 1, H, K)
        features = features if memory.mask is None else features * memory.mask
        return FoldedMemory(**vars(memory), S=features @ memory.values, z=features.sum(-1, keepdim=True))

    def attend_without_weights(self, queries: Tensor, memory: Memory) -> Tensor | None:
        """Return φ(q)ᵀ S / φ(q)ᵀ z. Training and decoding use this fast way."""
        if not isinstance(memory, FoldedMemory) or type(self).attend is not LinearAttention.attend:
            return None
        features = self.phi(split_heads(self.W_q(queries), self.heads))  # (B, 1, Q, H)
        return (features @ memory.S / (features @ memory.z).clamp(min=_TINY)).squeeze(1)

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Give the same output in the slow way, when the weights must be shown or replaced."""
        features = self.phi(split_heads(self.W_q(queries), self.heads))  # (B, 1, Q, H)
        scores = features @ self.phi(memory.keys).mT  # (B, 1, Q, K)
        scores = scores if memory.mask is None else scores * memory.mask
        weights = scores / scores.sum(-1, keepdim=True).clamp(min=_TINY)
        return self.W_o(average_values(weights, memory)), weights

"""The attention scores of one step, and their backward pass. Heads count as more sentences: B·N rows."""

import torch
from torch import Tensor


class DotScores:
    """The queries are scaled already."""

    def __init__(self, keys: Tensor, padding: Tensor, vector: Tensor | None, steps: int) -> None:
        self._keys, self._across, self._padding = keys, keys.mT.contiguous(), padding

    def forward(self, t: int, query: Tensor) -> Tensor:
        """(B, 1, H) to (B, 1, S)."""
        return torch.baddbmm(self._padding, query, self._across)

    def backward(self, t: int, d_scores: Tensor) -> Tensor:
        return torch.bmm(d_scores, self._keys)

    def finish(self, queries: Tensor, d_scores: Tensor) -> tuple[Tensor, Tensor | None]:
        """The gradients of the keys and of the vector, from all steps' queries (B, T, H) and (B, T, S)."""
        return d_scores.mT @ queries, None


class AdditiveScores:
    """w · σ(q + k). As tanh(x) = 2σ(2x) - 1 and softmax ignores a constant, q, k and w come doubled."""

    def __init__(self, keys: Tensor, padding: Tensor, vector: Tensor | None, steps: int) -> None:
        assert vector is not None
        self._keys, self._padding, self._vector = keys, padding.flatten(), vector
        pairs = keys.new_empty(steps, *keys.shape)  # (T, B, S, H)
        self._pairs, self._rows, self._shape = pairs.unbind(), pairs.flatten(1, 2).unbind(), padding.shape
        self._d_keys, self._d_vector = torch.zeros_like(keys), torch.zeros_like(vector)

    def forward(self, t: int, query: Tensor) -> Tensor:
        torch.add(self._keys, query, out=self._pairs[t]).sigmoid_()
        return torch.addmv(self._padding, self._rows[t], self._vector).view(self._shape)

    def backward(self, t: int, d_scores: Tensor) -> Tensor:
        pairs = self._pairs[t]
        self._d_vector.addmv_(self._rows[t].T, d_scores.view(-1))
        slopes = pairs.addcmul_(pairs, pairs, value=-1)  # σ' = σ - σ²
        self._d_keys.addcmul_(slopes, d_scores.mT)
        return torch.bmm(d_scores, slopes).mul_(self._vector)

    def finish(self, queries: Tensor, d_scores: Tensor) -> tuple[Tensor, Tensor | None]:
        return self._d_keys.mul_(self._vector), self._d_vector

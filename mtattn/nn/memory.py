"""What a layer attends to, and where it has looked so far. A decoder carries both from step to step."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

from torch import Tensor


@dataclass(frozen=True)
class History:
    """The attention weights of a decoder's earlier steps: those of the last step, and the sum over all steps.

    At the first step, both tensors are all zeros.
    """

    previous: Tensor  # (B, N, 1, K): the weights of the step before
    total: Tensor  # (B, N, 1, K): the weights of all earlier steps, added up

    def select(self, rows: Tensor) -> "History":
        return History(self.previous[rows], self.total[rows])


class HistoryNeeded(BaseException):
    """Raised when an attention layer asks for the weights of earlier steps, but all steps run at once.

    The caller then runs the steps one at a time, so the layer must not catch this exception.
    """


@dataclass(frozen=True)
class Memory:
    """The keys and values that an attention layer reads, with their padding mask and the earlier weights.

    The keys and values have already passed through their linear layers, so that work is not repeated for each
    query.
    """

    keys: Tensor  # (B, N, K, H)
    values: Tensor  # (B, N, K, H)
    mask: Tensor | None = None  # (B, 1, 1 or Q, K)
    _history: History | None = field(default=None, kw_only=True, repr=False)
    _origins: Tensor | None = field(default=None, kw_only=True, repr=False)  # (B,): each row's sentence
    _all_steps_at_once: bool = field(default=False, kw_only=True, repr=False)

    @property
    def history(self) -> History:
        if self._all_steps_at_once:
            raise HistoryNeeded
        if self._history:
            return self._history
        zeros = self.keys.new_zeros(*self.keys.shape[:2], 1, self.keys.shape[2])
        return History(zeros, zeros)

    def after(self, weights: Tensor) -> Self:
        """Return a copy of this memory for the next decoding step, with `weights` added to its history.

        `weights` (batch, heads, 1, keys) are the attention weights of the current step. The history holds the
        latest weights and the sum of all weights so far.
        """
        total = self._history.total + weights if self._history else weights
        return replace(self, _history=History(weights, total))

    def without_history(self) -> Self:
        return replace(self, _all_steps_at_once=True)

    def select(self, rows: Tensor) -> "Memory":
        """Return a Memory with the attention keys, values, mask and history of only these batch rows."""
        history = self._history and self._history.select(rows)
        origins = rows if self._origins is None else self._origins[rows]
        # If a beam has only reordered the hypotheses of each sentence, the keys and values are right already.
        if self._origins is not None and origins.equal(self._origins):
            return replace(self, _history=history)
        keys, values = self.keys.index_select(0, rows), self.values.index_select(0, rows)
        mask = None if self.mask is None else self.mask[rows]
        return Memory(keys, values, mask, _history=history, _origins=origins)

    def at(self, places: Tensor, allowed: Tensor) -> "Memory":
        """Return a smaller Memory, with only the attention keys and values at the positions `places`.

        `places` is (batch, 1, 1, number of positions). Where `allowed` is false, the key is masked, so it
        gets no weight.
        """

        def vectors(tensor: Tensor) -> Tensor:
            return tensor.gather(2, places.mT.expand(-1, tensor.shape[1], -1, tensor.shape[3]))

        def rows(tensor: Tensor) -> Tensor:
            return tensor.gather(3, places.expand(*tensor.shape[:3], -1))

        mask = allowed if self.mask is None else allowed & rows(self.mask)
        history = History(rows(self.history.previous), rows(self.history.total))
        return Memory(vectors(self.keys), vectors(self.values), mask, _history=history)


def history_for(method: Callable[..., Any], memory: Memory) -> dict[str, History]:
    """Return `{"history": memory.history}` if `method` has a parameter named `history`, and otherwise `{}`.

    The caller passes the result to `method` as keyword arguments.
    """
    return {"history": memory.history} if takes_history(method) else {}


def takes_history(method: Callable[..., Any]) -> bool:
    return _names_history(getattr(method, "__func__", method))


@cache
def _names_history(function: Callable[..., Any]) -> bool:
    return "history" in inspect.signature(function).parameters

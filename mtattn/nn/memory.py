"""What a layer attends to, and where it has looked so far. A decoder carries both from step to step."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

from torch import Tensor


@dataclass(frozen=True)
class History:
    """The weights of a decoder's earlier steps. At the first step, they are all zeros."""

    previous: Tensor  # (B, N, 1, K): the weights of the step before
    total: Tensor  # (B, N, 1, K): the weights of all earlier steps, added up

    def select(self, rows: Tensor) -> "History":
        return History(self.previous[rows], self.total[rows])


class HistoryNeeded(BaseException):
    """A layer asked for its history while all steps ran at once. The caller then runs them one by one."""


@dataclass(frozen=True)
class Memory:
    """The keys and values that a layer reads, already projected, with their mask and the history."""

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
        """Return the memory for the next step, with this step's weights (B, N, 1, K) in its history."""
        total = self._history.total + weights if self._history else weights
        return replace(self, _history=History(weights, total))

    def without_history(self) -> Self:
        return replace(self, _all_steps_at_once=True)

    def select(self, rows: Tensor) -> "Memory":
        history = self._history and self._history.select(rows)
        origins = rows if self._origins is None else self._origins[rows]
        # If a beam has only reordered the hypotheses of each sentence, the keys and values are right already.
        if self._origins is not None and origins.equal(self._origins):
            return replace(self, _history=history)
        keys, values = self.keys.index_select(0, rows), self.values.index_select(0, rows)
        mask = None if self.mask is None else self.mask[rows]
        return Memory(keys, values, mask, _history=history, _origins=origins)

    def at(self, places: Tensor, allowed: Tensor) -> "Memory":
        """Return a memory of only the keys at these `places` (B, 1, 1, K). Those not `allowed` are masked."""

        def vectors(tensor: Tensor) -> Tensor:
            return tensor.gather(2, places.mT.expand(-1, tensor.shape[1], -1, tensor.shape[3]))

        def rows(tensor: Tensor) -> Tensor:
            return tensor.gather(3, places.expand(*tensor.shape[:3], -1))

        mask = allowed if self.mask is None else allowed & rows(self.mask)
        history = History(rows(self.history.previous), rows(self.history.total))
        return Memory(vectors(self.keys), vectors(self.values), mask, _history=history)


def history_for(method: Callable[..., Any], memory: Memory) -> dict[str, History]:
    """Return the history as a keyword argument, if the method takes one."""
    return {"history": memory.history} if takes_history(method) else {}


def takes_history(method: Callable[..., Any]) -> bool:
    return _names_history(getattr(method, "__func__", method))


@cache
def _names_history(function: Callable[..., Any]) -> bool:
    return "history" in inspect.signature(function).parameters

"""The switch between the fast operations and their plain twins."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

# torch takes products and tanh from Intel's library MKL, which runs at full speed on Intel's processors only.
ON_INTEL = not hasattr(torch.cpu, "get_capabilities") or "Intel" in torch.cpu.get_capabilities().get(
    "cpu_name", "Intel"
)


@dataclass(frozen=True)
class Engine:
    bfloat16: bool  # for the large products
    factors: dict[object, Any] = field(default_factory=dict)  # see products.py


_current: ContextVar[Engine | None] = ContextVar("engine", default=None)


@contextmanager
def fast_engine(enabled: bool = True, bfloat16: bool = False) -> Iterator[None]:
    """Use the fast operations in this thread, for decoding or for one forward and backward pass."""
    token = _current.set(Engine(bfloat16) if enabled else None)
    try:
        yield
    finally:
        _current.reset(token)


def engine_for(tensor: Tensor) -> Engine | None:
    """The fast engine, if it is on and the tensor is on the CPU."""
    return _current.get() if tensor.is_cpu else None


def has_hooks(module: nn.Module) -> bool:
    """A hook may change anything, so a module that has one must be called."""
    return bool(module._forward_hooks or module._forward_pre_hooks)

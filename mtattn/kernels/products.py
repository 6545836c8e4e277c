"""Products with a factor that is the same at every step of a loop: a weight, the keys or the values.

Autograd would work out that factor's gradient at each step, from a few rows, and add them all up. Here a
step only notes its rows. The gradient is one large product, taken after the backward pass of the last.
"""

from typing import Any

import torch
from torch import Tensor, nn

from mtattn.kernels.blas import product, sum_of_outer_products
from mtattn.kernels.engine import Engine, engine_for

_FEW_ROWS = 32


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`."""
    if not (engine := engine_for(inputs)):
        return nn.functional.linear(inputs, weight, bias)
    if not torch.is_grad_enabled():
        return product(inputs, weight, bias)
    return _Step.apply(inputs, *share(engine, weight, bias))


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def matmul(rows: Tensor, shared: Tensor, *, transposed: bool = False) -> Tensor:
    """`rows @ shared`, or `rows @ shared.mT` if `transposed`."""
    engine = engine_for(rows)
    if engine and torch.is_grad_enabled() and rows.shape[:-2] == shared.shape[:-2] != ():
        return _Step.apply(rows, *share(engine, shared, None, transposed=not transposed))
    return rows @ (shared.mT if transposed else shared)


def is_product(tensor: Tensor) -> bool:
    return tensor.grad_fn is not None and tensor.grad_fn.name() == f"{_Step.__name__}Backward"


class Factor:
    """A shared factor, laid out as a weight is: (..., outputs, inputs)."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight, self._bias = weight.detach(), None if bias is None else bias.detach()
        self._transposed, self._forward, self._uses = self._weight.mT, self._weight, 0
        self._steps: list[tuple[Tensor, Tensor]] = []  # the inputs, and the gradient of the outputs

    def forward(self, inputs: Tensor) -> Tensor:
        if self._weight.dim() > 2:
            return inputs @ self._transposed
        self._uses += 1
        if self._uses == 3 and len(inputs) <= _FEW_ROWS:  # in a loop, few rows go faster with this layout
            self._forward = self._transposed.contiguous().mT
        return product(inputs, self._forward, self._bias)

    def backward(self, inputs: Tensor, gradient: Tensor) -> Tensor:
        """Note a step, and return the gradient of its inputs."""
        self._steps.append((inputs, gradient))
        return gradient @ self._weight if self._weight.dim() > 2 else product(gradient, self._transposed)

    def gradients(self) -> tuple[Tensor, Tensor | None]:
        """Of the weight and the bias, from all the steps noted."""
        batch = self._weight.shape[:-2]
        inputs, gradients = (_join(each, batch) for each in zip(*self._steps, strict=True))
        self._steps.clear()
        if batch:
            return gradients.mT @ inputs, None
        return sum_of_outer_products(gradients, inputs), None if self._bias is None else gradients.sum(0)


def share(
    engine: Engine, tensor: Tensor, bias: Tensor | None, transposed: bool = False
) -> tuple[Tensor, Factor]:
    """The factor, and an empty tensor that each step takes as an input, which leads autograd on to it."""
    key = id(tensor), id(bias), tensor._version, transposed, torch.is_grad_enabled()
    if key not in engine.factors:
        weight = tensor.mT if transposed else tensor
        factor = Factor(weight, bias)
        # The tensors are kept too, so that no other can take their ids.
        engine.factors[key] = (AfterAllSteps.apply(factor, weight, bias), factor), tensor, bias
    return engine.factors[key][0]


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, _: Tensor, factor: Factor) -> Tensor:
        ctx.factor = factor
        ctx.save_for_backward(inputs)
        return factor.forward(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.factor.backward(*ctx.saved_tensors, gradient), None, None


class AfterAllSteps(torch.autograd.Function):
    """Asks `collector.gradients()` for the gradients of the shared tensors."""

    @staticmethod
    def forward(ctx: Any, collector: Any, *shared: Tensor) -> Tensor:
        ctx.collector = collector
        return shared[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.collector.gradients()


def _join(steps: tuple[Tensor, ...], batch: torch.Size) -> Tensor:
    """All steps' rows in one matrix, or in one for each member of the batch."""
    if batch:
        return torch.cat(steps, -2)
    if len(steps) > 1 and len({step.shape for step in steps}) == 1:
        steps = (torch.cat(steps),)
    rows = [step.reshape(-1, step.shape[-1]) for step in steps]
    return rows[0] if len(rows) == 1 else torch.cat(rows)

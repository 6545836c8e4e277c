"""The additive score. It has a hidden vector for every pair of a query and a key, so it moves much memory."""

from typing import Any

import torch
from torch import Tensor, nn

from mtattn.kernels.elementwise import tanh_
from mtattn.kernels.engine import engine_for, has_hooks
from mtattn.kernels.products import AfterAllSteps, Linear


def weighted_tanh(queries: Tensor, keys: Tensor, w: nn.Module) -> Tensor:
    """w · tanh(q + k) for each query (..., Q, H) and each key (..., K, H), by a layer w: (..., Q, K)."""
    engine = engine_for(queries)
    one_query = queries.shape[:-1] == (*keys.shape[:-2], 1)  # as a decoder asks
    if not (engine and one_query and type(w) is Linear and w.bias is None and not has_hooks(w)):
        return w((queries.unsqueeze(-2) + keys.unsqueeze(-3)).tanh()).squeeze(-1)
    weight = w.weight
    if not torch.is_grad_enabled():
        return _weigh(tanh_(queries + keys), weight[0])
    key = id(keys), id(weight), keys._version
    if key not in engine.factors:
        sums = _Sums(keys, weight)
        engine.factors[key] = (AfterAllSteps.apply(sums, keys, weight), sums), keys, weight
    return _Score.apply(queries, *engine.factors[key][0])


def _weigh(hidden: Tensor, w: Tensor) -> Tensor:
    return hidden.flatten(0, -2).mv(w).view(*hidden.shape[:-2], 1, -1)


class _Sums:
    """The keys and w, which all steps share, and the sums that make their gradients."""

    def __init__(self, keys: Tensor, weight: Tensor) -> None:
        self.keys, self.w = keys.detach(), weight.detach()[0]
        self.of_keys, self.of_w = torch.zeros_like(self.keys), torch.zeros_like(self.w)

    def gradients(self) -> tuple[Tensor, Tensor]:
        return self.of_keys.mul_(self.w), self.of_w[None]


class _Score(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, _: Tensor, sums: _Sums) -> Tensor:
        ctx.sums, ctx.hidden = sums, tanh_(queries + sums.keys)  # (..., K, H)
        return _weigh(ctx.hidden, sums.w)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        sums, hidden = ctx.sums, ctx.hidden
        del ctx.hidden  # it is overwritten, so there can be no second pass
        sums.of_w.addmv_(hidden.flatten(0, -2).T, gradient.flatten())
        slopes = torch.addcmul(_ONE, hidden, hidden, value=-1, out=hidden)
        sums.of_keys.addcmul_(gradient.mT, slopes)
        return (gradient @ slopes).mul_(sums.w), None, None


_ONE = torch.tensor(1.0)

"""The output layer and the cross-entropy in one, a few hundred tokens at a time."""

from typing import Any

import torch
from torch import Tensor

_CHUNK = 1 << 21  # logits at a time: they stay in the processor's cache until their gradient is used


class OutputLoss(torch.autograd.Function):
    """The summed loss of features (tokens, H). The gradients come almost free, so `forward` works them out.

    With smoothing ε, the wanted distribution y is 1 - ε on the target and ε / V on every token, and the
    gradient of the logits is softmax - y.
    """

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, table: Tensor, bias: Tensor, targets: Tensor, smoothing: float
    ) -> Tensor:
        even, loss = smoothing / len(table), bias.new_zeros(())
        d_features, d_table, d_bias = [], torch.zeros_like(table), torch.zeros_like(bias)
        chunks = -(-len(features) * len(table) // _CHUNK)
        for rows, wanted in zip(features.chunk(chunks), targets[:, None].chunk(chunks), strict=True):
            product = torch.addmm(bias, rows, table.T)  # in bfloat16, if precision is mixed
            logits = product.to(bias.dtype)
            logs = torch.log_softmax(logits, 1, out=logits)
            loss -= (1 - smoothing) * logs.gather(1, wanted).sum() + even * logs.sum()
            logs.exp_().sub_(even).scatter_add_(1, wanted, logs.new_full(wanted.shape, smoothing - 1))
            d_bias += logs.sum(0)
            d_logits = logs.to(product.dtype)
            d_features.append(d_logits @ table)
            d_table += d_logits.T @ rows
        ctx.gradients = torch.cat(d_features), d_table, d_bias
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.gradients
        del ctx.gradients
        return *(gradient.mul_(scale) for gradient in gradients), None, None

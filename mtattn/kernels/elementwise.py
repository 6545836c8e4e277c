"""Small operations that are slow in torch on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

from mtattn.kernels.engine import ON_INTEL, engine_for


def tanh(inputs: Tensor) -> Tensor:
    """`torch.tanh`."""
    return _Tanh.apply(inputs) if engine_for(inputs) and not ON_INTEL else inputs.tanh()


def tanh_(inputs: Tensor) -> Tensor:
    """In place. Where MKL is slow, tanh(x) = 2σ(2x) - 1 is several times as fast."""
    if ON_INTEL:
        return inputs.tanh_()
    return torch.add(_MINUS_ONE, inputs.add_(inputs).sigmoid_(), alpha=2, out=inputs)


_MINUS_ONE = torch.tensor(-1.0)
# From the gradient of the output, and the output, to the gradient of the input.
tanh_backward, sigmoid_backward = (
    torch.ops.aten.tanh_backward.default,
    torch.ops.aten.sigmoid_backward.default,
)


class _Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor) -> Tensor:
        outputs = tanh_(inputs.clone())
        ctx.save_for_backward(outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return tanh_backward(gradient, *ctx.saved_tensors)


class Dropout(nn.Dropout):
    """torch draws a 64-bit random number for each element. Cut into four, a quarter as many will do."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and engine_for(input)):
            return super().forward(input)
        drawn = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = drawn.view(torch.int16)[: input.numel()].view(input.shape) >= int(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).div_(1 - self.p)


def clip_gradients(parameters: list[nn.Parameter], limit: float) -> Tensor:
    """`torch.nn.utils.clip_grad_norm_`. A dot product is faster than a norm, and few steps need clipping."""
    if not parameters[0].is_cpu:
        return nn.utils.clip_grad_norm_(parameters, limit)
    gradients = [each.grad for each in parameters if each.grad is not None]
    norm = torch.stack([each.flatten().dot(each.flatten()) for each in gradients]).sum().sqrt()
    if norm > limit:
        for each in gradients:
            each.mul_(limit / norm)
    return norm

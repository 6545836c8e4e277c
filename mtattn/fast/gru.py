"""A GRU over a whole sequence, with its backward pass.

    r = σ(r_x + r_s)   z = σ(z_x + z_s)   n = tanh(n_x + r · n_s)   s' = (1 - z) · n + z · s

Each step has one row of sums, [n_x | r | z | n_s]. The input's product goes to the first three parts and
the state's to the last three, so each is one call, and r and z add up by themselves.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# With mixed precision, only the large products outside a loop use bfloat16.
in_float32 = torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)


def input_order(weight: Tensor) -> Tensor:
    """From torch's order of rows, r z n, to n r z."""
    return weight.roll(len(weight) // 3, 0)


def sum_biases(bias_ih: Tensor, bias_hh: Tensor) -> tuple[Tensor, Tensor]:
    """The biases of [n_x | r | z], and of n_s."""
    rz, n_s = bias_hh.split(2 * len(bias_hh) // 3)
    return input_order(bias_ih + nn.functional.pad(rz, (0, len(n_s)))), n_s


class Steps:
    """The buffers of a loop, with each step's views made beforehand. Leading axes are (T, ...)."""

    def __init__(self, inputs: Tensor, bias: Tensor, first: Tensor, extra: int = 0) -> None:
        """`extra` more columns, such as a query's, can ride along with the state's product."""
        self.width = width = first.shape[-1]
        self.sums = inputs.new_empty(*inputs.shape[:-1], 4 * width + extra)
        self.sums[..., : 3 * width] = inputs
        self.sums[..., 3 * width : 4 * width] = bias
        self.sums[..., 4 * width :] = 0
        self.states = first.new_empty(len(inputs) + 1, *first.shape)
        self.states[0] = first
        self.candidates = torch.empty_like(self.states[1:])
        self.of_input = self.sums[..., : 3 * width].unbind()
        self.of_state = self.sums[..., width:].unbind()
        self.s = self.states.unbind()
        self._parts = self.sums[..., : 4 * width].split(width, -1)
        gates = self.sums[..., width : 3 * width]
        self._each = [*zip(gates, self.candidates, *self._parts, strict=True)]

    def advance(self, t: int) -> None:
        """From the finished sums of step t to the next state."""
        gates, n, n_x, r, z, n_s = self._each[t]
        gates.sigmoid_()
        torch.addcmul(n_x, r, n_s, out=n).tanh_()
        torch.lerp(n, self.s[t], z, out=self.s[t + 1])

    def turn_back(self, gradients: Tensor) -> None:
        """Replace each sum by ∂s'/∂sum, for all steps at once. `gradients` are those of the outputs."""
        (n_x, r, z, n_s), n, before = self._parts, self.candidates, self.states[:-1]
        self.d_states = torch.cat([torch.zeros_like(gradients[:1]), gradients])
        self.d_s, self._kept = self.d_states.unbind(), z.clone().unbind()
        torch.mul(1 - z, 1 - n * n, out=n_x)
        z.addcmul_(z, z, value=-1).mul_(before - n)
        d_n_s = n_x * r
        torch.mul(d_n_s, (1 - r).mul_(n_s), out=r)
        n_s.copy_(d_n_s)
        slopes = self.sums[..., : 4 * self.width].unflatten(-1, (4, self.width))
        self._each = [*zip(slopes, self.d_states[1:].unsqueeze(-2), strict=True)]

    def retreat(self, t: int) -> None:
        """Turn step t's sums into their gradients, and pass on the share of the state that z kept."""
        slopes, gradient = self._each[t]
        slopes.mul_(gradient)
        self.d_s[t].addcmul_(self.d_s[t + 1], self._kept[t])


class Recurrence(torch.autograd.Function):
    """D independent GRUs side by side: inputs (T, D, B, 3H) and weights (D, 3H, H) to states (T, D, B, H)."""

    @staticmethod
    @in_float32
    def forward(ctx: Any, inputs: Tensor, bias: Tensor, first: Tensor, weights: Tensor) -> Tensor:
        steps, across = Steps(inputs, bias[:, None], first), weights.mT.contiguous()
        for t, sums in enumerate(steps.of_state):
            sums.baddbmm_(steps.s[t], across)
            steps.advance(t)
        ctx.steps, ctx.weights = steps, weights
        return steps.states[1:]

    @staticmethod
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor, ...]:
        steps: Steps = ctx.steps
        del ctx.steps  # its buffers are overwritten, so there can be no second pass
        steps.turn_back(gradients)
        for t in reversed(range(len(gradients))):
            steps.retreat(t)
            steps.d_s[t].baddbmm_(steps.of_state[t], ctx.weights)
        sums, width = steps.sums, steps.width
        pairs = zip(sums[..., width:].unbind(1), steps.states[:-1].unbind(1), strict=True)
        d_weights = torch.stack([torch.mm(d.flatten(0, 1).T, s.flatten(0, 1)) for d, s in pairs])
        return sums[..., : 3 * width], sums[..., 3 * width :].sum((0, 2)), steps.d_states[0], d_weights


def bidirectional(rightward: nn.GRU, leftward: nn.GRU, inputs: Tensor, lengths: Tensor) -> Tensor:
    """What model.recurrent.Bidirectional gives, (B, S, H), with both directions in one loop."""
    batch, length, _ = inputs.shape
    times, rows = (
        torch.arange(length, device=inputs.device)[:, None],
        torch.arange(batch, device=inputs.device),
    )
    mirrored = (((lengths - 1 - times) % length) * batch + rows).flatten()  # (S·B,), and its own inverse
    tokens = inputs.transpose(0, 1).flatten(0, 1)
    sums, biases = [], []
    weights: list[Tensor] = []
    for gru, read in ((rightward, tokens), (leftward, tokens.index_select(0, mirrored))):
        weight_ih, weight_hh, bias_ih, bias_hh = gru.parameters()
        bias, bias_n = sum_biases(bias_ih, bias_hh)
        sums.append(linear(read, input_order(weight_ih), bias).view(length, batch, -1))
        biases.append(bias_n)
        weights.append(weight_hh)
    first = weights[0].new_zeros(2, batch, rightward.hidden_size)
    states = Recurrence.apply(torch.stack(sums, 1), torch.stack(biases), first, torch.stack(weights))
    right, left = states.unbind(1)
    left = left.flatten(0, 1).index_select(0, mirrored).view_as(left)
    return torch.cat([right.transpose(0, 1), left.transpose(0, 1)], -1)

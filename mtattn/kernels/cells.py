"""One step of each of torch's recurrent cells, on the products of products.py."""

from typing import Any

import torch
from torch import Tensor, nn

from mtattn.kernels.elementwise import sigmoid_backward, tanh, tanh_, tanh_backward
from mtattn.kernels.engine import engine_for
from mtattn.kernels.products import Factor, linear, share


def _products(cell: nn.RNNCellBase, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    return linear(inputs, cell.weight_ih, cell.bias_ih), linear(state, cell.weight_hh, cell.bias_hh)


class RNNCell(nn.RNNCell):
    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or self.nonlinearity != "tanh" or not engine_for(input):
            return super().forward(input, hx)
        return tanh(torch.add(*_products(self, input, hx)))


class LSTMCell(nn.LSTMCell):
    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
        if hx is None or not engine_for(input):
            return super().forward(input, hx)
        gates = torch.add(*_products(self, input, hx[0]))
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, -1)
        cell_state = torch.addcmul(forget_gate.sigmoid() * hx[1], input_gate.sigmoid(), tanh(candidate))
        return output_gate.sigmoid() * tanh(cell_state), cell_state


class GRUCell(nn.GRUCell):
    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or not (engine := engine_for(input)):
            return super().forward(input, hx)
        of_input = share(engine, self.weight_ih, self.bias_ih)
        of_state = share(engine, self.weight_hh, self.bias_hh)
        return _GRUStep.apply(input, hx, *of_input, *of_state)


class _GRUStep(torch.autograd.Function):
    """r = σ(r_x + r_s), z = σ(z_x + z_s), n = tanh(n_x + r · n_s), and s' = (1 - z) · n + z · s."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, s: Tensor, _: Tensor, W_x: Factor, __: Tensor, W_s: Factor) -> Tensor:
        sizes = 2 * s.shape[-1], s.shape[-1]
        rz_x, n_x = W_x.forward(x).split_with_sizes(sizes, -1)
        rz_s, n_s = W_s.forward(s).split_with_sizes(sizes, -1)
        gates = (rz_x + rz_s).sigmoid_()
        r, z = gates.chunk(2, -1)
        n = tanh_(torch.addcmul(n_x, r, n_s))
        ctx.kept = W_x, W_s, gates, r, z, n, n_s
        ctx.save_for_backward(x, s)
        return torch.lerp(n, s, z)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (W_x, W_s, gates, r, z, n, n_s), (x, s) = ctx.kept, ctx.saved_tensors
        d_s = gradient * z
        d_n = tanh_backward(gradient - d_s, n)
        d_rz = sigmoid_backward(torch.cat([d_n * n_s, (s - n).mul_(gradient)], -1), gates)
        d_x = W_x.backward(x, torch.cat([d_rz, d_n], -1))
        return d_x, d_s.add_(W_s.backward(s, torch.cat([d_rz, d_n.mul_(r)], -1))), None, None, None, None

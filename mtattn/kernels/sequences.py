"""GRUs over whole sequences, with a backward pass of their own.

    r = σ(r_x + r_s)   z = σ(z_x + z_s)   n = tanh(n_x + r · n_s)   s' = (1 - z) · n + z · s

The inputs' products are taken before the loop, and the weights' gradients after it. D networks share the
loop. Tensors here are time first: (T, D, B, ·).
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mtattn.kernels.blas import sum_of_outer_products
from mtattn.kernels.elementwise import tanh_, tanh_backward
from mtattn.kernels.engine import engine_for, has_hooks
from mtattn.kernels.products import linear


def run_rnns(networks: Sequence[Any], inputs: Sequence[Tensor]) -> list[Tensor]:
    """`network(input)[0]` for each recurrent network and its input (B, T, ·): the states (B, T, H)."""
    if not (engine_for(inputs[0]) and all(map(_is_one_gru_layer, networks)) and _alike(networks, inputs)):
        # Autocast would run cuDNN's networks in float16 whatever was asked, and nothing scales the loss.
        with torch.autocast("cuda" if inputs[0].is_cuda else "cpu", enabled=False):
            pairs = zip(networks, inputs, strict=True)
            return [network(x.to(next(network.parameters()).dtype))[0] for network, x in pairs]
    of_inputs = [
        linear(x.transpose(0, 1), gru.weight_ih_l0, gru.bias_ih_l0)
        for gru, x in zip(networks, inputs, strict=True)
    ]
    weights, biases = [gru.weight_hh_l0 for gru in networks], [gru.bias_hh_l0 for gru in networks]
    states = _Recurrence.apply(torch.stack(weights), torch.stack(biases), *of_inputs)
    return [each.transpose(0, 1) for each in states]


def _is_one_gru_layer(network: nn.Module) -> bool:
    """A subclass may change anything, so none will do."""
    return (
        type(network) is nn.GRU
        and (network.num_layers, network.bidirectional, network.bias, network.batch_first)
        == (1, False, True, True)
        and not has_hooks(network)
    )


def _alike(networks: Sequence[nn.GRU], inputs: Sequence[Tensor]) -> bool:
    return len({gru.hidden_size for gru in networks}) == len({x.shape[:2] for x in inputs}) == 1


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, biases: Tensor, *of_inputs: Tensor) -> tuple[Tensor, ...]:
        """From weights (D, 3H, H), biases (D, 3H) and each network's [r_x | z_x | n_x], (T, B, 3H)."""
        (count, _, width), (length, batch, _) = weights.shape, of_inputs[0].shape
        # Each step's sums start as [r_x | z_x | 0] + bias. The state's product is added to them in place.
        sums = weights.new_empty(length, count, batch, 3 * width)
        n = weights.new_empty(length, count, batch, width)
        for index, of_input in enumerate(of_inputs):
            torch.add(
                of_input[..., : 2 * width], biases[index, : 2 * width], out=sums[:, index, :, : 2 * width]
            )
            n[:, index] = of_input[..., 2 * width :]
        sums[..., 2 * width :] = biases[:, None, 2 * width :]
        states, across = weights.new_zeros(length + 1, count, batch, width), weights.mT.contiguous()
        s = states.unbind()
        steps = zip(sums, sums[..., : 2 * width], *sums.chunk(3, -1), n, s, s[1:], strict=False)
        for sums_t, gates, r, z, n_s, n_t, before, after in steps:
            sums_t.baddbmm_(before, across)
            gates.sigmoid_()
            tanh_(n_t.addcmul_(r, n_s))
            torch.lerp(n_t, before, z, out=after)
        ctx.kept = weights, sums, n, states
        return states[1:].unbind(1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        weights, sums, n, states = ctx.kept
        del ctx.kept  # the sums are overwritten, so there can be no second pass
        (r, z, n_s), before = sums.chunk(3, -1), states[:-1]

        # For all steps at once, replace each sum by the slope of s' along it.
        kept, n_slope = z.clone(), tanh_backward(1 - z, n)
        z.addcmul_(z, z, value=-1).mul_(before - n)
        n_s_slope = n_slope * r
        torch.mul(n_s_slope, torch.addcmul(n_s, r, n_s, value=-1), out=r)
        n_s.copy_(n_s_slope)

        # Going back, a step's slopes times the gradient of its s' are the gradients of its sums.
        d_states = torch.stack(gradients, 1)
        d_s = d_states.unbind()
        steps = zip(sums, sums.unflatten(-1, (3, -1)), d_states.unsqueeze(-2), kept, strict=True)
        for t, (d_sums, slopes, d_after, kept_t) in reversed([*enumerate(steps)]):
            slopes.mul_(d_after)
            if t:
                d_s[t - 1].addcmul_(d_s[t], kept_t).baddbmm_(d_sums, weights)

        d_n, d_weights, d_inputs = n_slope.mul_(d_states), [], []
        for d_sums, d_n_x, inputs in zip(sums.unbind(1), d_n.unbind(1), before.unbind(1), strict=True):
            d_weights.append(sum_of_outer_products(d_sums.flatten(0, 1), inputs.flatten(0, 1)))
            d_inputs.append(torch.cat([d_sums[..., : -d_n.shape[-1]], d_n_x], -1))
        return torch.stack(d_weights), sums.sum((0, 2)), *d_inputs

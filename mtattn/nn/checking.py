"""Try an attention layer on the things that most often go wrong in one."""

import copy

import torch
from torch import Tensor, nn

from mtattn.errors import UserError

_BATCH, _QUERIES, _KEYS = 2, 3, 5  # all different, so that a swapped axis shows


def check_attention(layer: nn.Module, query_size: int, key_size: int, value_size: int | None = None) -> None:
    """Raise UserError at the first fault in the layer's shapes, masking, weights or gradients.

    The layer is called as `output, weights = layer(queries, keys, values, valid_lens)`. It is left as it was.
    """
    layer = copy.deepcopy(layer).cpu().double().eval().requires_grad_()
    generator = torch.Generator().manual_seed(0)
    shapes = [(_QUERIES, query_size), (_KEYS, key_size), (_KEYS, value_size or key_size)]
    inputs = [torch.randn(_BATCH, *shape, generator=generator, dtype=torch.double) for shape in shapes]
    with torch.no_grad():
        for valid_lens in (None, torch.tensor([4, 2]), torch.tensor([[5, 1, 3], [2, 0, 4]])):
            _check_weights(*call_attention(layer, inputs, valid_lens), valid_lens)
        _check_independence(layer, inputs)
    with torch.enable_grad():
        _check_gradients(layer, inputs)


def call_attention(
    layer: nn.Module, inputs: list[Tensor], valid_lens: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The layer's output and weights, if they have the right shapes."""
    (batch, queries, _), (_, keys, _), _ = (tensor.shape for tensor in inputs)
    match layer(*inputs, valid_lens):
        case (Tensor() as output, Tensor() as weights):
            _require(
                output.shape[:-1] == (batch, queries),
                f"the output has the shape {tuple(output.shape)}, not (B={batch}, Q={queries}, width).",
            )
            _require(
                weights.shape[:1] + weights.shape[2:] == (batch, queries, keys),
                f"the weights have the shape {tuple(weights.shape)}, not (B={batch}, heads, Q={queries}, "
                f"K={keys}). A layer with one head returns weights[:, None].",
            )
            return output, weights
    raise UserError("the layer must return two tensors: the output and the weights.")


def _check_weights(output: Tensor, weights: Tensor, valid_lens: Tensor | None) -> None:
    lengths = torch.full((_BATCH,), _KEYS) if valid_lens is None else valid_lens
    real = torch.arange(_KEYS) < lengths.view(_BATCH, 1, -1, 1)
    _require(
        bool(output.isfinite().all() and weights.isfinite().all()),
        "the result holds NaN or infinity. A query with no valid key must get zeros. Use masked_softmax.",
    )
    _require(not (weights * ~real).any(), "keys past valid_lens must weigh exactly 0. Use masked_softmax.")
    _require(bool((weights >= 0).all()), "some weights are negative.")
    _require(
        torch.allclose(weights.sum(-1), real.any(-1).double(), atol=1e-6),
        "a query's weights must sum to one. Take the softmax over the keys, after masking.",
    )


def _check_independence(layer: nn.Module, inputs: list[Tensor]) -> None:
    (queries, keys, values), lengths = inputs, torch.tensor([4, 2])
    output, _ = layer(*inputs, lengths)
    alone, _ = layer(queries[1:], keys[1:, :2], values[1:, :2], lengths[1:])
    _require(
        torch.allclose(alone, output[1:], atol=1e-6),
        "a sentence's output changes with its padding, or with the other sentences in its batch.",
    )
    last, _ = layer(queries[:, -1:], keys, values, lengths)
    _require(
        torch.allclose(last, output[:, -1:], atol=1e-6),
        "a query's output changes with the other queries, but a decoder asks them one at a time.",
    )


def _check_gradients(layer: nn.Module, inputs: list[Tensor]) -> None:
    def output(*tensors: Tensor) -> Tensor:
        return layer(*tensors, torch.tensor([[5, 1, 3], [2, 0, 4]]))[0]

    inputs = [tensor.requires_grad_() for tensor in inputs]
    _require(
        torch.autograd.gradcheck(output, inputs, fast_mode=True, raise_exception=False),
        "the gradients differ from finite differences. Look for detach(), item() or a division by 0.",
    )
    output(*inputs).square().sum().backward()
    for name, parameter in layer.named_parameters():
        _require(
            parameter.grad is not None and bool(parameter.grad.isfinite().all()),
            f"the parameter {name} gets no finite gradient, so it would never be learnt.",
        )


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise UserError(fault)

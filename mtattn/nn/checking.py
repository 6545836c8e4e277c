"""Accept a user's own attention layer, and test it for the faults that such layers most often have."""

import copy
import sys

import torch
from torch import Tensor, nn

from mtattn.errors import UserError
from mtattn.nn.attention import Attention
from mtattn.nn.memory import Memory, history_for, takes_history

_BATCH, _QUERIES, _KEYS = 2, 3, 5  # all different, so that swapped axes give a wrong shape
_CHECKED = """\
  the output and the weights have the right shapes
  the weights are not negative and sum to one, and masked keys weigh 0
  the weights depend on the query
  an output depends on neither the padding, the other sentences nor the other queries
  the same holds over several steps, and no step leaves anything on the module for the next
  the gradients match finite differences, and every parameter gets one"""
KEEPS_STATE = (
    "the layer answers the same question differently the second time, so it keeps something from step to "
    "step on the module. Batches and beams would mix that up. Give score (or forward) a parameter named "
    "history, and read history.previous or history.total."
)


def check_attention(layer: nn.Module, query_size: int, key_size: int, value_size: int | None = None) -> None:
    """Test an attention layer for common mistakes, and raise UserError at the first one that is found.

    If there is none, print the list of checks to stderr. The layer is called as
    `output, weights = layer(queries, keys, values, valid_lens)`. The tests use a copy, so the layer does not
    change.
    """
    run_checks(as_attention(layer), query_size, key_size, value_size)
    print(f"{type(layer).__name__} passed these checks:\n{_CHECKED}", file=sys.stderr)


@torch.no_grad()
def run_checks(layer: Attention, query_size: int, key_size: int, value_size: int | None = None) -> None:
    layer = copy.deepcopy(layer).cpu().double().eval().requires_grad_()
    inputs = _inputs(query_size, key_size, value_size or key_size)
    for valid_lens in (None, torch.tensor([4, 2]), torch.tensor([[5, 1, 3], [2, 0, 4]])):
        _check_weights(*call_attention(layer, inputs, valid_lens), valid_lens)
    _require(not keeps_state(layer, query_size, key_size, value_size), KEEPS_STATE)
    _check_independence(layer, inputs)
    with torch.enable_grad():
        _check_gradients(layer, inputs)
    generator = torch.Generator().manual_seed(1)
    # Add a little noise, since a parameter that starts at 0 may hide the effect of the query or the history.
    for parameter in layer.parameters():
        parameter.add_(torch.randn(parameter.shape, generator=generator), alpha=0.01)
    _check_steps(layer, inputs)


@torch.no_grad()
def keeps_state(layer: Attention, query_size: int, key_size: int, value_size: int | None = None) -> bool:
    """Tell whether the layer gives other weights when it is asked the same a second time."""
    layer = copy.deepcopy(layer).cpu().eval()
    like = next(layer.parameters(), torch.empty(0))
    queries, keys, values = (each.to(like) for each in _inputs(query_size, key_size, value_size or key_size))
    memory, answers = layer.remember(keys, values, torch.tensor([4, 2])), []
    for _ in range(2):
        with torch.random.fork_rng(devices=[]):  # Random noise in a layer does not count as state.
            answers.append(layer.attend(queries[:, :1], memory)[1])
    return not torch.allclose(answers[0], answers[1], equal_nan=True)


def _inputs(query_size: int, key_size: int, value_size: int) -> list[Tensor]:
    generator = torch.Generator().manual_seed(0)
    shapes = [(_QUERIES, query_size), (_KEYS, key_size), (_KEYS, value_size)]
    return [torch.randn(_BATCH, *shape, generator=generator, dtype=torch.double) for shape in shapes]


def call_attention(
    layer: nn.Module, inputs: list[Tensor], valid_lens: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Call a layer on queries, keys and values, and check the shapes of what it returns."""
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


def _check_steps(layer: Attention, inputs: list[Tensor]) -> None:
    """Test the layer with one query at a time, as in decoding, so that it gets a history."""

    def decode(queries: Tensor, keys: Tensor, values: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        memory, steps = layer.remember(keys, values, lengths), []
        for query in queries.split(1, 1):
            steps.append(layer.attend(query, memory))
            memory = memory.after(steps[-1][1])
        return torch.cat([output for output, _ in steps], 1), torch.cat([each for _, each in steps], 2)

    (queries, keys, values), lengths = inputs, torch.tensor([4, 2])
    output, weights = decode(queries, keys, values, lengths)
    _check_weights(output, weights, lengths)
    _require(
        torch.allclose(
            decode(queries[1:], keys[1:, :2], values[1:, :2], lengths[1:])[0], output[1:], atol=1e-6
        ),
        "after the first step, a sentence's output changes with its padding, or with the other sentences.",
    )
    _require(
        not torch.allclose(decode(queries.flip(0), keys, values, lengths)[1], weights, rtol=0, atol=1e-12),
        "the weights are the same for every query, so the decoder cannot choose where to look. A term that "
        "is equal for all keys cancels in the softmax: multiply query and key, or take tanh of their sum.",
    )


def _check_gradients(layer: nn.Module, inputs: list[Tensor]) -> None:
    def output(*tensors: Tensor) -> Tensor:
        return layer(*tensors, torch.tensor([[5, 1, 3], [2, 0, 4]]))[0]

    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    _require(
        torch.autograd.gradcheck(output, inputs, fast_mode=True, raise_exception=False),
        "the gradients differ from finite differences. Look for detach(), item() or a division by 0.",
    )
    output(*inputs).square().sum().backward()
    for name, parameter in layer.named_parameters():
        _require(
            parameter.grad is not None and bool(parameter.grad.isfinite().all()),
            f"the parameter {name.removeprefix('layer.')} gets no finite gradient, so it is never learnt.",
        )


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise UserError(fault)


class ForwardOnly(Attention):
    """Lets a decoder use a module that has only `forward(queries, keys, values, valid_lens)`."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        valid_lens = None if memory.mask is None else memory.mask.sum(-1)[:, 0].squeeze(1)
        history = history_for(self.layer.forward, memory)
        return self.layer(queries, memory.keys[:, 0], memory.values[:, 0], valid_lens, **history)


def as_attention(layer: nn.Module) -> Attention:
    if isinstance(layer, Attention):
        if type(layer).forward is Attention.forward:
            return layer
        if takes_history(layer.score) and not takes_history(layer.forward):
            raise UserError(
                "its score takes a history, which its own forward cannot pass on. Give forward a parameter "
                "named history too, or override attend in its place."
            )
    return ForwardOnly(layer)

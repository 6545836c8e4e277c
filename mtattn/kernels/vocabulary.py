"""Operations on a row of scores for every token of the vocabulary: the largest tensors in the model."""

from typing import Any

import torch
from torch import Tensor, nn

from mtattn.kernels.engine import engine_for
from mtattn.kernels.products import is_product

_BLOCK = 32


def cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """`torch.nn.functional.cross_entropy` of logits (tokens, V), summed. It may overwrite the logits."""
    # Only straight from `linear` is it known that no backward pass will need them.
    if engine_for(logits) and is_product(logits):
        return _CrossEntropy.apply(logits, targets, smoothing)
    return nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum")


class _CrossEntropy(torch.autograd.Function):
    """With smoothing ε, the wanted distribution y is 1 - ε on the target and ε / V on every token.

    The loss is -y · log_softmax(logits), and its gradient is softmax(logits) - y.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        ctx.logs, ctx.targets, ctx.smoothing = logits.detach(), targets[:, None], smoothing
        logs = torch.log_softmax(ctx.logs, 1, out=ctx.logs)
        return (smoothing - 1) * logs.gather(1, ctx.targets).sum() - smoothing * logs.sum() / logs.shape[1]

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        chances, factor = torch.softmax(ctx.logs, 1, out=ctx.logs), float(scale)
        del ctx.logs  # they are overwritten, so there can be no second pass
        torch.add(-scale * ctx.smoothing / chances.shape[1], chances, alpha=factor, out=chances)
        on_target = chances.new_full(ctx.targets.shape, factor * (ctx.smoothing - 1))
        return chances.scatter_add_(1, ctx.targets, on_target), None, None


def topk(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`torch.topk` of each row of a matrix. Autograd must be off."""
    blocks = values.shape[1] // _BLOCK
    if not engine_for(values) or blocks < 4 * count:
        return values.topk(count)
    if count == 1:
        places = torch.from_numpy(values.numpy().argmax(1, keepdims=True))
        return values.gather(1, places), places
    # The k largest values lie in the k blocks with the largest maxima, or past the last whole block.
    best_blocks = values.unfold(1, _BLOCK, _BLOCK).amax(2).topk(count, sorted=False).indices
    inside = (best_blocks[:, :, None] * _BLOCK + torch.arange(_BLOCK)).flatten(1)
    places = torch.cat([inside, torch.arange(blocks * _BLOCK, values.shape[1]).expand(len(values), -1)], 1)
    best, chosen = values.gather(1, places).topk(count)
    return best, places.gather(1, chosen)

"""What training minimises. docs/changing.md shows how to edit it."""

from torch import Tensor
from torch.nn.functional import cross_entropy


def loss(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """The loss summed over a batch's real tokens, from their logits (tokens, V) and targets (tokens,).

    A token's loss is -log p(target). With label smoothing ε, the wanted distribution has 1 - ε on the
    target and ε spread over the whole vocabulary, so that the model never becomes certain.
    """
    return cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum")

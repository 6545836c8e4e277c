"""Replace the attention weights while the model decodes.

A map shows where the model looked, not whether that mattered. Changing the weights shows that.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mtattn.decoding.loop import Intervention
from mtattn.model.protocol import Edit


class Uniform(Intervention):
    """Gives every source token the same weight."""

    def edit(self, step: int, layer: int) -> Edit:
        return lambda weights, mask: (mask / mask.sum(-1, keepdim=True)).to(weights).expand_as(weights)


class Shuffled(Intervention):
    """Moves the weights to other source tokens, and leaves their sizes as they were.

    The shuffle is the same in any batch.
    """

    def edit(self, step: int, layer: int) -> Edit:
        def shuffle(weights: Tensor, mask: Tensor) -> Tensor:
            draws = torch.from_numpy(np.random.default_rng(step).random(mask.shape[-1])).to(mask.device)
            order = draws.where(mask, 2).argsort(dim=-1, stable=True)  # the padding stays last
            return weights.gather(-1, order.expand_as(weights))

        return shuffle


@dataclass(frozen=True)
class HeadOff(Intervention):
    """Sets all weights of one head to zero."""

    layer: int
    head: int

    def edit(self, step: int, layer: int) -> Edit | None:
        def silence(weights: Tensor, mask: Tensor) -> Tensor:
            return weights.index_fill(1, torch.tensor(self.head, device=weights.device), 0)

        return silence if layer == self.layer else None


@dataclass(frozen=True)
class Forced(Intervention):
    """Makes every head of every layer look at just one source token, at the given steps."""

    positions: Mapping[int, int]  # by step

    def edit(self, step: int, layer: int) -> Edit | None:
        def point(weights: Tensor, mask: Tensor) -> Tensor:
            place = torch.tensor(self.positions[step], device=weights.device)
            return torch.zeros_like(weights).index_fill(-1, place, 1)

        return point if step in self.positions else None

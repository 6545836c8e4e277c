"""Replace the attention weights while the model decodes.

An attention map shows where the model looked. Only changing the weights shows whether that mattered.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mtattn.decoding.loop import Intervention
from mtattn.model.protocol import Edit


class Uniform(Intervention):
    """Replaces the attention weights, so that every source token gets the same weight."""

    def edit(self, step: int, layer: int) -> Edit:
        return lambda weights, mask: (mask / mask.sum(-1, keepdim=True)).to(weights).expand_as(weights)


class Shuffled(Intervention):
    """Moves the weights to other source tokens, in an order that does not depend on the batch."""

    def edit(self, step: int, layer: int) -> Edit:
        def shuffle(weights: Tensor, mask: Tensor) -> Tensor:
            draws = torch.from_numpy(np.random.default_rng(step).random(mask.shape[-1])).to(mask.device)
            order = draws.where(mask, 2).argsort(dim=-1, stable=True)  # the padding stays last
            return weights.gather(-1, order.expand_as(weights))

        return shuffle


@dataclass(frozen=True)
class HeadOff(Intervention):
    """Switches off one attention head of one decoder layer, by setting all its attention weights to zero."""

    layer: int
    head: int

    def edit(self, step: int, layer: int) -> Edit | None:
        def silence(weights: Tensor, mask: Tensor) -> Tensor:
            return weights.index_fill(1, torch.tensor(self.head, device=weights.device), 0)

        return silence if layer == self.layer else None


@dataclass(frozen=True)
class Forced(Intervention):
    """Makes every head put all its weight on one source token, at the steps in `positions`."""

    positions: Mapping[int, int]  # decoding step: source position, both from 0

    def edit(self, step: int, layer: int) -> Edit | None:
        def point(weights: Tensor, mask: Tensor) -> Tensor:
            place = torch.tensor(self.positions[step], device=weights.device)
            return torch.zeros_like(weights).index_fill(-1, place, 1)

        return point if step in self.positions else None

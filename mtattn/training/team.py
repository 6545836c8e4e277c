"""The processes that torchrun starts to train one model together. Alone, a process is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

from mtattn.devices import choose_device
from mtattn.errors import UserError


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """One process validates, writes and prints."""
        return self.rank == 0

    def share(self, rows: list[int]) -> list[int]:
        """This process's part of a batch. It may be empty."""
        return rows[self.rank :: self.size]

    def together(self, module: nn.Module) -> nn.Module:
        """The module, with its gradients averaged over the team during the backward pass."""
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)

    def total(self, value: torch.Tensor | float) -> float:
        """The sum over the team. Every process must ask at the same point."""
        total = torch.as_tensor(value, dtype=torch.float64, device=self.device)
        if self.size > 1:
            distributed.all_reduce(total)
        return total.item()

    def agrees(self, value: int) -> bool:
        return not self.total(self.total(value) != value * self.size)


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device = choose_device(device_name)
    if not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    distributed.init_process_group(
        "nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    )
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise UserError(
            "another process of this training has stopped. The last checkpoint is whole."
        ) from None
    finally:
        distributed.destroy_process_group()

"""Where a model runs: its device, and the processes that torchrun starts to train it together."""

import os
import threading
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed, nn

from mtattn.config.schema import device_name
from mtattn.errors import UserError


def choose_device(name: str) -> torch.device:
    """Return the device of this name. "auto" is a GPU if there is one."""
    _bound_kernel_caches()
    try:
        name = device_name(name)
    except ValueError as error:
        raise UserError(f'the device is "{name}". {error}') from None
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(
            f'the device is "{name}", but torch finds {torch.cuda.device_count()} CUDA devices. '
            'Choose "cpu", or install a CUDA build of torch.'
        )
    return device


def _bound_kernel_caches() -> None:
    """Let oneDNN, which multiplies in bfloat16 on a CPU, keep only a few kernels.

    It makes one for each shape that it meets, and nearly every batch has a new shape. Unbounded, they take
    over a gigabyte. It reads these variables only once, at its first use.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "32")


class _WithoutTf32(ContextDecorator):
    """Keeps cuDNN from rounding float32 to TF32, which has fewer digits, while any thread is inside."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._changed: list[tuple[Any, str]] = []

    def __enter__(self) -> None:
        cudnn: Any = torch.backends.cudnn
        with self._lock:
            self._inside += 1
            # The last two usually follow the first. Once they are set, they never do so again.
            for part in (cudnn, cudnn.rnn, cudnn.conv):
                if part.fp32_precision != "ieee":
                    self._changed.append((part, part.fp32_precision))
                    part.fp32_precision = "ieee"

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            while self._changed and not self._inside:
                part, before = self._changed.pop()
                part.fp32_precision = before


without_tf32 = _WithoutTf32()


@dataclass(frozen=True)
class ProcessGroup:
    """The processes that train one model, as seen from one of them. Without torchrun, it is alone."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Tell whether this is process 0, the only one that validates the model, writes files and prints."""
        return self.rank == 0

    def shard(self, rows: list[int]) -> list[int]:
        """Return the rows of a batch that this process trains on. There may be none."""
        return rows[self.rank :: self.size]

    def distribute(self, module: nn.Module) -> nn.Module:
        """Wrap a module so that its gradients are averaged over all processes during the backward pass."""
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)

    def all_reduce(self, value: torch.Tensor | float) -> float:
        """Add up a value over all processes. Every process must call this at the same point."""
        total = torch.as_tensor(value, dtype=torch.float64, device=self.device)
        if self.size > 1:
            distributed.all_reduce(total)
        return total.item()

    def agrees(self, value: int) -> bool:
        return not self.all_reduce(self.all_reduce(value) != value * self.size)


@contextmanager
def join_process_group(device_name: str) -> Iterator[ProcessGroup]:
    device = choose_device(device_name)
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    distributed.init_process_group(
        "nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    )
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise UserError(
            "another process of this training has stopped. The last checkpoint is whole."
        ) from None
    finally:
        distributed.destroy_process_group()

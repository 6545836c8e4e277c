"""Turn token ids into tensors, on the device where the model runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from mtattn.config.schema import device_name
from mtattn.errors import UserError
from mtattn.text.tokenizers import END, PAD, START

Ids = Sequence[int]


@dataclass(frozen=True)
class Batch:
    source: Tensor  # (B, S): the sentence, then END
    lengths: Tensor  # (B,)
    previous: Tensor  # (B, T): START, then the translation
    target: Tensor  # (B, T): the translation, then END

    @property
    def real(self) -> Tensor:
        return self.target != PAD


def source_tensors(sources: Sequence[Ids], device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the padded sources (B, S) and their lengths (B,).

    Each gets an END token, so that attention has a place to look at the end.
    """
    source = _pad([[*ids, END] for ids in sources], device)
    return source, (source != PAD).sum(1)


def make_batch(sources: Sequence[Ids], targets: Sequence[Ids], device: torch.device) -> Batch:
    previous = _pad([[START, *ids] for ids in targets], device)
    target = _pad([[*ids, END] for ids in targets], device)
    return Batch(*source_tensors(sources, device), previous, target)


def _pad(rows: list[list[int]], device: torch.device) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows], device=device)


def choose_device(name: str) -> torch.device:
    """Return the device that "auto", "cpu", "cuda" or "cuda:N" means. Refuse a GPU that is not there."""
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


@contextmanager
def without_tf32() -> Iterator[None]:
    """Keep float32 exact on a GPU. By default, cuDNN rounds it to TF32, which has fewer digits."""
    cudnn: Any = torch.backends.cudnn
    before = cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision
    cudnn.rnn.fp32_precision = cudnn.conv.fp32_precision = "ieee"
    try:
        yield
    finally:
        cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision = before

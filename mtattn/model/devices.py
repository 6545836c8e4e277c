"""Choose where the model runs."""

import torch

from mtattn.config.schema import device_name
from mtattn.errors import UserError


def choose_device(name: str) -> torch.device:
    """The device for "auto", "cpu", "cuda" or "cuda:N"."""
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

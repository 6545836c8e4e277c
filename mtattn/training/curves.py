"""The log's curves for TensorBoard, which is an extra."""

import importlib.util
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from mtattn.errors import UserError
from mtattn.runs.learning import Checkpoint


def check_tensorboard() -> None:
    if not importlib.util.find_spec("tensorboard"):
        raise UserError("training.tensorboard needs one more package: pip install tensorboard")


def write_curves(folder: Path, checkpoints: Sequence[Checkpoint]) -> None:
    """TensorBoard forgets whatever it had from the first of these steps on, so none shows twice."""
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder / "tensorboard", purge_step=checkpoints[0].step) as writer:
        for checkpoint in checkpoints:
            for name, value in asdict(checkpoint).items():
                if isinstance(value, float):
                    writer.add_scalar(name, value, checkpoint.step)

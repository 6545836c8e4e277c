"""How a model does while it trains."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Checkpoint:
    """One line of the run's log."""

    step: int
    seconds: float
    tokens_per_second: float  # since the last checkpoint
    learning_rate: float
    train_loss: float  # the mean since the last checkpoint, with label smoothing
    dev_loss: float
    dev_bleu: float
    best: bool  # these weights were saved


# Told the number of each step when it is done, and each checkpoint.
OnProgress = Callable[[int | Checkpoint], None]

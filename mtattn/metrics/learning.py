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


def last_rise(checkpoints: list[Checkpoint]) -> float | None:
    """What dev BLEU gained in the last quarter of training, if that is 1 or more and the loss fell too."""
    last = checkpoints[-1]
    before = next((each for each in reversed(checkpoints) if each.step <= 0.76 * last.step), last)
    rise = last.dev_bleu - before.dev_bleu
    return rise if rise >= 1 and last.dev_loss < before.dev_loss else None

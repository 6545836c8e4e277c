"""How a model does while it trains."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path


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
    dev_score: float | None = None  # by the run's metric. A log without it is of a run scored by BLEU

    @property
    def score(self) -> float:
        return self.dev_bleu if self.dev_score is None else self.dev_score


# Opens a display for so much work. That yields a function, to call with a run's folder and its work so far.
ShowProgress = Callable[[int], AbstractContextManager[Callable[[Path, int], None]]]
# Told the number of each step when it is done, and each checkpoint.
OnProgress = Callable[[int | Checkpoint], None]


def last_rise(checkpoints: list[Checkpoint], better: int) -> float | None:
    """Return how much the dev score improved in the last quarter of training, if it clearly did.

    `better` is 1 for a score, and -1 for an error rate.
    """
    last = checkpoints[-1]
    before = next((each for each in reversed(checkpoints) if each.step <= 0.76 * last.step), last)
    rise = better * (last.score - before.score)
    return rise if rise >= 1 and last.dev_loss < before.dev_loss else None

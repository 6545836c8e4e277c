"""From a config to a trained run, with a progress bar."""

import logging
from pathlib import Path

from mtattn.config.schema import Config
from mtattn.metrics.learning import Checkpoint
from mtattn.render.progress import progress_bar
from mtattn.run import check_free, default_folders, is_free
from mtattn.training.prepare import prepare

log = logging.getLogger(__name__)


def start_training(config: Config, out: Path | None, name: str) -> tuple[Path, Checkpoint]:
    """Returns the run's folder and its best checkpoint. Without `out`, the folder is named after `name`."""
    if out:
        check_free(out)
    prepared = prepare(config)

    from mtattn.training.loop import train  # only now, so that bad data is refused without the wait for torch

    folder = out or next(filter(is_free, default_folders(f"{name}-{config.model.attention}")))
    steps = prepared.config.training.max_steps or 0
    log.info(f"training {folder} for {steps:,} steps")
    with progress_bar(steps) as bar:

        def report(progress: int | Checkpoint) -> None:
            if isinstance(progress, Checkpoint):
                log.info(_describe(progress))
            else:
                bar.update()

        return folder, train(prepared, folder, report)


def _describe(checkpoint: Checkpoint) -> str:
    if checkpoint.averaged > 1:
        start = f"mean of the last {checkpoint.averaged} weights"
    else:
        start = f"step {checkpoint.step:>6,}  train loss {checkpoint.train_loss:5.2f}"
    saved = "  saved" if checkpoint.best else ""
    return f"{start:<29}  dev loss {checkpoint.dev_loss:5.2f}  dev BLEU {checkpoint.dev_bleu:5.1f}{saved}"

"""From a config to a trained run, with a progress bar."""

import logging
import os
from pathlib import Path

from mtattn.config.schema import Config
from mtattn.metrics.learning import Checkpoint
from mtattn.render.progress import progress_bar
from mtattn.run import check_free, default_folders, is_free
from mtattn.training.prepare import prepare

log = logging.getLogger(__name__)


def is_follower() -> bool:
    """Whether torchrun started this process, and not as the first."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"


def start_training(config: Config, out: Path | None, name: str) -> Path:
    """Returns the run's folder. Without `out`, that is named after `name`."""
    if is_follower():
        logging.getLogger("mtattn").setLevel(logging.ERROR)  # the first process says it all
    elif out:
        check_free(out)
    prepared = prepare(config)

    from mtattn.training.loop import train  # only now, so that bad data is refused without the wait for torch

    folder = out or next(filter(is_free, default_folders(f"{name}-{config.model.attention}")))
    steps = prepared.config.training.max_steps or 0
    log.info(f"training {folder} for {steps:,} steps")
    with progress_bar(0 if is_follower() else steps) as bar:

        def report(progress: int | Checkpoint) -> None:
            if isinstance(progress, Checkpoint):
                log.info(_describe(progress))
            else:
                bar.update()

        train(prepared, folder, report)
    return folder


def _describe(checkpoint: Checkpoint) -> str:
    losses = f"train loss {checkpoint.train_loss:5.2f}  dev loss {checkpoint.dev_loss:5.2f}"
    saved = "  saved" if checkpoint.best else ""
    return f"step {checkpoint.step:>6,}  {losses}  dev BLEU {checkpoint.dev_bleu:5.1f}{saved}"

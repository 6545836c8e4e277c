"""From a config to a trained run."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from mtattn.config.loading import Given, is_built_in, keys_of, load_config, stem_of
from mtattn.config.unused_settings import warn_of_unused
from mtattn.evaluation.metrics import metric_of
from mtattn.files import check_writable
from mtattn.runs.folders import check_free, default_folder
from mtattn.runs.learning import Checkpoint, ShowProgress
from mtattn.runs.run import WEIGHTS
from mtattn.training.prepare import prepare
from mtattn.training.resuming import as_it_began, changed_settings, earlier_run, warn_of_edits, why_finished

log = logging.getLogger(__name__)


def is_follower() -> bool:
    """Whether torchrun started this process, and not as the first."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"


def start_training(
    source: str | Given, overrides: Sequence[str], out: Path | None, resume: bool, show_progress: ShowProgress
) -> Path:
    """Train with the config from `source`, and return the run's folder."""
    config = load_config(source, overrides)
    name = f"{stem_of(source)}-{config.model.attention}"
    folder = out or default_folder(name, resume)
    if is_follower():
        logging.getLogger("mtattn").setLevel(logging.ERROR)  # the first process says it all
    else:
        if not resume:
            check_free(folder)
        check_writable(folder)
    warn_of_unused([config])
    earlier = earlier_run(folder) if resume else None
    if earlier and is_built_in(source):
        config = as_it_began(config, keys_of(overrides), earlier)
    prepared = prepare(config, earlier)
    if earlier:
        warn_of_edits(earlier)
        for phrase in changed_settings(prepared.config, earlier).values():
            log.info(phrase)
        if reason := why_finished(prepared.config, earlier):
            from mtattn.runs.weights import read_tensors

            read_tensors(earlier, WEIGHTS)  # or else we would say that they were kept
            log.info(f"{folder} has finished {reason}")
            return folder
    elif resume:
        log.info(f"{folder} has no checkpoint yet, so training starts afresh")

    from mtattn.training.loop import train  # only now, so that bad data is refused without the wait for torch

    if not (out or resume):
        folder = default_folder(name, resume)  # another training may have taken it meanwhile
    steps = prepared.config.training.max_steps
    log.info(f"training {folder} for {steps:,} steps")
    with show_progress(0 if is_follower() else steps) as advance:

        def report(progress: int | Checkpoint) -> None:
            if isinstance(progress, Checkpoint):
                log.info(_describe(progress, metric_of(prepared.config.data).label))
            else:
                advance(folder, progress)

        train(prepared, folder, report, resume)
    return folder


def _describe(checkpoint: Checkpoint, metric: str) -> str:
    losses = f"train loss {checkpoint.train_loss:5.2f}  dev loss {checkpoint.dev_loss:5.2f}"
    saved = "  saved" if checkpoint.best else ""
    return f"step {checkpoint.step:>6,}  {losses}  dev {metric} {checkpoint.score:5.1f}{saved}"

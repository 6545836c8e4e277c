"""What `mtattn train` does: load the config, choose the folder, make the plan, and run the loop."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mtattn.config.loading import Override, PythonConfig, is_built_in, keys_of, load_config, stem_of
from mtattn.config.schema import Config
from mtattn.config.unused_settings import warn_of_unused
from mtattn.errors import UserError
from mtattn.evaluation.metrics import metric_of
from mtattn.files import check_writable
from mtattn.runs.folders import RUNS, FolderTakenError, check_free, earlier_run, free_folder, last_folder
from mtattn.runs.identity import warn_of_edits
from mtattn.runs.run import CONFIG, WEIGHTS, Checkpoint, Run, ShowProgress
from mtattn.training.plan import TrainingPlan, plan_training
from mtattn.training.resuming import refuse_unnamed_classes, why_finished, with_stored_settings

log = logging.getLogger(__name__)


def start_training(
    source: str | Path | PythonConfig | None,
    overrides: Sequence[Override],
    out: Path | None,
    resume: bool,
    show_progress: ShowProgress,
) -> Path:
    """Train a model from the config `source`, and return the folder in which it is saved."""
    if is_follower():
        logging.getLogger("mtattn").setLevel(logging.ERROR)
    if source is None:
        if not (resume and out):
            raise UserError("give a config with --config, or go on with a run by --resume --out RUN.")
        refuse_unnamed_classes(Run.open(out), named=[])
        source = out / CONFIG
    config = load_config(source, overrides)

    name = f"{stem_of(source)}-{_attention(config)}"
    folder = out or (last_folder(name) if resume else None)
    if not is_follower():
        if folder and not resume:
            check_free(folder)
        check_writable(folder or RUNS)
    warn_of_unused([config])
    earlier = earlier_run(folder) if folder and resume else None
    if earlier:
        config = with_stored_settings(config, earlier, keys_of(overrides) if is_built_in(source) else None)

    plan = plan_training(config, folder or free_folder(name), earlier)
    if earlier:
        warn_of_edits(earlier)
    elif resume:
        log.info(f"{plan.folder} has no checkpoint yet, so training starts afresh")
    if earlier and (reason := why_finished(plan.config, earlier)):
        from mtattn.runs.weights import read_tensors

        read_tensors(earlier, WEIGHTS)  # Do not say that the weights were kept if they are damaged.
        log.info(f"{plan.folder} has finished {reason}")
        return plan.folder
    while True:
        try:
            _train_with_progress(plan, show_progress)
            return plan.folder
        except FolderTakenError:
            if out or resume:
                raise
            log.info(f"another training has just taken {plan.folder}")
            plan = replace(plan, folder=free_folder(name, after=plan.folder))


def is_follower() -> bool:
    """Tell whether this is one of torchrun's processes other than the first, which alone writes files."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"


def _attention(config: Config) -> str:
    """Return the kind of attention for the folder's name. A fine-tuning has that of its parent."""
    if config.training.init_from:
        with suppress(UserError):  # The parent of a resumed run may be gone.
            return Run.open(config.training.init_from).config.model.attention
    return config.model.attention


def _train_with_progress(plan: TrainingPlan, show_progress: ShowProgress) -> None:
    from mtattn.training.loop import train  # torch is slow to import, so bad data is refused before this.

    steps, metric = plan.config.training.max_steps, metric_of(plan.config.data).label
    log.info(f"training {plan.folder} for {steps:,} steps")
    with show_progress(0 if is_follower() else steps) as advance:

        def report(progress: int | Checkpoint) -> None:
            if isinstance(progress, int):
                advance(plan.folder, progress)
            else:
                losses = f"train loss {progress.train_loss:5.2f}  dev loss {progress.dev_loss:5.2f}"
                score = f"dev {metric} {progress.dev_score:5.1f}{'  saved' * progress.best}"
                log.info(f"step {progress.step:>6,}  {losses}  {score}")

        train(plan, report)

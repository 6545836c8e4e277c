from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say
from mtattn.files import quoted


def train(
    config: common.Config,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run's folder. Default: one under ./runs.")
    ] = None,
    overrides: common.Set = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from what the run's folder holds.")] = False,
) -> None:
    """Train one model."""
    from mtattn.evaluation.metrics import metric_of
    from mtattn.files import shipped
    from mtattn.render.progress import progress_bar
    from mtattn.runs.run import Run
    from mtattn.signals import Stopped
    from mtattn.training.processor import keep_freed_memory
    from mtattn.training.start import is_follower, start_training

    keep_freed_memory()
    try:
        folder = start_training(config, overrides or [], out, resume, progress_bar)
    except Stopped as stop:
        words = ["--config", config, *(word for each in overrides or [] for word in ("--set", each))]
        if not is_follower():
            say(f"To go on: mtattn train {' '.join(map(quoted, words))} --out {quoted(stop.folder)} --resume")
        raise typer.Exit(stop.status) from None
    if is_follower():
        return
    run = Run.open(folder)
    settings = run.config
    best = [checkpoint.score for checkpoint in run.read_log() if checkpoint.best][-1]
    print(f"Kept the best weights (dev {metric_of(run.config.data).label} {best:.1f}) in {folder}. Next:")
    flags = "" if settings.data.toy else " --beam 5"
    if settings.model.custom_module:
        flags += f" --allow-import {settings.model.custom_module}"
    example = (
        'echo "The old man has bought a red bicycle." | ' if settings.data.toy in shipped("data") else ""
    )
    print(f"  mtattn eval {quoted(folder)}{flags}")
    print(f"  {example}mtattn translate {quoted(folder)}{flags}")

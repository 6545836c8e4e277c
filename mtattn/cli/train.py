from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import quoted


def train(
    config: options.Config,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The new run's folder. Default: one under ./runs.")
    ] = None,
    overrides: options.Set = None,
) -> None:
    """Train one model."""
    from mtattn.config.loading import load_config
    from mtattn.run import Run
    from mtattn.training.start import is_follower, start_training

    settings = load_config(config, overrides or [])
    folder = start_training(settings, out, Path(config).stem)
    if is_follower():
        return
    best = max(checkpoint.dev_bleu for checkpoint in Run.open(folder).read_log())
    print(f"Kept the best weights (dev BLEU {best:.1f}) in {folder}. Next:")
    flags = "" if settings.data.toy else " --beam 5"
    if settings.model.custom_module:
        flags += f" --allow-import {settings.model.custom_module}"
    example = 'echo "The old man has bought a red bicycle." | ' if settings.data.toy else ""
    print(f"  mtattn eval {quoted(folder)}{flags}")
    print(f"  {example}mtattn translate {quoted(folder)}{flags}")

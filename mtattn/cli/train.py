from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli.options import ConfigOption, SetOption
from mtattn.cli.terminal import progress_bar, quoted, say

if TYPE_CHECKING:
    from mtattn.training.progress import Checkpoint


def train(
    config: ConfigOption,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The new run's folder. Default: one under ./runs.")
    ] = None,
    overrides: SetOption = None,
) -> None:
    """Train one model."""
    from mtattn.config.loading import load_config

    settings = load_config(config, overrides or [])

    from mtattn.run import check_free, default_folders, is_free
    from mtattn.training.prepare import prepare

    if out:
        check_free(out)
    prepared = prepare(settings)

    from mtattn.training import loop

    folder = out or next(filter(is_free, default_folders(f"{Path(config).stem}-{settings.model.attention}")))
    steps = prepared.config.training.max_steps or 0
    say(f"training {folder} for {steps:,} steps")
    with progress_bar(steps) as bar:

        def on_step(checkpoint: "Checkpoint | None") -> None:
            bar.update()
            if checkpoint:
                say(describe(checkpoint))

        best = loop.train(prepared, folder, on_step)

    print(f"Kept the weights of step {best.step:,} (dev BLEU {best.dev_bleu:.1f}) in {folder}. Next:")
    print(f"  mtattn eval {quoted(folder)}")
    example = 'echo "The old man has bought a red bicycle." | ' if settings.data.toy else ""
    print(f"  {example}mtattn translate {quoted(folder)}")


def describe(checkpoint: "Checkpoint") -> str:
    return (
        f"step {checkpoint.step:>6,}  train loss {checkpoint.train_loss:5.2f}"
        f"  dev loss {checkpoint.dev_loss:5.2f}  dev BLEU {checkpoint.dev_bleu:5.1f}"
        f"{'  saved' if checkpoint.best else ''}"
    )

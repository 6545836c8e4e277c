import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mtattn.cli.options import ConfigOption, JsonOption, SetOption
from mtattn.cli.terminal import progress_bar, quoted, say, show
from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.experiment.plan import Job
    from mtattn.training.progress import Checkpoint

Item = TypeVar("Item")


def compare(
    config: ConfigOption,
    attention: Annotated[
        str | None, typer.Option(metavar="KINDS", help="Such as none,dot. Default: all four kinds.")
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option("--seeds", metavar="SEEDS", help="Such as 1,2,3. Default: the config's seed."),
    ] = None,
    overrides: SetOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the runs. Default: one under ./runs.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Models trained at once. Default: one a core, up to 4."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train each kind of attention under equal conditions, and chart BLEU against length."""
    from mtattn.config.loading import load_config
    from mtattn.config.schema import ATTENTION_KINDS, attention_kind

    settings = load_config(config, overrides or [])
    kinds = ATTENTION_KINDS if attention is None else _read_list("--attention", attention, attention_kind)
    numbers = [settings.seed] if seeds is None else _read_list("--seeds", seeds, _seed)

    from mtattn.experiment import compare as experiment
    from mtattn.experiment.plan import make_plan
    from mtattn.render.chart import comparison_chart
    from mtattn.render.tables import comparison_table

    plan = make_plan(settings, kinds, numbers, out, Path(config).stem)
    steps = plan.jobs[0].config.training.max_steps or 0
    if untrained := sum(not job.is_finished for job in plan.jobs):
        say(f"training {untrained} of {len(plan.jobs)} models in {plan.folder}, for {steps:,} steps each")
    with progress_bar(untrained * steps) as bar:

        def on_step(job: "Job", checkpoint: "Checkpoint | None") -> None:
            bar.update()
            if checkpoint and checkpoint.step == steps:
                say(f"trained {job.folder.name} in {checkpoint.seconds:.0f} s")

        comparison = experiment.compare(plan, jobs, on_step)

    if as_json:
        print(json.dumps(comparison.to_json()))
    else:
        show(comparison_table(comparison))
        print(f"\n{comparison_chart(comparison, shutil.get_terminal_size().columns)}\n")
    say(f"saved {' and '.join(str(plan.folder / name) for name in experiment.FIGURES)}")
    say(f"each model is a run of its own: mtattn translate {quoted(plan.jobs[-1].folder)}")


def _read_list(flag: str, text: str, read: Callable[[str], Item]) -> list[Item]:
    items = []
    # PowerShell passes none,dot on as "none dot".
    for word in text.replace("，", " ").replace(",", " ").split() or [""]:
        try:
            items.append(read(word))
        except ValueError as error:
            raise UserError(f'{flag} has "{word}". {error}') from None
    return list(dict.fromkeys(items))


def _seed(word: str) -> int:
    if not word.isdecimal() or int(word) >= 2**32:
        raise ValueError("Give whole numbers below 2^32, such as 1,2,3.")
    return int(word)

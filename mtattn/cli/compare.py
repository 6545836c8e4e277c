import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import quoted, say, show
from mtattn.config.decoding import GREEDY, Decoding


def compare(
    config: options.Config,
    attention: Annotated[
        str | None, typer.Option(metavar="KINDS", help="Such as none,dot. Default: all four kinds.")
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option("--seeds", metavar="SEEDS", help="Such as 1,2,3. Default: the config's seed."),
    ] = None,
    overrides: options.Set = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the runs. Default: one under ./runs.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Models trained at once. Default: one a core, up to 4."),
    ] = None,
    beam: options.Beam = GREEDY.beam,
    as_json: options.Json = False,
) -> None:
    """Train each kind of attention under equal conditions, and chart BLEU against length."""
    from mtattn.config.loading import load_config
    from mtattn.config.schema import ATTENTION_KINDS, attention_kind

    settings = load_config(config, overrides or [])
    kinds = (
        ATTENTION_KINDS if attention is None else options.read_list("--attention", attention, attention_kind)
    )
    numbers = [settings.seed] if seeds is None else options.read_list("--seeds", seeds, options.whole_number)

    from mtattn.experiment import compare as experiment
    from mtattn.experiment.plan import make_plan
    from mtattn.render.chart import comparison_chart
    from mtattn.render.tables import comparison_table

    decoding = Decoding(beam)
    plan = make_plan(settings, kinds, numbers, out, Path(config).stem)
    comparison = experiment.compare(plan, decoding, jobs)
    if as_json:
        print(json.dumps(comparison.to_json()))
    else:
        show(comparison_table(comparison))
        print(f"\n{comparison_chart(comparison, shutil.get_terminal_size().columns)}\n")
    say(f"saved {' and '.join(str(plan.folder / name) for name in experiment.FIGURES)}")
    say(f"each model is a run of its own: mtattn translate {quoted(plan.jobs[-1].folder)}")

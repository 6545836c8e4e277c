import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import quoted, say, show
from mtattn.config.decoding import GREEDY, Decoding
from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.experiment.plan import Question


def compare(
    config: options.Config,
    attention: Annotated[
        str | None,
        typer.Option(metavar="KINDS", help="Such as none,dot. Default: all four, unless --vary is given."),
    ] = None,
    vary: Annotated[
        str | None,
        typer.Option(
            metavar="KEY=A,B", help="Compare the values of another key, such as model.cell=gru,rnn."
        ),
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
    metric: options.Metric = None,
    as_json: options.Json = False,
) -> None:
    """Train each kind of attention under equal conditions, and chart BLEU against length."""
    question = _read_question(config, overrides or [], attention, vary, seeds)

    from mtattn.experiment import compare as experiment
    from mtattn.experiment.plan import make_plan
    from mtattn.render.chart import comparison_chart
    from mtattn.render.tables import comparison_table
    from mtattn.signals import Stopped

    decoding = Decoding(beam)
    plan = make_plan(question, out, Path(config).stem)
    try:
        comparison = experiment.compare(plan, decoding, metric, jobs)
    except Stopped as stop:
        say(f"stopped. Run the same command again to go on from what is saved in {stop.folder}")
        raise typer.Exit(stop.status) from None
    if as_json:
        print(json.dumps(comparison.to_json()))
    else:
        show(comparison_table(comparison))
        print(f"\n{comparison_chart(comparison, shutil.get_terminal_size().columns)}\n")
    module = plan.jobs[-1].config.model.custom_module
    flags = f" --allow-import {module}" if module else ""
    say(f"each model is a run of its own: mtattn translate {quoted(plan.jobs[-1].folder)}{flags}")
    say(f"saved {' and '.join(experiment.FIGURES)} beside the report, {plan.folder / experiment.REPORT}")


def _read_question(
    name: str, overrides: list[str], attention: str | None, vary: str | None, seeds: str | None
) -> "Question":
    from mtattn.config.loading import load_config
    from mtattn.config.schema import ATTENTION_KINDS, attention_kind, split_list

    key, _, listed = (part.strip() for part in ("model.attention" if vary is None else vary).partition("="))
    if vary is not None and not (split_list(listed) and listed.isprintable()):
        raise UserError(f'--vary takes a key and its values, such as model.cell=gru,rnn, not "{vary}".')
    if vary and key == "seed":
        key, listed, seeds = "model.attention", "", listed
    elif vary and key == "model.attention":
        listed, attention = "", listed
    configs = {value: load_config(name, overrides, f"{key}={value}") for value in split_list(listed)}
    configs = configs or {"": load_config(name, overrides)}
    first = next(iter(configs.values()))
    if attention is not None:
        kinds = options.read_list("--attention", attention, attention_kind)
    elif vary:
        kinds = [first.model.attention]
    else:
        kinds = [*ATTENTION_KINDS, first.model.attention]  # a user's own class races against ours
    numbers = [first.seed] if seeds is None else options.read_list("--seeds", seeds, options.whole_number)

    from mtattn.experiment.plan import Question

    return Question(configs, kinds, numbers, key)

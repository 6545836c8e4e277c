"""The commands that train: train makes one model, and compare makes several."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say, say_each_message_once, show
from mtattn.errors import UserError
from mtattn.files import quoted

if TYPE_CHECKING:
    from mtattn.experiment.plan import Grid
    from mtattn.runs.run import Run


def train(
    config: Annotated[
        str | None,
        typer.Option(
            "--config",
            metavar="CONFIG",
            help="A YAML file, or a built-in config such as toy. To resume, --out is enough.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run's folder. Default: one under ./runs.")
    ] = None,
    overrides: common.Set = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from what the run's folder holds.")] = False,
) -> None:
    """Train one model."""
    from mtattn.evaluation.metrics import metric_of
    from mtattn.files import shipped
    from mtattn.render.findings import memorising
    from mtattn.render.progress import progress_bar
    from mtattn.runs.run import Run
    from mtattn.system import Stopped
    from mtattn.training.start import is_follower, start_training

    try:
        folder = start_training(config, overrides or [], out, resume, progress_bar)
    except Stopped as stop:
        words = ["--config", config] if config else []
        words += [word for each in overrides or [] for word in ("--set", each)]
        words += ["--out", str(stop.folder), "--resume"]
        if not is_follower():
            say(f"To go on: mtattn train {' '.join(map(quoted, words))}")
        raise typer.Exit(stop.status) from None
    if is_follower():
        return
    run = Run.open(folder)
    settings, best = run.config, run.best_dev_score()
    if finding := memorising(run.fit()):
        print(finding)
    if settings.training.init_from:
        _print_forgetting(run, settings.training.init_from)
    print(f"Kept the best weights (dev {metric_of(run.config.data).label} {best:.1f}) in {folder}. Next:")
    flags = "" if settings.data.toy else " --beam 5"
    if settings.model.custom_module:
        flags += f" --allow-import {settings.model.custom_module}"
    example = (
        'echo "The old man has bought a red bicycle." | ' if settings.data.toy in shipped("data") else ""
    )
    print(f"  mtattn eval {quoted(folder)}{flags}")
    print(f"  {example}mtattn translate {quoted(folder)}{flags}")


def _print_forgetting(run: "Run", parent_folder: Path) -> None:
    """After fine-tuning, print the score on the parent's test pairs, before and after."""
    from mtattn.evaluation.metrics import metric_of
    from mtattn.runs.run import Run
    from mtattn.translators.run import RunTranslator

    module = run.config.model.custom_module
    with suppress(UserError):  # A resumed training may have lost its parent.
        parent = Run.open(parent_folder, module)
        if parent.weights_sha256() == run.manifest.parent_sha256:
            test, metric = parent.test_sentences().without_blanks(), metric_of(parent.config.data)
            translators = (
                RunTranslator.load(one, run.config.training.device).quiet()
                for one in (parent, replace(run, allow_import=module))
            )
            before, after = (
                metric.tally(one.translate(test.sources), test.references).score for one in translators
            )
            scores = f"{metric.label} was {before:.1f} before fine-tuning, and is now {after:.1f}"
            print(f"On the test pairs of {parent.folder}, {scores}.")


def compare(
    config: Annotated[
        list[str],
        typer.Option("--config", metavar="CONFIG", help="A YAML file or a built-in config. Repeatable."),
    ],
    attention: Annotated[
        list[str] | None,
        typer.Option(metavar="KINDS", help="Such as none,dot. Default: all four, unless --vary is given."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Such as model.cell=gru,rnn. Several make a grid."),
    ] = None,
    seeds: Annotated[
        list[str] | None,
        typer.Option("--seeds", metavar="SEEDS", help="Such as 1,2,3. Default: the config's seed."),
    ] = None,
    overrides: common.Set = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the runs. Default: one under ./runs.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Models trained at once. Default: one a core, up to 4."),
    ] = None,
    beam: common.Beam = 1,
    coverage: common.Coverage = False,
    metric: common.Metric = None,
    language: common.PageLanguage = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add the differences, p-values, costs and a chart.")
    ] = False,
    export: common.Export = None,
    as_json: common.Json = False,
) -> None:
    """Train each kind of attention under equal conditions, and chart BLEU against length."""
    say_each_message_once()
    grid = _read_grid(config, overrides or [], attention or [], vary or [], seeds or [])
    common.check_exports(export, [path for one in grid.configs.values() for path in one.data.paths])
    language = common.read_language(language)

    from mtattn.experiment import compare as experiment
    from mtattn.experiment.plan import make_plan
    from mtattn.experiment.workers import start_workers, usual_processes
    from mtattn.render.result import comparison_json
    from mtattn.render.tables import comparison_table, findings_text
    from mtattn.render.terminal import comparison_chart
    from mtattn.runs.folders import FIGURES, REPORT
    from mtattn.system import Stopped
    from mtattn.translators.base import Decoding

    decoding = Decoding(beam, coverage=coverage)
    try:
        with start_workers(min(jobs or usual_processes(), grid.size)) as workers:
            plan = make_plan(grid, out, "-".join(Path(name).stem for name in config)[:100])
            comparison = experiment.compare(plan, decoding, metric, workers, language)
    except Stopped as stop:
        say(f"stopped. Run the same command again to go on from what is saved in {stop.folder}")
        raise typer.Exit(stop.status) from None
    common.write_exports(comparison, export)
    if as_json:
        print(json.dumps(comparison_json(comparison)))
    else:
        show(comparison_table(comparison, details))
        if details:
            print(f"\n{comparison_chart(comparison, shutil.get_terminal_size().columns)}")
        show(findings_text(comparison, language or "en") + "\n")
    module = plan.jobs[-1].config.model.custom_module
    flags = f" --allow-import {module}" if module else ""
    say(f"figure: {plan.folder / FIGURES[0]}")
    say(f"report: {plan.folder / REPORT}")
    say(f"try a model: mtattn translate {quoted(plan.jobs[-1].folder)}{flags}")


def _read_grid(
    names: list[str], overrides: list[str], attention: list[str], vary: list[str], seeds: list[str]
) -> "Grid":
    from mtattn.config.schema import split_list
    from mtattn.experiment.plan import make_grid

    lists = [("model.attention", split_list(flag)) for flag in attention]
    lists += [("seed", split_list(flag)) for flag in seeds]
    for flag in vary:
        key, _, listed = (part.strip() for part in flag.partition("="))
        if not (split_list(listed) and listed.isprintable()):
            raise UserError(f'--vary takes a key and its values, such as model.cell=gru,rnn, not "{flag}".')
        lists.append((key, split_list(listed)))
    axes = [(key, {word: f"{key}={word}" for word in words}) for key, words in lists]
    return make_grid(names, overrides, axes, usual_kinds=not vary)

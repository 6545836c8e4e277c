"""Decide which runs a comparison needs, where they go, and which of them are on disk already."""

import itertools
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from mtattn import __version__, migrations
from mtattn.config.kinds import USUAL_KINDS
from mtattn.config.loading import Override, PythonConfig, is_built_in, keys_of, load_config, stem_of, vary
from mtattn.config.schema import Config, ResolvedConfig, attention_kind, whole_number
from mtattn.config.unused_settings import unused_keys, warn_of_unused
from mtattn.errors import UserError, listing, parsed
from mtattn.evaluation.results import ATTENTION, CONFIGS
from mtattn.files import check_writable
from mtattn.runs.folders import RESULTS, RUNS, default_folders, foreign_file, holds_nothing_trained, is_free
from mtattn.runs.identity import PARENT, UPGRADE, changed_code, differences
from mtattn.runs.run import CONFIG, MANIFEST, Manifest, Run, damaged, read_inside
from mtattn.training.data import Data
from mtattn.training.plan import TrainingPlan, plan_training
from mtattn.training.resuming import with_stored_settings
from mtattn.translators.base import LoadOptions, Translator
from mtattn.translators.opening import open_systems

log = logging.getLogger(__name__)

MAX_RUNS = 500


@dataclass(frozen=True)
class Grid:
    """The models to compare: one for each combination of a config, a kind of attention and a random seed."""

    configs: Mapping[tuple[str, ...], Config]  # by the value of each of `keys`, as it was typed
    kinds: Sequence[str]  # If there are none, each config keeps its own kind.
    seeds: Sequence[int]
    keys: Sequence[str] = ()
    # If the grid has just one config, and that is built in: the keys that the user changed in it.
    changed_keys: Collection[str] | None = None

    @property
    def size(self) -> int:
        return len(self.configs) * max(len(self.kinds), 1) * len(self.seeds)

    @property
    def varied(self) -> str:
        return ", ".join(self.keys) or ATTENTION


def make_grid(
    names: Sequence[str | PythonConfig],
    overrides: Sequence[Override],
    lists: Sequence[tuple[str, Mapping[str, Override]]],
    usual_kinds: bool,
) -> Grid:
    """Combine each config with each value of the varied keys.

    Each item of `lists` is a key with its settings by label. If nothing but the seed is varied, `usual_kinds`
    compares the four usual kinds of attention.
    """
    varied: dict[str, dict[str, Override]] = {}
    for key, values in lists:
        if not values:
            raise UserError(f"there are no values of {key} to compare. Give some.")
        varied.setdefault(key, {}).update(values)
    kinds = [parsed("--attention", kind, attention_kind) for kind in varied.pop(ATTENTION, {})]
    seeds = [parsed("--seeds", seed, whole_number) for seed in varied.pop("seed", {})]
    stems = [stem_of(name) for name in names]
    labels = stems if len({*stems}) == len(names) else map(str, names)
    files = dict(zip(labels, names, strict=True))
    axes = [list(files), *map(list, varied.values())]
    combinations = [*itertools.islice(itertools.product(*axes), MAX_RUNS + 1)]
    if len(combinations) * len(kinds or [0]) * len(seeds or [0]) > MAX_RUNS:
        raise UserError(f"this would train over the limit of {MAX_RUNS} models. Vary less at once.")
    configs = {}
    for file, *chosen in combinations:
        settings = [varied[key][value] for key, value in zip(varied, chosen, strict=True)]
        label = (file, *chosen) if len(files) > 1 else tuple(chosen)
        configs[label] = load_config(files[file], overrides, settings)
    keys = [CONFIGS, *varied] if len(files) > 1 else list(varied)
    systems = list(configs.values())
    first = systems[0]
    _warn_of_overruled(overrides, systems, kinds, seeds)
    if usual_kinds and not (kinds or keys):
        kinds = [*USUAL_KINDS, first.model.attention]  # a user's class is compared with the built-in ones
    if kinds:
        systems = [vary(config, {ATTENTION: kind}) for config in systems for kind in kinds]
    for key in varied:
        if all(key in unused_keys(system) for system in systems):
            need = unused_keys(systems[0])[key]
            raise UserError(f"{key} changes nothing here, since it needs {need}. Vary another key.")
    warn_of_unused(systems)
    changed = (
        {*keys_of(overrides), *varied, ATTENTION, "seed"}
        if len(names) == 1 and is_built_in(names[0])
        else None
    )
    return Grid(configs, [*dict.fromkeys(kinds)], [*dict.fromkeys(seeds or [first.seed])], keys, changed)


def _warn_of_overruled(
    overrides: Sequence[Override], configs: Sequence[Config], kinds: Sequence[str], seeds: Sequence[int]
) -> None:
    stated, first = keys_of(overrides), configs[0].flat()
    for key, flag, values in ((ATTENTION, "--attention", kinds), ("seed", "--seeds", seeds)):
        if key in stated and values and first[key] not in values:
            log.warning(f"--set {key}={first[key]} is overruled by {flag}")
    if not seeds and len({config.seed for config in configs}) > 1:
        log.warning(
            f"the configs differ in seed, but systems share theirs: all get {first['seed']}. Add --seeds"
        )


@dataclass(frozen=True)
class Job:
    name: str  # the name of its system, which all seeds share
    training: TrainingPlan

    @property
    def config(self) -> ResolvedConfig:
        return self.training.config

    @property
    def folder(self) -> Path:
        return self.training.folder

    @property
    def is_finished(self) -> bool:
        return (self.folder / MANIFEST).exists() and Manifest.read(self.folder).finished


@dataclass(frozen=True)
class Plan:
    folder: Path
    jobs: list[Job]
    varied: str


def make_plan(grid: Grid, out: Path | None, name: str) -> Plan:
    """Plan every training, in `out` or in the first default folder that is new or has this experiment."""
    if out and (out.is_file() or (out / MANIFEST).exists()):
        raise UserError(f"{out} holds a run already, or is a file. Choose another folder for --out.")
    if out and (foreign := foreign_file(out)):
        raise UserError(f"mtattn did not write {foreign}, and would replace it. Choose another --out.")
    check_writable(out or RUNS)
    topic = "".join(f"-{key.rpartition('.')[2]}" for key in grid.keys if key != CONFIGS)
    usual = next(default_folders(f"compare-{name}{topic}"))
    read: dict[object, Data] = {}  # The kinds and seeds share one corpus and one pair of tokenisers.

    def plan_in(folder: Path) -> Plan:
        # Runs of an earlier version decide how new ones beside them are trained, so that all are alike.
        older = next((run for run in _runs_in(folder) if run.manifest.mtattn != __version__), None)
        # A finished comparison keeps the settings of an earlier built-in config only if --out names it.
        chosen = grid.changed_keys if out or not (folder / RESULTS).exists() else None
        shared = {}
        for values, config in grid.configs.items():
            if older and CONFIGS not in grid.keys:
                config = with_stored_settings(config, older, chosen)
            shared[values] = plan_training(
                config, folder, recipe=older.manifest.recipe if older else None, cache=read
            )
        return Plan(folder, _jobs(grid, shared), grid.varied)

    if out is None:
        plans = map(plan_in, default_folders(usual.name))
        return next(plan for plan in plans if not _conflict(plan))
    if conflict := _conflict(plan := plan_in(out)):
        raise UserError(f"{conflict}. Choose another --out, or delete that folder first.")
    return plan


def _jobs(grid: Grid, shared: Mapping[tuple[str, ...], TrainingPlan]) -> list[Job]:
    kinds = grid.kinds
    if kinds and any(one.parent and {*kinds} != {one.config.model.attention} for one in shared.values()):
        raise UserError("training.init_from has weights for one kind only. Give just that to --attention.")
    first, *others = shared.values()
    if any(other.data.test != first.data.test for other in others):
        raise UserError(
            f"{grid.varied} changes the test pairs, so the scores could not be compared. "
            "Name the test pairs in data.test, or vary something else."
        )
    if CONFIGS in grid.keys and len({one.data.manifest.data_sha256["train"] for one in shared.values()}) > 1:
        log.warning("the configs are trained on different pairs, so their scores differ for that reason too")
    jobs = []
    for seed, asked, (values, training) in itertools.product(grid.seeds, kinds or [""], shared.items()):
        kind = asked or training.config.model.attention
        labels = [
            value if key == CONFIGS else f"{key}={value}"
            for key, value in zip(grid.keys, values, strict=True)
        ]
        distinctions = [kind, *labels] if len(kinds) > 1 or not labels else labels
        name = ", ".join(distinctions).removeprefix("__main__.")
        folder = "-".join([kind, *(re.sub(r"[^\w.-]+", "_", value)[-60:] for value in values), f"seed{seed}"])
        config = vary(training.config, {ATTENTION: kind, "seed": seed})
        jobs.append(Job(name, replace(training, config=config, folder=training.folder / folder)))
    if len({job.folder.name.casefold() for job in jobs}) < len(jobs):
        raise UserError("two values of --vary are too alike to name a folder each. Give each once.")
    return jobs


def _runs_in(folder: Path) -> list[Run]:
    """Open the runs in a folder, except those that were killed before they saved anything."""
    folders = [config.parent for config in sorted(folder.glob(f"*/{CONFIG}"))]
    return [Run.open(own) for own in folders if (own / MANIFEST).exists() and not holds_nothing_trained(own)]


def _conflict(plan: Plan) -> str | None:
    """Say why the plan's folder cannot be used, or return None if it can."""
    if plan.folder.is_file() or (plan.folder / MANIFEST).exists() or foreign_file(plan.folder):
        return f"{plan.folder} is taken"
    for job in plan.jobs:
        if not (is_free(job.folder) or (job.folder / MANIFEST).exists()):
            return f"{job.folder} is in the way"
    wanted = {job.folder: job.training for job in plan.jobs}
    for run in _runs_in(plan.folder):
        # A run that the plan does not name may still be of this experiment, with another seed or value.
        varied = {"seed", ATTENTION, *plan.varied.split(", "), PARENT, *changed_code(run)}
        own = wanted.get(run.folder)
        candidates, free = ([own], {UPGRADE}) if own else ([*wanted.values()], varied)
        found = (differences(run, one.config, one.data.manifest) for one in candidates)
        if fewest := min(([each[key] for key in each if key not in free] for each in found), key=len):
            return f"{run.folder} is of another experiment: {listing(fewest, 'and')}"
    return None


class _SavedSystem(BaseModel):
    name: str
    run: str = Field(pattern=r"^[^\x00]+$")

    @property
    def folder_name(self) -> str:
        """Return the last name in the run's path. The folders may have moved, even from Windows."""
        return PureWindowsPath(self.run).name


class Saved(BaseModel):
    varied: str
    beam: int
    coverage: bool = False
    metric: str | None = None
    systems: list[_SavedSystem] = Field(min_length=1)


def listed_folders(folder: Path) -> list[str]:
    try:
        return [system.folder_name for system in _read(folder).systems]
    except UserError:
        return []


def _read(folder: Path) -> Saved:
    try:
        return Saved.model_validate_json(read_inside(folder, RESULTS))
    except ValidationError:
        raise damaged(folder / RESULTS) from None


def open_comparison(folder: Path, options: LoadOptions) -> tuple[Saved, list[tuple[str, Translator]]]:
    saved = _read(folder)
    places = [folder / system.folder_name for system in saved.systems]
    if any(place.resolve().parent != folder.resolve() for place in places):
        raise UserError(f"{folder / RESULTS} leads to a run outside its folder. Copy the runs into it.")
    names = [migrations.system_name(system.name, saved.varied) for system in saved.systems]
    return saved, list(zip(names, open_systems(places, options), strict=True))

"""Decide which runs a comparison needs, where they go, and which of them are on disk already."""

import itertools
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from mtattn import __version__
from mtattn.config.kinds import USUAL_KINDS
from mtattn.config.loading import Override, PythonConfig, is_built_in, keys_of, load_config, stem_of, vary
from mtattn.config.schema import Config, ResolvedConfig, attention_kind, whole_number
from mtattn.config.unused_settings import unused_keys, warn_of_unused
from mtattn.errors import UserError, listing, parsed
from mtattn.evaluation.results import ATTENTION, CONFIGS
from mtattn.files import check_writable
from mtattn.runs.folders import RESULTS, RUNS, default_folders, foreign_file, holds_nothing_trained, is_free
from mtattn.runs.provenance import INCIDENTAL, changed_code
from mtattn.runs.run import CONFIG, MANIFEST, Manifest, Recipe, Run, damaged, read_inside
from mtattn.training.data import Data
from mtattn.training.resuming import changed_settings, with_stored_settings
from mtattn.training.start import TrainingPlan, plan_new
from mtattn.translators.base import LoadOptions, Translator, open_systems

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
        """Count the models that this comparison trains: configs times kinds of attention times seeds."""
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
    """Return the models to compare: each config in `names`, with every combination of the varied settings.

    `overrides` apply to all models. Each item of `lists` is a key to vary and its settings by their labels in
    the table of results, such as ("model.cell", {"gru": "model.cell=gru", "rnn": "model.cell=rnn"}).

    If there is one config, nothing but the seed is varied, and `usual_kinds` is true, the config is also
    tried with the four usual kinds of attention: none, additive, dot and multi-head.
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
    changed = {*keys_of(overrides), *varied} if len(names) == 1 and is_built_in(names[0]) else None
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
    """One model that a comparison must train and score: its name, and the plan for its training."""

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
    """Prepare the training of every model in the grid, and choose the folder in which to save them all.

    The folder is `out`, if that is given. Otherwise it is the first of runs/compare-NAME, runs/compare-NAME-2
    and so on that is new, or that already holds this same experiment.
    """
    if out and (out.is_file() or (out / MANIFEST).exists()):
        raise UserError(f"{out} holds a run already, or is a file. Choose another folder for --out.")
    if out and (foreign := foreign_file(out)):
        raise UserError(f"mtattn did not write {foreign}, and would replace it. Choose another --out.")
    check_writable(out or RUNS)
    topic = "".join(f"-{key.rpartition('.')[2]}" for key in grid.keys if key != CONFIGS)
    usual = next(default_folders(f"compare-{name}{topic}"))
    if out or not (usual / RESULTS).exists():  # A finished comparison's settings need --out to be kept.
        grid = _with_stored_settings(grid, out or usual)
    jobs_for = cache(partial(_jobs, grid))

    def plan_in(folder: Path) -> Plan:
        # The runs that are in the folder already decide how the data is prepared, so that all are alike.
        jobs = jobs_for(next((run.manifest.recipe for run in _runs_in(folder)), Recipe()))
        kept = _kept_defaults(grid, folder)
        placed = [
            Job(job.name, replace(job.training, config=vary(job.config, kept), folder=folder / job.folder))
            for job in jobs
        ]
        return Plan(folder, placed, grid.varied)

    if out is None:
        plans = map(plan_in, default_folders(usual.name))
        return next(plan for plan in plans if not _conflict(plan))
    if conflict := _conflict(plan_in(out)):
        raise UserError(f"{conflict}. Choose another --out, or delete that folder first.")
    return plan_in(out)


def _with_stored_settings(grid: Grid, folder: Path) -> Grid:
    """Return the grid of models, changed to use the settings of the models already saved in `folder`.

    This applies only if the grid uses one built-in config and another version of mtattn saved the models,
    because a built-in config may differ between versions. Otherwise the grid is returned unchanged.
    """
    if grid.changed_keys is None:
        return grid
    if not (older := [run for run in _runs_in(folder) if run.manifest.mtattn != __version__]):
        return grid
    chosen = {*grid.changed_keys, ATTENTION, "seed"}
    configs = {
        values: with_stored_settings(config, chosen, older[0]) for values, config in grid.configs.items()
    }
    return replace(grid, configs=configs)


def _jobs(grid: Grid, recipe: Recipe) -> list[Job]:
    kinds = grid.kinds
    for config in grid.configs.values():
        parent = config.training.init_from
        if parent and kinds and {*kinds} != {Run.open(parent).config.model.attention}:
            raise UserError(
                "training.init_from has weights for one kind only. Give just that to --attention."
            )
    # The kinds and seeds share one corpus, one pair of tokenisers and one number of steps.
    read: dict[object, Data] = {}
    shared = {values: plan_new(config, cache=read, recipe=recipe) for values, config in grid.configs.items()}
    first, *others = shared.values()
    if any(other.test != first.test for other in others):
        raise UserError(
            f"{grid.varied} changes the test pairs, so the scores could not be compared. "
            "Name the test pairs in data.test, or vary something else."
        )
    if CONFIGS in grid.keys and len({one.manifest.data_sha256["train"] for one in shared.values()}) > 1:
        log.warning("the configs are trained on different pairs, so their scores differ for that reason too")
    jobs = []
    for seed, asked, (values, training) in itertools.product(grid.seeds, kinds or [""], shared.items()):
        kind = asked or training.config.model.attention
        distinctions = [kind, *values] if len(kinds) > 1 or not values else values
        name = ", ".join(distinctions).removeprefix("__main__.")
        folder = "-".join([kind, *(re.sub(r"[^\w.-]+", "_", value)[-60:] for value in values), f"seed{seed}"])
        config = vary(training.config, {ATTENTION: kind, "seed": seed})
        jobs.append(Job(name, replace(training, config=config, folder=Path(folder))))
    if len({job.folder.name.casefold() for job in jobs}) < len(jobs):
        raise UserError("two values of --vary are too alike to name a folder each. Give each once.")
    return jobs


def _runs_in(folder: Path) -> list[Run]:
    """Open and return the saved trainings (runs) in the direct subfolders of `folder`.

    A training that was killed before it saved any weights is left out.
    """
    folders = [config.parent for config in sorted(folder.glob(f"*/{CONFIG}"))]
    return [Run.open(own) for own in folders if (own / MANIFEST).exists() and not holds_nothing_trained(own)]


def _kept_defaults(grid: Grid, folder: Path) -> dict[str, object]:
    """Return the settings whose default may have changed since the models in `folder` were trained.

    Each has the value that those models use, so that new models can use it too. A setting that the user gave
    is left out. Return {} if the grid compares several named configs.
    """
    configs, (run, *_) = grid.configs.values(), [*_runs_in(folder), None]
    if run is None or CONFIGS in grid.keys:
        return {}
    kept: dict[str, object] = {}
    if not any(config.model.query for config in configs):
        kept["model.query"] = run.config.model.query
    if run.manifest.format < 3 and all(
        config.training.init_from and "training.learning_rate" not in config.stated_keys for config in configs
    ):
        kept["training.learning_rate"] = run.config.training.learning_rate
    return kept


def _conflict(plan: Plan) -> str | None:
    """Say why the plan's folder cannot be used, or return None if it can."""
    if plan.folder.is_file() or (plan.folder / MANIFEST).exists() or foreign_file(plan.folder):
        return f"{plan.folder} is taken"
    for job in plan.jobs:
        if not (is_free(job.folder) or (job.folder / MANIFEST).exists()):
            return f"{job.folder} is in the way"
    wanted = {job.folder: job.training for job in plan.jobs}
    for run in _runs_in(plan.folder):
        if run.folder in wanted:
            reason = _why_not_reusable(run, wanted[run.folder])
        else:  # it may still be of the same experiment, with another seed or value
            free = INCIDENTAL | {"seed", ATTENTION, *plan.varied.split(", ")}
            reason = _why_unlike(run, list(wanted.values()), free)
        if reason:
            return f"{run.folder} {reason}"
    return None


def _why_not_reusable(run: Run, wanted: TrainingPlan) -> str | None:
    if run.manifest.parent_sha256 not in (None, wanted.manifest.parent_sha256):
        return "started from other weights than training.init_from has now"
    for change in changed_code(run):
        if not change.is_upgrade:  # after an upgrade of mtattn, the run is reused with a warning
            return f"was trained before {change.code} was edited"
    return _why_unlike(run, [wanted], INCIDENTAL)


def _why_unlike(run: Run, candidates: list[TrainingPlan], free_keys: set[str]) -> str | None:
    if all(run.manifest.data_sha256 != candidate.manifest.data_sha256 for candidate in candidates):
        return "was trained on other data"
    changes = [
        [key for key in changed_settings(candidate.config, run) if key not in free_keys]
        for candidate in candidates
    ]
    fewest = min(changes, key=len)
    return f"was trained with another {listing(fewest, 'and')}" if fewest else None


class _SavedSystem(BaseModel):
    name: str
    run: str = Field(pattern=r"^[^\x00]+$")

    @property
    def folder_name(self) -> str:
        """Return the name of the folder in which this model is saved, without its parent folders.

        The rest of the saved path may be wrong, because the folders may have been moved, even from Windows.
        """
        return PureWindowsPath(self.run).name


class Saved(BaseModel):
    varied: str
    beam: int
    coverage: bool = False
    metric: str | None = None
    systems: list[_SavedSystem] = Field(min_length=1)


def listed_folders(folder: Path) -> list[str]:
    """Return the names of the model folders listed in `folder`/comparison.json, or [] if it is unreadable."""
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
    """Open the comparison of models that is saved in `folder`.

    Return the settings from its comparison.json, and a (name, translator) pair for each trained model.
    """
    saved = _read(folder)
    places = [folder / system.folder_name for system in saved.systems]
    if any(place.resolve().parent != folder.resolve() for place in places):
        raise UserError(f"{folder / RESULTS} leads to a run outside its folder. Copy the runs into it.")
    names = [system.name for system in saved.systems]
    return saved, list(zip(names, open_systems(places, options), strict=True))

"""Decide which runs a comparison needs, where they go, and which of them exist already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mtattn.config.loading import vary
from mtattn.config.schema import FILE_KEYS, Config
from mtattn.errors import UserError, listing
from mtattn.run import MANIFEST, Run, default_folders, is_free
from mtattn.training.prepare import Prepared, prepare

# What a comparison varies, where the data lies and which hardware is used. The data's content must agree.
_MAY_DIFFER = {"seed", "model.attention", *FILE_KEYS, "data.encoding", "training.device", "training.threads"}


@dataclass(frozen=True)
class Job:
    prepared: Prepared
    folder: Path

    @property
    def config(self) -> Config:
        return self.prepared.config

    @property
    def is_finished(self) -> bool:
        return (self.folder / MANIFEST).exists() and Run.open(self.folder).manifest.finished


@dataclass(frozen=True)
class Plan:
    folder: Path
    jobs: list[Job]


def make_plan(
    config: Config, kinds: Sequence[str], seeds: Sequence[int], out: Path | None, name: str
) -> Plan:
    """Without `out`, the folder is the first runs/compare-NAME that is new or holds this same experiment."""
    changes = [
        {"model.attention": kind, "seed": seed}
        for seed in dict.fromkeys(seeds)
        for kind in dict.fromkeys(kinds)
    ]
    for change in changes:
        vary(config, change)  # refuse a kind that does not fit the config before any work
    parent = config.training.init_from
    if parent and set(kinds) != {Run.open(parent).config.model.attention}:
        raise UserError("training.init_from has weights for one kind only. Give just that to --attention.")
    if out and (out.is_file() or (out / MANIFEST).exists()):
        raise UserError(f"{out} holds a run already, or is a file. Choose another folder for --out.")
    shared = prepare(config)  # one corpus, one pair of tokenisers and one number of steps for all
    variants = [replace(shared, config=vary(shared.config, change)) for change in changes]

    def plan_in(folder: Path) -> Plan:
        return Plan(folder, [Job(each, folder / _run_name(each.config)) for each in variants])

    if out is None:
        return next(plan for plan in map(plan_in, default_folders(f"compare-{name}")) if not _conflict(plan))
    if conflict := _conflict(plan_in(out)):
        raise UserError(f"{conflict}. Choose another --out, or delete that folder first.")
    return plan_in(out)


def _run_name(config: Config) -> str:
    return f"{config.model.attention}-seed{config.seed}"


def _conflict(plan: Plan) -> str | None:
    """Why the plan's folder cannot be used, if it cannot."""
    if plan.folder.is_file() or (plan.folder / MANIFEST).exists():
        return f"{plan.folder} is taken"
    for job in plan.jobs:
        if not (is_free(job.folder) or (job.folder / MANIFEST).exists()):
            return f"{job.folder} is in the way"
    wanted = plan.jobs[0].prepared
    settings = wanted.config.flat()
    for manifest in sorted(plan.folder.glob(f"*/{MANIFEST}")):
        run = Run.open(manifest.parent)
        theirs = run.config.flat()
        changed = [key for key in settings if settings[key] != theirs[key] and key not in _MAY_DIFFER]
        if run.manifest.data_sha256 != wanted.manifest.data_sha256:
            return f"{run.folder} was trained on other data"
        if run.folder.name != _run_name(run.config):
            return f"{run.folder} is no part of this comparison"
        if changed:
            return f"{run.folder} was trained with another {listing(changed, 'and')}"
    return None

"""Decide which runs a comparison needs, where they go, and which of them exist already."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mtattn.config.loading import vary
from mtattn.config.resolved import ResolvedConfig
from mtattn.config.schema import Config
from mtattn.errors import UserError, listing
from mtattn.runs.folders import default_folders, is_free
from mtattn.runs.run import CONFIG, MANIFEST, Manifest, Run
from mtattn.training.prepare import Prepared, prepare
from mtattn.training.resuming import INCIDENTAL, changed_settings

ATTENTION = "model.attention"


@dataclass(frozen=True)
class Question:
    """What to compare: each kind of attention, with each value of one more key, from each seed."""

    configs: Mapping[str, Config]  # by that value as it was typed; {"": config} if only attention varies
    kinds: Sequence[str]
    seeds: Sequence[int]
    key: str = ATTENTION


@dataclass(frozen=True)
class Job:
    name: str  # of its system, which all seeds share
    prepared: Prepared
    folder: Path

    @property
    def config(self) -> ResolvedConfig:
        return self.prepared.config

    @property
    def is_finished(self) -> bool:
        return (self.folder / MANIFEST).exists() and Manifest.read(self.folder).finished


@dataclass(frozen=True)
class Plan:
    folder: Path
    jobs: list[Job]
    varied: str


def make_plan(question: Question, out: Path | None, name: str) -> Plan:
    """Without `out`, the folder is the first runs/compare-NAME that is new or holds this same experiment."""
    if out and (out.is_file() or (out / MANIFEST).exists()):
        raise UserError(f"{out} holds a run already, or is a file. Choose another folder for --out.")
    jobs = _jobs(question)

    def plan_in(folder: Path) -> Plan:
        kept = _kept_query(question, folder)
        placed = [
            Job(job.name, replace(job.prepared, config=vary(job.config, kept)), folder / job.folder)
            for job in jobs
        ]
        return Plan(folder, placed, question.key)

    if out is None:
        topic = "" if question.key == ATTENTION else f"-{question.key.rpartition('.')[2]}"
        plans = map(plan_in, default_folders(f"compare-{name}{topic}"))
        return next(plan for plan in plans if not _conflict(plan))
    if conflict := _conflict(plan_in(out)):
        raise UserError(f"{conflict}. Choose another --out, or delete that folder first.")
    return plan_in(out)


def _jobs(question: Question) -> list[Job]:
    kinds, seeds = dict.fromkeys(question.kinds), dict.fromkeys(question.seeds)
    for config in question.configs.values():
        for kind in kinds:
            vary(config, {ATTENTION: kind})  # refuse a kind that does not fit the config before any work
        parent = config.training.init_from
        if parent and set(kinds) != {Run.open(parent).config.model.attention}:
            raise UserError(
                "training.init_from has weights for one kind only. Give just that to --attention."
            )
    # The kinds and seeds share one corpus, one pair of tokenisers and one number of steps.
    shared = {value: prepare(config) for value, config in question.configs.items()}
    first, *others = shared.values()
    if any(other.test != first.test for other in others):
        raise UserError(
            f"{question.key} changes the test pairs, so the scores could not be compared. "
            "Name the test pairs in data.test, or vary another key."
        )
    jobs = []
    for seed in seeds:
        for kind in kinds:
            for value, prepared in shared.items():
                name = f"{kind}, {value}" if value and len(kinds) > 1 else value or kind
                folder = "-".join(filter(None, [kind, re.sub(r"[^\w.-]+", "_", value)[-60:], f"seed{seed}"]))
                config = vary(prepared.config, {ATTENTION: kind, "seed": seed})
                jobs.append(Job(name, replace(prepared, config=config), Path(folder)))
    if len({job.folder.name.casefold() for job in jobs}) < len(jobs):
        raise UserError("two values of --vary are too alike to name a folder each. Give each once.")
    return jobs


def _runs_in(folder: Path) -> list[Run]:
    """A run that was killed while its folder was being made has no config, and does not count."""
    configs = sorted(folder.glob(f"*/{CONFIG}"))
    return [Run.open(config.parent) for config in configs if config.with_name(MANIFEST).exists()]


def _kept_query(question: Question, folder: Path) -> dict[str, str]:
    """If the config leaves the query open, a comparison goes on with the one that it began with."""
    if any(config.model.query for config in question.configs.values()):
        return {}
    return next(({"model.query": run.config.model.query} for run in _runs_in(folder)), {})


def _conflict(plan: Plan) -> str | None:
    """Why the plan's folder cannot be used, if it cannot."""
    if plan.folder.is_file() or (plan.folder / MANIFEST).exists():
        return f"{plan.folder} is taken"
    for job in plan.jobs:
        if not (is_free(job.folder) or (job.folder / MANIFEST).exists()):
            return f"{job.folder} is in the way"
    wanted = {job.folder: job.prepared for job in plan.jobs}
    for run in _runs_in(plan.folder):
        # A run that this plan does not need may still be of the same experiment, with another seed or value.
        free = INCIDENTAL if run.folder in wanted else INCIDENTAL | {"seed", ATTENTION, plan.varied}
        prepared = wanted.get(run.folder, plan.jobs[0].prepared)
        if run.manifest.data_sha256 != prepared.manifest.data_sha256:
            return f"{run.folder} was trained on other data"
        if changed := [key for key in changed_settings(prepared.config, run) if key not in free]:
            return f"{run.folder} was trained with another {listing(changed, 'and')}"
    return None

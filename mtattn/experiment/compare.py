"""Carry out a comparison and save what it found."""

import json
import logging
import shutil

from mtattn.experiment.plan import Plan
from mtattn.experiment.workers import OnJobStep, count_cores, run_jobs
from mtattn.metrics.comparison import Comparison, System
from mtattn.render.figure import comparison_figure
from mtattn.run import MANIFEST, write_atomically

log = logging.getLogger(__name__)

RESULTS = "comparison.json"
FIGURES = ("bleu.png", "bleu.svg")
_MOST_PROCESSES = 4  # by default; each holds its own copy of torch in memory


def compare(plan: Plan, processes: int | None, on_step: OnJobStep) -> Comparison:
    for job in plan.jobs:
        if job.is_finished:
            log.info(f"reusing {job.folder}")
        elif (job.folder / MANIFEST).exists():
            log.info(f"{job.folder} did not finish; training it again")
            shutil.rmtree(job.folder)
    scores = run_jobs(plan.jobs, processes or min(count_cores(), _MOST_PROCESSES), on_step)
    comparison = Comparison(
        [
            System(job.config.model.attention, job.config.seed, str(job.folder), each)
            for job, each in zip(plan.jobs, scores, strict=True)
        ]
    )
    write_atomically(plan.folder / RESULTS, json.dumps(comparison.to_json(), indent=2).encode())
    for name in FIGURES:
        write_atomically(plan.folder / name, comparison_figure(comparison, name.rpartition(".")[2]))
    return comparison

"""Carry out a comparison and save what it found."""

import json
import logging
import shutil

from mtattn.config.decoding import Decoding
from mtattn.experiment.plan import Job, Plan
from mtattn.experiment.workers import count_cores, run_jobs
from mtattn.metrics.comparison import Comparison, System
from mtattn.metrics.scores import Scores
from mtattn.render.figure import comparison_figure
from mtattn.render.progress import progress_bar
from mtattn.run import MANIFEST, write_atomically
from mtattn.training.progress import Checkpoint

log = logging.getLogger(__name__)

RESULTS = "comparison.json"
FIGURES = ("bleu.png", "bleu.svg")
_MOST_PROCESSES = 4  # by default; each holds its own copy of torch in memory


def compare(plan: Plan, decoding: Decoding, processes: int | None) -> Comparison:
    for job in plan.jobs:
        if job.is_finished:
            log.info(f"reusing {job.folder}")
        elif (job.folder / MANIFEST).exists():
            log.info(f"{job.folder} did not finish; training it again")
            shutil.rmtree(job.folder)
    scores = _run_with_bar(plan, decoding, processes or min(count_cores(), _MOST_PROCESSES))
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


def _run_with_bar(plan: Plan, decoding: Decoding, processes: int) -> list[Scores]:
    steps = plan.jobs[0].config.training.max_steps or 0
    if untrained := sum(not job.is_finished for job in plan.jobs):
        log.info(
            f"training {untrained} of {len(plan.jobs)} models in {plan.folder}, for {steps:,} steps each"
        )
    with progress_bar(untrained * steps) as bar:

        def report(job: Job, progress: int | Checkpoint) -> None:
            if isinstance(progress, int):
                bar.update()
            elif progress.step == steps and progress.averaged == 1:
                log.info(f"trained {job.folder.name} in {progress.seconds:.0f} s")

        return run_jobs(plan.jobs, decoding, processes, report)

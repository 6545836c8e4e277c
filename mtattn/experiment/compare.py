"""Carry out a comparison and save what it found."""

import json
import logging

from mtattn import system
from mtattn.errors import UserError, counted, listing
from mtattn.evaluation.results import Comparison, System
from mtattn.evaluation.test_set import TestOptions
from mtattn.experiment.plan import Job, Plan, listed_folders
from mtattn.experiment.workers import Workers, run_jobs
from mtattn.files import write_atomically
from mtattn.render.figures import draw, score_chart
from mtattn.render.pages import report_page
from mtattn.render.progress import progress_bar
from mtattn.render.result import comparison_json
from mtattn.runs.folders import FIGURES, REPORT, RESULTS, earlier_run
from mtattn.runs.identity import warn_of_edits
from mtattn.runs.run import Checkpoint
from mtattn.text.languages import Languages
from mtattn.translators.base import Decoding

log = logging.getLogger(__name__)


def compare(
    plan: Plan, decoding: Decoding, metric: str | None, workers: Workers | None, language: str | None = None
) -> Comparison:
    """Train and score the plan's models, and save the results. Without `workers`, this process does it."""

    def stop(number: int, _: object) -> None:
        raise system.Stopped(number, plan.folder)

    data = plan.jobs[0].config.data
    test = TestOptions(metric=metric or data.metric)
    test.metric_for(Languages.of(data), data.metric)  # A wrong name is refused now, and not after training.
    without = [job for job in plan.jobs if job.config.model.attention == "none"]
    if decoding.coverage and len(without) == len(plan.jobs):
        raise UserError("--coverage works only on runs with attention, not on none. Leave it out.")
    if decoding.coverage and without:
        log.warning("--coverage has no effect on none, since it works only on runs with attention")
    _warn_of_dropped(plan)
    for job in plan.jobs:
        if earlier := earlier_run(job.folder):
            warn_of_edits(earlier)
        if job.is_finished:
            log.info(f"reusing {job.folder}")
    with system.handling(stop, *system.STOPS):
        systems = _run_with_bar(plan, decoding, test, workers)
    comparison = Comparison(systems, plan.varied, decoding.beam, coverage=decoding.coverage)
    write_atomically(plan.folder / RESULTS, json.dumps(comparison_json(comparison), indent=2).encode())
    for name in FIGURES:
        write_atomically(plan.folder / name, draw(score_chart(comparison), name.rpartition(".")[2]))
    write_atomically(plan.folder / REPORT, report_page(comparison, plan.folder.resolve().name, language))
    return comparison


def _warn_of_dropped(plan: Plan) -> None:
    earlier = listed_folders(plan.folder) if (plan.folder / RESULTS).is_file() else []
    if dropped := [name for name in earlier if name not in {job.folder.name for job in plan.jobs}]:
        log.warning(
            f"the table and the report in {plan.folder} will no longer have {listing(dropped, 'and')}. "
            "Those runs stay: name them too, and they are reused"
        )


def _run_with_bar(plan: Plan, decoding: Decoding, test: TestOptions, workers: Workers | None) -> list[System]:
    new = [job for job in plan.jobs if not job.is_finished]
    if new:
        steps = sum(job.config.training.max_steps for job in new)
        log.info(f"training {len(new)} of {len(plan.jobs)} models in {plan.folder}, {steps:,} steps in all")
    costs = {job.folder: _cost_of_step(job) for job in new}
    work = sum(costs[job.folder] * job.config.training.max_steps for job in new)
    with progress_bar(work, count=counted(len(new), "model")) as advance:

        def report(job: Job, progress: int | Checkpoint) -> None:
            if isinstance(progress, int):
                advance(job.folder, costs[job.folder] * progress)
            elif progress.step == job.config.training.max_steps:
                log.info(f"trained {job.folder.name} in {progress.seconds:.0f} s")

        return run_jobs(plan.jobs, decoding, test, workers, report)


def _cost_of_step(job: Job) -> int:
    """Estimate the work of a step, for the progress bar."""
    vocab_size = len(job.training.data.tokenizers.target)
    return job.config.training.batch_tokens * job.config.model.rough_size(vocab_size)

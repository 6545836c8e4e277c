"""Run a comparison's jobs side by side, one process each."""

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from mtattn.config.decoding import Decoding
from mtattn.errors import UserError
from mtattn.experiment.plan import Job
from mtattn.metrics.comparison import System
from mtattn.metrics.learning import Checkpoint
from mtattn.run import Run

log = logging.getLogger(__name__)


class _Forward(logging.Handler):
    """Send a worker's warnings to the parent, which can print them without breaking its progress bar."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__(logging.WARNING)
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self._pipe.send(record.getMessage())


def count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # only Linux can say how many of them we may use
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_jobs(
    jobs: Sequence[Job], decoding: Decoding, processes: int, report: Callable[[Job, int | Checkpoint], None]
) -> list[System]:
    """Train each job unless it is finished, and score it. If one fails, the others are stopped."""
    spawn = multiprocessing.get_context("spawn")  # the one method that every system has
    threads = max(1, count_cores() // min(processes, len(jobs)))
    waiting = list(range(len(jobs)))  # taken from the end: the quick baseline fills the last gap
    running: dict[Any, tuple[int, BaseProcess]] = {}  # by the pipe that it reports on
    results: dict[int, System] = {}
    try:
        while waiting or running:
            while waiting and len(running) < processes:
                index = waiting.pop()
                receiver, sender = spawn.Pipe(duplex=False)
                process = spawn.Process(
                    target=_work, args=(jobs[index], decoding, threads, sender), daemon=True
                )
                process.start()
                sender.close()  # so that a worker's death reads as the end of its pipe
                running[receiver] = index, process
            for pipe in wait(list(running)):
                index = running[pipe][0]
                message = _receive(pipe, jobs[index])
                if isinstance(message, System):
                    results[index] = message
                    running.pop(pipe)[1].join()
                elif isinstance(message, str):
                    log.warning(f"{jobs[index].folder.name}: {message}")
                else:
                    report(jobs[index], message)
    finally:
        for _, worker in running.values():
            worker.terminate()
            worker.join()
    return [results[index] for index in range(len(jobs))]


def _receive(pipe: Any, job: Job) -> System | Checkpoint | int | str:
    try:
        message = pipe.recv()
    except (EOFError, OSError):
        raise UserError(
            f"the process for {job.folder} died, perhaps for lack of memory. "
            "Run the command again with --jobs 1; finished runs are kept."
        ) from None
    if isinstance(message, Exception):
        raise message
    return message


def _work(job: Job, decoding: Decoding, threads: int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    logging.getLogger("mtattn").addHandler(_Forward(pipe))
    with suppress(BrokenPipeError):  # the parent is gone, so stop too
        try:
            pipe.send(_train_and_score(job, decoding, threads, pipe))
        except (UserError, OSError) as error:
            pipe.send(error)


def _train_and_score(job: Job, decoding: Decoding, threads: int, pipe: Connection) -> System:
    import torch

    from mtattn.experiment.examine import examine
    from mtattn.training.loop import train

    torch.set_num_threads(threads)
    if not job.is_finished:
        train(job.prepared, job.folder, report=pipe.send)
    run = Run.open(job.folder, job.config.model.custom_module)
    return examine(run, job.name, decoding, job.config.training.device)

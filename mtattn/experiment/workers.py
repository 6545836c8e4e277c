"""Run a comparison's jobs side by side, one process each."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from mtattn import signals
from mtattn.config.decoding import Decoding
from mtattn.errors import UserError, memory_explained
from mtattn.experiment.plan import Job
from mtattn.metrics.comparison import System
from mtattn.metrics.learning import Checkpoint
from mtattn.runs.run import Run
from mtattn.training.prepare import prepare
from mtattn.training.resuming import earlier_run

log = logging.getLogger(__name__)

_SECONDS_TO_SAVE = 60


class _Forward(logging.Handler):
    """Send a worker's messages to the parent, which can print them without breaking its progress bar."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self._pipe.send((record.levelno, record.getMessage()))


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
                ours, theirs = spawn.Pipe()
                process = spawn.Process(target=_work, args=(decoding, threads, theirs), daemon=True)
                with signals.handling(signal.SIG_IGN, signal.SIGINT):  # so Ctrl-C cannot break its start-up
                    process.start()
                    running[ours] = index, process
                theirs.close()  # so that a worker's death reads as the end of its pipe
                with suppress(OSError):
                    ours.send(jobs[index])
            for pipe in wait(list(running)):
                index = running[pipe][0]
                message = _receive(pipe, jobs[index])
                if isinstance(message, System):
                    results[index] = message
                    running.pop(pipe)[1].join()
                elif isinstance(message, tuple):
                    log.log(message[0], f"{jobs[index].folder.name}: {message[1]}")
                else:
                    report(jobs[index], message)
    finally:
        _stop([worker for _, worker in running.values()])
    return [results[index] for index in range(len(jobs))]


def _stop(workers: list[BaseProcess]) -> None:
    """A worker that is training saves first."""
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(_SECONDS_TO_SAVE)
        worker.kill()
        worker.join()


def _receive(pipe: Any, job: Job) -> System | Checkpoint | int | tuple[int, str]:
    try:
        message = pipe.recv()
    except (EOFError, OSError):
        raise UserError(
            f"the process for {job.folder} died, perhaps for lack of memory. "
            "Run the command again with --jobs 1; it goes on from what was saved."
        ) from None
    if isinstance(message, Exception):
        raise message
    return message


def _work(decoding: Decoding, threads: int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.getLogger("mtattn").addHandler(_Forward(pipe))
    logging.getLogger("mtattn").setLevel(logging.INFO)
    with suppress(ConnectionError, EOFError, KeyboardInterrupt):  # the parent is gone, or has said to stop
        job = pipe.recv()
        try:
            with memory_explained():
                pipe.send(_train_and_score(job, decoding, threads, pipe))
        except (UserError, OSError) as error:
            pipe.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _train_and_score(job: Job, decoding: Decoding, threads: int, pipe: Connection) -> System:
    import torch

    from mtattn.analysis.examine import examine
    from mtattn.training.loop import train

    torch.set_num_threads(threads)
    if not job.is_finished:
        earlier = earlier_run(job.folder)
        train(prepare(job.config, earlier) if earlier else job.prepared, job.folder, pipe.send, resume=True)
    run = Run.open(job.folder, job.config.model.custom_module)
    return examine(run, job.name, decoding, job.config.training.device)

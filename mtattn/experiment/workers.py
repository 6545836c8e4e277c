"""Train and score a comparison's models in parallel, in a pool of processes."""

import logging
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.queues import SimpleQueue
from typing import Any, TypeVar

from mtattn import system
from mtattn.errors import UserError, memory_explained
from mtattn.evaluation.evaluate import EvalOptions, evaluate
from mtattn.evaluation.results import System
from mtattn.evaluation.test_set import TestOptions, TestSet
from mtattn.experiment.plan import Job
from mtattn.runs.folders import earlier_run
from mtattn.runs.run import Checkpoint, OnProgress
from mtattn.training.plan import plan_training
from mtattn.translators.base import Decoding, LoadOptions
from mtattn.translators.opening import open_systems

log = logging.getLogger(__name__)

_SECONDS_TO_SAVE = 60
Result = TypeVar("Result")
Message = int | Checkpoint | tuple[int, str]  # a step, a checkpoint, or a level and a text to log


def count_cores() -> int:
    """Count the cores to share out. A program that calls mtattn may have given torch fewer."""
    torch = sys.modules.get("torch")
    return min(system.allowed_cores(), torch.get_num_threads()) if torch else system.allowed_cores()


def usual_processes() -> int:
    return min(count_cores(), 4)  # each holds its own copy of torch in memory


@dataclass(frozen=True)
class Workers:
    pool: ProcessPoolExecutor
    messages: "SimpleQueue[tuple[int, Message]]"


@contextmanager
def start_workers(count: int) -> Iterator[Workers | None]:
    """Start the worker processes, which import torch while the main process reads the corpus."""
    if not count:
        yield None
        return
    spawn = multiprocessing.get_context("spawn")  # the one method that every system has
    messages = spawn.SimpleQueue()
    theirs, lifeline = spawn.Pipe(duplex=False)  # Workers end when it closes, even after a crash here.
    threads = max(1, count_cores() // count)
    with ProcessPoolExecutor(count, spawn, _set_up, (messages, theirs, threads)) as pool, lifeline:
        with system.handling(signal.SIG_IGN, signal.SIGINT):  # so that Ctrl-C cannot break a start-up
            for _ in range(count):
                pool.submit(int)  # Each submission starts a process.
        yield Workers(pool, messages)


def run_jobs(
    jobs: Sequence[Job],
    decoding: Decoding,
    test: TestOptions,
    workers: Workers | None,
    report: Callable[[Job, int | Checkpoint], None],
) -> list[System]:
    """Train and score each job's model. If one job fails, the others save their state and stop."""
    if not workers:
        for job in jobs:
            _train(job, partial(report, job))
        return [_score(job, decoding, test) for job in jobs]
    said: set[str] = set()
    try:
        # Short tasks come last, to use idle workers: the quick model without attention, and then the scoring.
        trainings: dict[int, Future[Any]] = {
            index: workers.pool.submit(_work, index, _train, jobs[index], _send)
            for index in reversed(range(len(jobs)))
        }
        scorings: dict[int, Future[Any]] = {}
        is_waiting = True
        while is_waiting:
            done, pending = wait([*trainings.values(), *scorings.values()], timeout=0.1)
            is_waiting = bool(trainings or pending)
            while not workers.messages.empty():
                index, message = workers.messages.get()
                if isinstance(message, tuple):
                    _relay(jobs[index], message[0], message[1], said)
                else:
                    report(jobs[index], message)
            for future in done:
                future.result()  # This raises the error of a task that failed.
            for index in [index for index, future in trainings.items() if future in done]:
                scorings[index] = workers.pool.submit(_work, index, _score, jobs[index], decoding, test)
                del trainings[index]
        return [scorings[index].result() for index in range(len(jobs))]
    except BrokenProcessPool:
        raise UserError(
            "a training process died, perhaps for lack of memory. "
            "Run the command again with --jobs 1; it goes on from what was saved."
        ) from None


def _relay(job: Job, level: int, message: str, said: set[str]) -> None:
    """Log a worker's message, unless it is a warning that repeats one in `said` apart from its numbers."""
    message = message.removeprefix(f"{job.folder}: ")
    kind = re.sub(r"[\d.,]+", "", message.partition("For example")[0])
    if level < logging.WARNING or kind not in said:
        log.log(level, f"{job.folder.name}: {message}")
    said.add(kind)


class _Outbox(logging.Handler):
    """Sends a worker's log messages to the main process, which prints them above its progress bar."""

    queue: "SimpleQueue[tuple[int, Message]]"
    job: int

    def emit(self, record: logging.LogRecord) -> None:
        _send((record.levelno, record.getMessage()))


_outbox = _Outbox()


def _send(message: Message) -> None:
    _outbox.queue.put((_outbox.job, message))


def _set_up(messages: "SimpleQueue[tuple[int, Message]]", lifeline: Connection, threads: int) -> None:
    def end_when_cut() -> None:
        multiprocessing.connection.wait([lifeline])
        signal.raise_signal(signal.SIGTERM)  # a training saves first
        time.sleep(_SECONDS_TO_SAVE)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process handles Ctrl-C
    threading.Thread(target=end_when_cut, daemon=True).start()
    system.tune_own_process()
    _outbox.queue = messages
    logging.getLogger("mtattn").addHandler(_outbox)
    logging.getLogger("mtattn").setLevel(logging.INFO)

    import torch

    torch.set_num_threads(threads)
    torch.optim.AdamW([torch.zeros(1)])  # The first optimiser takes over a second to load.


def _work(index: int, task: Callable[..., Result], *arguments: object) -> Result:
    _outbox.job = index
    try:
        with memory_explained():
            return task(*arguments)
    except KeyboardInterrupt:  # The training has saved its state. This worker must not take another job.
        os._exit(1)


def _train(job: Job, report: OnProgress) -> None:
    from mtattn.training.loop import train

    if not job.is_finished:
        earlier = earlier_run(job.folder)
        train(plan_training(job.config, job.folder, earlier) if earlier else job.training, report)


def _score(job: Job, decoding: Decoding, test: TestOptions) -> System:
    options = LoadOptions(job.config.training.device, job.config.model.custom_module)
    (translator,) = open_systems([job.folder], options)
    own_test = TestSet.from_options([translator.profile], test)
    offered = EvalOptions(decoding, for_report=True).for_system(translator)
    return evaluate([(job.name, translator)], own_test, offered).systems[0]

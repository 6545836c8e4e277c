"""Run a comparison's jobs side by side, in a pool of processes."""

import logging
import multiprocessing
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.queues import SimpleQueue

from mtattn import signals
from mtattn.errors import UserError, memory_explained
from mtattn.evaluation.evaluate import EvalOptions, evaluate
from mtattn.evaluation.results import System
from mtattn.evaluation.test_set import TestOptions, TestSet
from mtattn.experiment.plan import Job
from mtattn.runs.learning import Checkpoint, OnProgress
from mtattn.training.prepare import prepare
from mtattn.training.processor import keep_freed_memory
from mtattn.training.resuming import earlier_run
from mtattn.translators.base import Decoding, LoadOptions, open_systems

log = logging.getLogger(__name__)

_SECONDS_TO_SAVE = 60
Message = int | Checkpoint | tuple[int, str]  # a step, a checkpoint, or a level and a text to log


def count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # only Linux can say how many of them we may use
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def usual_processes() -> int:
    return min(count_cores(), 4)  # each holds its own copy of torch in memory


def run_jobs(
    jobs: Sequence[Job],
    decoding: Decoding,
    test: TestOptions,
    processes: int,
    report: Callable[[Job, int | Checkpoint], None],
) -> list[System]:
    """Train each job unless it is finished, and score it. If one fails, the others save and stop."""
    if not processes:
        return [_train_and_score(job, decoding, test, partial(report, job)) for job in jobs]
    spawn = multiprocessing.get_context("spawn")  # the one method that every system has
    workers, messages = min(processes, len(jobs)), spawn.SimpleQueue()
    theirs, lifeline = spawn.Pipe(duplex=False)  # the workers end when it closes, as it does if we die
    said: set[str] = set()
    threads = max(1, count_cores() // workers)
    with ProcessPoolExecutor(workers, spawn, _set_up, (messages, theirs)) as pool, lifeline:
        try:
            with signals.handling(signal.SIG_IGN, signal.SIGINT):  # so that Ctrl-C cannot break a start-up
                backwards = reversed([*enumerate(jobs)])  # the quick baseline then fills the last gap
                futures = [pool.submit(_work, *each, decoding, test, threads) for each in backwards][::-1]
                pool.submit(int)  # the pool notices a worker's death only from the next submission on
            while True:
                done, pending = wait(futures, timeout=0.1)
                while not messages.empty():
                    index, message = messages.get()
                    if isinstance(message, tuple):
                        _relay(jobs[index], message[0], message[1], said)
                    else:
                        report(jobs[index], message)
                systems = [future.result() for future in futures if future in done]
                if not pending:
                    return systems
        except BrokenProcessPool:
            raise UserError(
                "a training process died, perhaps for lack of memory. "
                "Run the command again with --jobs 1; it goes on from what was saved."
            ) from None


def _relay(job: Job, level: int, message: str, said: set[str]) -> None:
    """The models tend to have the same troubles, so each warning is given for the first only."""
    message = message.removeprefix(f"{job.folder}: ")
    kind = re.sub(r"[\d.,]+", "", message.partition("For example")[0])
    if level < logging.WARNING or kind not in said:
        log.log(level, f"{job.folder.name}: {message}")
    said.add(kind)


class _Outbox(logging.Handler):
    """Sends a worker's messages to the parent, which can print them without breaking its progress bar."""

    queue: "SimpleQueue[tuple[int, Message]]"
    job: int

    def send(self, message: Message) -> None:
        self.queue.put((self.job, message))

    def emit(self, record: logging.LogRecord) -> None:
        self.send((record.levelno, record.getMessage()))


_outbox = _Outbox()


def _set_up(messages: "SimpleQueue[tuple[int, Message]]", lifeline: Connection) -> None:
    def end_when_cut() -> None:
        multiprocessing.connection.wait([lifeline])
        signal.raise_signal(signal.SIGTERM)  # a training saves first
        time.sleep(_SECONDS_TO_SAVE)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=end_when_cut, daemon=True).start()
    keep_freed_memory()
    _outbox.queue = messages
    logging.getLogger("mtattn").addHandler(_outbox)
    logging.getLogger("mtattn").setLevel(logging.INFO)


def _work(index: int, job: Job, decoding: Decoding, test: TestOptions, threads: int) -> System:
    import torch

    torch.set_num_threads(threads)
    _outbox.job = index
    try:
        with memory_explained():
            return _train_and_score(job, decoding, test, _outbox.send)
    except KeyboardInterrupt:  # it has saved, and must not go on to the next job
        os._exit(1)


def _train_and_score(job: Job, decoding: Decoding, test: TestOptions, report: OnProgress) -> System:
    from mtattn.training.loop import train

    if not job.is_finished:
        earlier = earlier_run(job.folder)
        train(prepare(job.config, earlier) if earlier else job.prepared, job.folder, report, resume=True)
    options = LoadOptions(job.config.training.device, job.config.model.custom_module)
    (translator,) = open_systems([job.folder], options)
    own_test = TestSet.from_options([translator.profile], test)
    offered = EvalOptions(decoding, for_report=True).for_system(translator)
    return evaluate([(job.name, translator)], own_test, offered).systems[0]

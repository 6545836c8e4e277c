"""Deal with the operating system: the signals that stop a program, busy cores, and freed memory."""

import atexit
import ctypes
import gc
import hashlib
import logging
import os
import platform
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from mtattn.errors import counted

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # Only POSIX has SIGHUP, and only Windows has SIGBREAK.
_KNOWN: list[signal.Signals] = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
# Under nohup, SIGHUP is ignored, and it must stay so.
STOPS = [each for each in _KNOWN if not (each.name == "SIGHUP" and signal.getsignal(each) is signal.SIG_IGN)]
Handler = Callable[[int, FrameType | None], object] | signal.Handlers

log = logging.getLogger(__name__)
_PROBE_SECONDS, _PROBES = 0.1, 3
_SECONDS_BETWEEN_CHECKS = 30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # as in glibc's malloc.h
is_own_process = False  # It is False when a user's program calls mtattn.


class Stopped(KeyboardInterrupt):
    """Raised when a signal, such as Ctrl-C, has stopped a training. The training's state is saved first."""

    def __init__(self, number: int, folder: Path) -> None:
        super().__init__()
        self.status = 128 + number  # the exit status that shells use for a signal
        self.folder = folder  # the folder from which to resume


@contextmanager
def handling(handler: Handler, *numbers: signal.Signals) -> Iterator[None]:
    """Let `handler` handle these signals inside the block. Python allows that only in the main thread."""
    is_main = threading.current_thread() is threading.main_thread()
    # None stands for a handler that was set outside Python, and which could not be put back.
    ours = [number for number in numbers if is_main and signal.getsignal(number) is not None]
    before = {number: signal.signal(number, handler) for number in ours}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def deferred() -> Iterator[list[int]]:
    """Inside the block, only list the signals that ask for a stop. A second Ctrl-C stops at once."""
    received: list[int] = []

    def note(number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with handling(note, *STOPS):
        yield received


def allowed_cores() -> int:
    """Count the CPU cores that this process may use, by a container's quota and by OMP_NUM_THREADS."""
    from loky import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpu_count(), int(limit)) if limit.isdecimal() and int(limit) else cpu_count()


def free_cores(most: int) -> int:
    """Measure how many CPU cores other programs leave free for this process, from 1 up to `most`.

    torch's threads wait for each other at every operation. So one thread that shares its core with another
    program delays all the threads, and fewer threads are then much faster.
    """
    best = 1
    for _ in range(_PROBES):  # A program that is busy only for a moment does not count.
        if best < most:
            best = max(best, int(_cores_obtained(most) + 0.25))
    return min(best, most)


def _cores_obtained(threads: int) -> float:
    """Keep this many threads busy for a moment, and return how many CPU cores they really got."""
    block, start = bytes(1 << 20), time.perf_counter()

    def work(_: int) -> float:
        before = time.thread_time()
        while time.perf_counter() < start + _PROBE_SECONDS:
            hashlib.sha256(block)  # Python lets other threads run during this.
        return time.thread_time() - before

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads))) / (time.perf_counter() - start)


class StarvationWatch:
    """Logs one warning if other programs keep using the CPU cores that a training's threads need."""

    def __init__(self, threads: int) -> None:
        self._threads, self._checked, self._times_short = threads, time.monotonic(), 0

    def check(self) -> None:
        is_done = self._threads == 1 or self._times_short == 2
        if is_done or time.monotonic() < self._checked + _SECONDS_BETWEEN_CHECKS:
            return
        free, self._checked = free_cores(self._threads), time.monotonic()
        self._times_short = self._times_short + 1 if free < self._threads else 0
        if self._times_short == 2:
            log.warning(
                f"training has {self._threads} threads, but other programs leave it only "
                f"{counted(free, 'core')}, which slows it greatly. Close them, or press Ctrl-C and resume "
                f"with --set training.threads={free}"
            )


def tune_own_process() -> None:
    """Change settings that last until the process ends. So never call this in a user's program."""
    global is_own_process
    is_own_process = True
    if allowed_cores() < (os.cpu_count() or 1):  # torch knows nothing of a container's quota.
        os.environ.setdefault("OMP_NUM_THREADS", str(allowed_cores()))
    # Python would search a large corpus for garbage again and again, and all of torch once more at the end.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Each step frees large tensors and makes them again, and the system clears every page that it gives out.
    # So Linux's memory allocator is told to keep freed memory.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that glibc allows
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)

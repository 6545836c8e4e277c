"""The ways in which a program is asked to end: Ctrl-C, a system's SIGTERM, and a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # the last two are of POSIX and of Windows
_KNOWN: list[signal.Signals] = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
STOPS = [
    each for each in _KNOWN if not (each.name == "SIGHUP" and signal.getsignal(each) is signal.SIG_IGN)
]  # nohup
Handler = Callable[[int, FrameType | None], object] | signal.Handlers


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int, folder: Path) -> None:
        super().__init__()
        self.status = 128 + number  # as shells report a signal
        self.folder = folder  # to go on from


@contextmanager
def handling(handler: Handler, *numbers: signal.Signals) -> Iterator[None]:
    """Python lets only the main thread handle signals. In another, this does nothing."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


@contextmanager
def deferred() -> Iterator[list[int]]:
    """The stops that have been asked for, to be obeyed when it suits. A second Ctrl-C acts at once."""
    received: list[int] = []

    def note(number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with handling(note, *STOPS):
        yield received

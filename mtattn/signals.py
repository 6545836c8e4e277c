"""Ctrl-C, and the SIGTERM with which a system or a job queue asks a program to end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM)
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

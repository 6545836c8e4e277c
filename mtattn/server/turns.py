"""Requests take turns at the models, in the order in which they came."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class AbandonedError(Exception):
    """The client has left, or the server is stopping."""


class Turns:
    """A plain lock is not fair: a long request that let go of one would get it straight back."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()
        self._is_closed = False

    @contextmanager
    def take(self, has_left: Callable[[], bool]) -> Iterator[None]:
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
            self._changed.wait_for(lambda: self._queue[0] is ticket or self._is_closed)
        try:
            if self._is_closed or has_left():
                raise AbandonedError
            yield
        finally:
            with self._changed:
                self._queue.remove(ticket)
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

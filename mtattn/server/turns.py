"""Let the server's requests take turns, and drop the work that nobody waits for any more."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from mtattn.errors import UserError
from mtattn.translators.outside import check_wanted

Result = TypeVar("Result")
HasLeft = Callable[[], bool]  # tells whether the client of a request has disconnected

_PATIENCE = 60  # the seconds for which a program may keep its turn, if other requests are waiting


class AbandonedError(Exception):
    """Raised when a request is dropped, because its client has disconnected or the server is stopping."""


class Turns:
    """A thread that does one piece of work at a time, since a user's layer or program may not bear more."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "turns")
        self._waiting: set[object] = set()
        self._is_closed = False

    def take(self, work: Callable[[], Result], has_left: HasLeft) -> Result:
        """Wait for a turn, and do the work. A program is ended in the middle, if it is no longer wanted."""

        def in_turn() -> Result:
            began = time.monotonic()

            def check() -> None:
                if self._is_closed or has_left():
                    raise AbandonedError
                if self._waiting and time.monotonic() > began + _PATIENCE:
                    raise UserError(f"was ended after {_PATIENCE} seconds, since other requests are waiting.")

            self._waiting.discard(work)
            check()
            check_wanted.set(check)
            return work()

        self._waiting.add(work)
        future = self._thread.submit(in_turn)
        while not wait([future], timeout=0.5).done:
            if has_left() and future.cancel():
                self._waiting.discard(work)
                raise AbandonedError
        return future.result()

    def close(self) -> None:
        self._is_closed = True

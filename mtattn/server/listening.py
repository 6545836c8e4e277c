"""The server that runs the routes."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable

from flask import Flask
from waitress.server import create_server

from mtattn import signals
from mtattn.errors import UserError
from mtattn.server.turns import Turns

CONNECTIONS = 500  # a browser keeps up to six open. Python on Windows can watch no more than 512
THREADS = 150  # most only wait for their turn, so that a page can be loaded meanwhile
IDLE_SECONDS = 20
_MOST_BYTES_READ = 1 << 30  # the routes refuse far less, but a client hears that only once it has sent all


def serve(app: Flask, turns: Turns, host: str, port: int, on_ready: Callable[[int], None]) -> None:
    """Until Ctrl-C. `on_ready` is told the port."""

    def stop(*_: object) -> None:
        turns.close()
        raise KeyboardInterrupt

    logging.getLogger("waitress").setLevel(logging.ERROR)  # requests are meant to wait their turn
    _allow_open_files(2 * CONNECTIONS)
    listener = _listener(host, port)
    server = create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        connection_limit=CONNECTIONS,
        channel_timeout=IDLE_SECONDS,
        cleanup_interval=5,
        channel_request_lookahead=1,  # so that it notices a client who leaves
        max_request_body_size=_MOST_BYTES_READ,
    )
    with signals.handling(stop, signal.SIGINT, signal.SIGTERM):
        on_ready(listener.getsockname()[1])
        server.run()
    if turns.is_busy:  # torch would abort if Python shut down in the middle of its work
        os._exit(0)


def _listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None


def _allow_open_files(count: int) -> None:
    """macOS allows 256 unless it is asked for more."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count if most < 0 else min(count, most), most))

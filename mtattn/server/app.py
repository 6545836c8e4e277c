"""The web server: its routes, the checks on each request, and how it starts and stops."""

import codecs
import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from flask import Flask, abort, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from mtattn import system
from mtattn.errors import UserError
from mtattn.render.pages import render
from mtattn.server.models import Models, View
from mtattn.server.turns import AbandonedError, HasLeft
from mtattn.text.bilingual import message
from mtattn.text.tokenizers import TooLongError
from mtattn.translators.base import MAX_SHOWN_TOKENS, Decoding, TooLongToShowError

MAX_BYTES, MAX_SENTENCES = 1_000_000, 1000  # the limits of one request
LOOPBACK = ("localhost", "127.0.0.1", "::1")

Body = TypeVar("Body", bound=BaseModel)
CONNECTIONS = 500  # a browser keeps up to six open. Python on Windows can watch no more than 512
THREADS = 150  # most only wait for their turn, so that a page can be loaded meanwhile
IDLE_SECONDS = 20
_MOST_BYTES_READ = 1 << 30  # far above MAX_BYTES, since a client sees an error only after it has sent all


class _Translate(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    sentences: Annotated[list[str], Field(max_length=MAX_SENTENCES)]
    system: str | None = None
    beam: int = 1
    coverage: bool = False
    split_sentences: bool | None = None


class _Look(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sentence: str
    views: dict[str, View] = {}


def make_app(
    models: Models, title: str, host: str, language: str | None = None, allowed_hosts: Sequence[str] = ()
) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    page = render("served.html", title=title, language=language, **models.introduction())

    @app.before_request
    def check_host() -> None:
        if not _is_ours(request.headers.get("Host", ""), host, allowed_hosts):
            abort(
                403,
                "this server does not answer to that Host. Use the address that it printed, or start it "
                "with --allow-host NAME.",
            )

    @app.get("/")
    def live_page() -> str:
        return page

    @app.get("/identity")
    def identity() -> dict[str, str]:
        return {"identity": title}

    @app.post("/translate")
    def translate() -> dict[str, Any]:
        body = _read(_Translate)
        decoding = Decoding(body.beam, coverage=body.coverage)
        return models.translate(body.sentences, body.system, decoding, _has_left(), body.split_sentences)

    @app.post("/look")
    def look() -> dict[str, str]:
        body = _read(_Look)
        return {"html": render("cards.html", **models.look(body.sentence, body.views, _has_left()))}

    @app.post("/step")
    def step() -> dict[str, list[str]]:
        body = _read(_Look)
        steps = enumerate(models.steps(body.sentence, body.views, _has_left()), 1)
        return {"steps": [render("step.html", id=f"card{n}", walkthrough=step) for n, step in steps]}

    @app.post("/longer")
    def longer() -> dict[str, Any]:
        return models.longer(_read(_Look).sentence, _has_left())

    too_large = UserError(f"the request is over {MAX_BYTES:,} bytes.")
    app.register_error_handler(UserError, lambda error: _refusal(error, 400))
    app.register_error_handler(413, lambda _: _refusal(too_large, 413))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(AbandonedError, lambda _: ({"error": "the server is stopping."}, 503))
    return app


def _has_left() -> HasLeft:
    return request.environ.get("waitress.client_disconnected", lambda: False)


def _refusal(error: UserError, status: int) -> tuple[dict[str, str], int]:
    """Return the body and the status of an error. For the page, the body also has the message in Chinese."""
    if request.path == "/translate":
        return {"error": str(error)}, status
    is_too_long = status == 413 or isinstance(error, TooLongError | TooLongToShowError)
    if is_too_long:
        text = message(
            "The sentence is too long. At most {} tokens can be shown. Shorten it.", MAX_SHOWN_TOKENS
        )
    else:
        text = message("This request cannot be answered: {}", error)
    return {"error": str(error), "chinese": text.zh}, status


def _read(kind: type[Body]) -> Body:
    if not request.is_json:  # A page on another site cannot send JSON here without permission.
        abort(415, "send JSON, with the header Content-Type: application/json.")
    try:
        return kind.model_validate_json(request.get_data().removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            f"{'.'.join(map(str, first['loc']))[:100] or 'the request'}: {first['msg']}."
        ) from None


def _is_ours(header: str, host: str, allowed_hosts: Sequence[str]) -> bool:
    """Tell whether a Host header names this server. Otherwise another site could read its answers."""
    with suppress(ValueError):
        name = urlsplit(f"//{header}").hostname or ""
        is_local = host in LOOPBACK
        if name in ("localhost", host.lower(), *allowed_hosts) or (
            not is_local and name == socket.gethostname().lower()
        ):
            return True
        return ipaddress.ip_address(name).is_loopback or not is_local
    return False


def host_name(given: str) -> str:
    """Return the host name in an address: "lab.local:80" and "http://lab.local/" both give "lab.local"."""
    with suppress(ValueError):
        if (name := urlsplit(given if "//" in given else f"//{given}").hostname) and "*" not in name:
            return name
    raise UserError(f'--allow-host is "{given}". Give one name in full, such as lab.local.')


def serve(app: Flask, models: Models, host: str, port: int, on_ready: Callable[[int], None]) -> None:
    """Serve until Ctrl-C, and then end the process. `on_ready` is called with the port."""

    def end(*_: object) -> None:
        os._exit(0)  # torch would abort if Python shut down in the middle of a model's work.

    def stop(*_: object) -> None:
        for number in system.STOPS:
            signal.signal(number, end)  # A second Ctrl-C does not wait for the open requests.
        models.close()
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
        channel_request_lookahead=1,  # so that the server notices when a client disconnects
        max_request_body_size=_MOST_BYTES_READ,
    )
    with system.handling(stop, *system.STOPS):
        with suppress(KeyboardInterrupt):
            on_ready(listener.getsockname()[1])
            server.run()
        end()


def _listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None


def _allow_open_files(count: int) -> None:
    """Raise this process's limit on open files to `count`. macOS allows only 256 by default."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count if most < 0 else min(count, most), most))

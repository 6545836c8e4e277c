"""The routes, the checks on each request, and the server that runs them."""

import ipaddress
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from flask import Flask, abort, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from mtattn.errors import UserError
from mtattn.render.pages import render
from mtattn.server.models import Models, View

MAX_BYTES, MAX_SENTENCES = 1_000_000, 1000  # in a request
LOOPBACK = ("localhost", "127.0.0.1", "::1")

Body = TypeVar("Body", bound=BaseModel)


class _Translate(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    sentences: Annotated[list[str], Field(max_length=MAX_SENTENCES)]
    system: str | None = None
    beam: int = 1


class _Look(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sentence: str
    views: dict[str, View] = {}


def make_app(models: Models, title: str, host: str, language: str | None = None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    page = render("live.html", title=title, language=language, identity=title, **models.introduction())

    @app.before_request
    def check_host() -> None:
        if not _is_ours(request.headers.get("Host", ""), host):
            abort(403, "this server does not answer to that Host. Use the address that it printed.")

    @app.get("/")
    def live_page() -> str:
        return page

    @app.get("/identity")
    def identity() -> dict[str, str]:
        return {"identity": title}

    @app.post("/translate")
    def translate() -> dict[str, Any]:
        body = _read(_Translate)
        return models.translate(body.sentences, body.system, body.beam)

    @app.post("/look")
    def look() -> dict[str, str]:
        body = _read(_Look)
        seen = models.look(body.sentence, body.views)
        return {"html": render("cards.html", **seen) if seen else ""}

    app.register_error_handler(UserError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(413, lambda _: ({"error": f"the request is over {MAX_BYTES:,} bytes."}, 413))
    return app


def serve(app: Flask, host: str, port: int, on_ready: Callable[[int], None]) -> None:
    """Until Ctrl-C. `on_ready` is told the port."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests are meant to wait their turn
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UserError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    server = create_server(app, sockets=[listener], max_request_body_size=8 * MAX_BYTES)
    on_ready(listener.getsockname()[1])
    server.run()


def _read(kind: type[Body]) -> Body:
    if not request.is_json:  # which another site's page cannot send without our leave
        abort(415, "send JSON, with the header Content-Type: application/json.")
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            f"{'.'.join(map(str, first['loc']))[:100] or 'the request'}: {first['msg']}."
        ) from None


def _is_ours(header: str, host: str) -> bool:
    """Another site could point a name of its own at this machine, and so read our answers."""
    with suppress(ValueError):
        name = urlsplit(f"//{header}").hostname or ""
        is_local = host in LOOPBACK
        if name in ("localhost", host.lower()) or (not is_local and name == socket.gethostname().lower()):
            return True
        return ipaddress.ip_address(name).is_loopback or not is_local
    return False

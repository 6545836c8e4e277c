import webbrowser
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say

if TYPE_CHECKING:
    from mtattn.translators.base import Translator


def serve(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[SYSTEM]", help='A run, a comparison, hf:NAME or "cmd:PROGRAM". Default: the newest.'
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A further name to answer to, as behind a proxy. Repeatable."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the page.")] = False,
    language: common.PageLanguage = None,
    prefix: common.Prefix = None,
    languages: common.LanguagePair = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
) -> None:
    """Serve a page that translates as you type, and POST /translate for programs."""
    from mtattn.translators.base import LoadOptions

    language, options = common.read_language(language), LoadOptions(device, allow_import, prefix, languages)
    chosen = common.choose_systems([] if name is None else [name], [], None, options, or_comparison=True)

    from mtattn.server import app, listening
    from mtattn.server.models import Models

    def announce(listening_on: int) -> None:
        name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listening_on}/"
        if host not in app.LOOPBACK:
            say("warning: there is no password, so anyone who can reach this machine can use the page")
        print(address, flush=True)
        say("Ctrl-C stops the server.")
        if not no_browser:  # a browser in the terminal would not return
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    models, allowed = Models(served(chosen)), [app.host_name(name) for name in allow_host or []]
    listening.serve(
        app.make_app(models, chosen.title, host, language, allowed), models.turns, host, port, announce
    )


def served(chosen: common.Chosen) -> dict[str, "Translator"]:
    """Name the systems as requests do. Of several seeds, only the first is served."""
    translators: dict[str, Translator] = {}
    for system, translator in chosen.systems:
        translators.setdefault(system if chosen.is_comparison else translator.profile.kind, translator)
    return translators

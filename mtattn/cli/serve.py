import webbrowser
from threading import Thread
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say


def serve(
    folder: common.RunOrComparison = None,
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
    from mtattn.experiment.saved import Saved

    folder, language = common.run_or_comparison(folder), common.read_language(language)
    options = common.load_options(device, allow_import, prefix, languages)
    translators = dict(Saved.open(folder).translators(options, every_seed=False))
    title = folder.resolve().name if folder.is_dir() else folder.as_posix()

    from mtattn.server import app, listening
    from mtattn.server.models import Models

    def announce(chosen: int) -> None:
        name = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{chosen}/"
        if host not in app.LOOPBACK:
            say("warning: there is no password, so anyone who can reach this machine can use the page")
        print(address, flush=True)
        say("Ctrl-C stops the server.")
        if not no_browser:  # a browser in the terminal would not return
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    models, allowed = Models(translators), [app.host_name(name) for name in allow_host or []]
    listening.serve(app.make_app(models, title, host, language, allowed), models.turns, host, port, announce)

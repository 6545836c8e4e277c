"""The commands. Each one reads its arguments, calls the rest of mtattn, and prints the result.

A command imports what it needs only when it runs, so `--help` is quick.
"""

import errno
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from mtattn import __version__
from mtattn.cli import data, evaluate, inspect, train, translate
from mtattn.cli.common import Command, say, set_up_streams, with_home_paths
from mtattn.errors import UserError, memory_explained

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "eval": evaluate.evaluate,
    "translate": translate.translate,
    "score": inspect.score,
    "compare": train.compare,
    "attend": inspect.attend,
    "align": inspect.align,
    "explain": inspect.explain,
    "report": evaluate.report,
    "serve": translate.serve,
    "share": evaluate.share,
}
for _name, _command in _COMMANDS.items():
    app.command(_name, cls=Command)(with_home_paths(_command))
app.add_typer(data.app, name="data")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mtattn {__version__}")
        raise typer.Exit


@app.callback()
def _mtattn(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Train translation models, and see why attention exists.

    Start with: mtattn compare --config toy
    """


def main(arguments: list[str] | None = None) -> None:
    set_up_streams()
    try:
        with memory_explained():
            # A sentence with ? or * must not be taken for a pattern of file names.
            app(arguments, prog_name="mtattn", windows_expand_args=False)
    except UserError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        if error.errno == errno.EINVAL and not error.filename:  # how Windows reports a closed pipe
            os._exit(1)
        say(f"error: {error.filename or 'cannot read or write'}: {error.strerror or error}.")
        sys.exit(1)

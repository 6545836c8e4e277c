"""The arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli.terminal import say
from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.run import Run
    from mtattn.text.lines import Encoding

ConfigOption = Annotated[
    str, typer.Option("--config", metavar="CONFIG", help="A YAML file, or the name of a built-in one: toy.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, such as model.attention=dot. Repeatable."
    ),
]
RunArgument = Annotated[
    Path | None, typer.Argument(metavar="[RUN]", help="A run folder. Default: the newest under ./runs.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DeviceOption = Annotated[str, typer.Option("--device", metavar="DEVICE", help="auto, cpu, cuda or cuda:N.")]


def open_run(folder: Path | None) -> "Run":
    from mtattn.run import Run, newest_run

    if folder is None:
        folder = newest_run()
        say(f"using the newest run, {folder}")
    return Run.open(folder)


def read_encoding(name: str) -> "Encoding":
    from mtattn.config.schema import encoding_name
    from mtattn.text.lines import Encoding

    try:
        return Encoding(encoding_name(name))
    except ValueError as error:
        raise UserError(f'--encoding is "{name}". {error}') from None

"""What all commands do with their flags."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from mtattn.errors import UserError
from mtattn.shell import at_home

ARGUMENTS = "mtattn.arguments"  # the key under which a command finds itself as it was typed


class Command(TyperCommand):
    """It drops no flag. By itself, typer keeps the last value of one that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args([*args])
        for flag in given:
            if given.count(flag) > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                raise UserError(f"{flag.opts[0]} is given twice, but takes one value. Keep one.")
        ctx.meta[ARGUMENTS] = [ctx.info_name, *args]
        return super().parse_args(ctx, args)


def with_home_paths(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with a ~ at the start of any path standing for the user's folder."""

    def expanded(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(expanded, value)]
        return at_home(value) if isinstance(value, Path) else value

    @wraps(command)
    def run(**flags: Any) -> None:
        command(**{name: expanded(value) for name, value in flags.items()})

    return run

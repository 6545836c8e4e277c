"""A command that drops no flag. By itself, typer keeps the last value of one that is given twice."""

from typing import Any

from typer.core import TyperCommand

from mtattn.errors import UserError


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args([*args])
        for flag in given:
            if given.count(flag) > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                raise UserError(f"{flag.opts[0]} is given twice, but takes one value. Keep one.")
        return super().parse_args(ctx, args)

"""A command that drops no flag. By itself, typer keeps the last value of one that is given twice."""

from typing import Any, cast

from typer.core import TyperCommand

from mtattn.errors import UserError
from mtattn.shell import at_home


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args([*args])
        for flag in given:
            if given.count(flag) > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                raise UserError(f"{flag.opts[0]} is given twice, but takes one value. Keep one.")
        rest = super().parse_args(ctx, args)
        for flag in cast(list[Any], self.params):
            if flag.type.name == "path" and (value := ctx.params.get(flag.name)):
                ctx.params[flag.name] = [*map(at_home, value)] if flag.multiple else at_home(value)
        return rest

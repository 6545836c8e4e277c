"""Results go to stdout; progress, notes and warnings go to stderr."""

import io
import logging
import re
import sys
from typing import TYPE_CHECKING

from tqdm import tqdm

if TYPE_CHECKING:
    from rich.console import RenderableType

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def set_up_streams() -> None:
    set_output_encoding("utf-8")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("mtattn")
    logger.handlers = [_Handler()]
    logger.setLevel(logging.INFO)


def set_output_encoding(name: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=name, errors="backslashreplace")


def say(message: str) -> None:
    """Write a line to stderr, above any progress bar. Control characters in it are shown, not obeyed."""
    tqdm.write(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), file=sys.stderr)


def show(result: "RenderableType") -> None:
    from rich.console import Console

    # A table that was squeezed into a narrow window would lose digits.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(result)

"""Results go to stdout; progress, notes and warnings go to stderr."""

import io
import logging
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from tqdm import tqdm

from mtattn import shell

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


def say_each_message_once() -> None:
    """For a command that reads the same files, or meets the same trouble, for model after model."""
    said = set()

    def is_new(record: logging.LogRecord) -> bool:
        was_said = record.getMessage() in said
        said.add(record.getMessage())
        return not was_said

    for handler in logging.getLogger("mtattn").handlers:
        handler.addFilter(is_new)


def encoding_for(stream: TextIO, asked: str) -> str:
    """Python talks to a Windows console in UTF-8, whatever the code page."""
    return "utf-8" if shell.ON_WINDOWS and stream.isatty() else asked


def set_output_encoding(name: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding_for(sys.stdout, name), errors="backslashreplace")


def say(message: str) -> None:
    """Write a line to stderr, above any progress bar. Control characters in it are shown, not obeyed."""
    with suppress(OSError):  # the terminal may have been closed, and there is still work to save
        tqdm.write(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], message), file=sys.stderr)


def show(result: "RenderableType") -> None:
    from rich.console import Console

    # A table that was squeezed into a narrow window would lose digits.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(result)

import io
import os
import sys
from typing import Annotated, cast

import typer

from mtattn.cli.options import DeviceOption, RunArgument, open_run, read_encoding
from mtattn.cli.terminal import say, set_output_encoding
from mtattn.errors import UserError


def translate(
    folder: RunArgument = None,
    batch_size: Annotated[int, typer.Option(min=1, metavar="N", help="Sentences translated at once.")] = 128,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The encoding of stdin and stdout.")
    ] = "utf-8",
    device: DeviceOption = "auto",
) -> None:
    """Translate stdin to stdout, line for line."""
    stream_encoding = read_encoding(encoding)
    run = open_run(folder)

    from mtattn.text.lines import stream_lines
    from mtattn.text.tokenizers import TooLongError
    from mtattn.translator import load_translator

    translator = load_translator(run, device)
    set_output_encoding(stream_encoding.name)
    if sys.stdin.isatty():
        say(f"Type a sentence and press Enter. {'Ctrl-Z, then Enter' if os.name == 'nt' else 'Ctrl-D'} ends.")

    def answer(lines: list[str]) -> None:
        sys.stdout.writelines(f"{text}\n" for text in translator.translate(lines, batch_size=batch_size))
        sys.stdout.flush()

    done = 0
    for lines in stream_lines(cast(io.BufferedIOBase, sys.stdin.buffer), "stdin", stream_encoding):
        try:
            answer(lines)
        except TooLongError as error:
            answer(lines[: error.index])
            raise UserError(error.at(f"stdin, line {done + error.index + 1}")) from None
        done += len(lines)

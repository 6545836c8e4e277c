"""Translators that the user brings: a program, a Python function, or a file of finished translations."""

import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from mtattn import files, system
from mtattn.corpus.reading import read_translations
from mtattn.errors import UserError, counted, shortened
from mtattn.files import expand_home
from mtattn.text.lines import Encoding, clean
from mtattn.text.pairs import HeldOut
from mtattn.translators.base import Decoding, Function, Hypothesis, LoadOptions, Place, Profile, Translator

log = logging.getLogger(__name__)

_SHELL_WORDS = {"|", "<", ">", ">>", "2>", "&&", "||", ";"}
_MOST_GROWTH, _SLACK = 100, 10_000_000  # output limit in bytes: _MOST_GROWTH × input size + _SLACK
_SECONDS_BETWEEN_NOTES, _SECONDS_TO_END = 60, 2
_QUOTED_LINES, _QUOTED_CHARACTERS = 2, 300  # how much of the end of a program's stderr a message quotes
# This is called again and again while a program runs. The server lets it raise once nobody waits any more.
check_wanted: ContextVar[Callable[[], None]] = ContextVar("check_wanted", default=lambda: None)


class Program(Translator):
    """A program that writes one line for each line of UTF-8 that it reads.

    Its streams are temporary files. With pipes, it and mtattn could wait for each other for ever.
    """

    def __init__(self, name: str, options: LoadOptions) -> None:
        super().__init__(Profile(name, options.stated_languages))
        self._name = self.profile.name
        first, *arguments = split_command(name.partition(":")[2])
        if not (program := shutil.which(first)):
            raise UserError(
                f'{self._name}: there is no program "{first}" that can be run. For a script, name its '
                "interpreter first, as in \"cmd:python my.py\". Put a path with spaces between ' and '."
            )
        for word in _SHELL_WORDS.intersection(name.split(), arguments):
            log.warning(f'{self._name}: no shell is used, so the program gets "{word}" as an argument')
        self._command = [program, *arguments]

    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            stdin, stdout, stderr = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
            stdin.write_bytes("".join(f"{sentence}\n" for sentence in sentences).encode())
            try:
                self._run(stdin, stdout, stderr, len(sentences))
                return [[Hypothesis(line)] for line in _read_lines(stdout, len(sentences))]
            except UserError as error:
                raise UserError(f"{self._name} {error} {_quote_end(stderr)}{_keep(stdout)}") from None
            except KeyboardInterrupt:
                log.warning(f"{self._name} was stopped early. {_quote_end(stderr)}{_keep(stdout)}")
                raise

    def _run(self, stdin: Path, stdout: Path, stderr: Path, lines: int) -> None:
        # On Windows, a program in Python would otherwise use the system's code page.
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
        with stdin.open("rb") as source, stdout.open("wb") as output, stderr.open("wb") as errors:
            try:
                process = subprocess.Popen(
                    self._command,
                    stdin=source,
                    stdout=output,
                    stderr=errors,
                    env=environment,
                    start_new_session=True,  # so that one signal reaches it and all its children
                )
            except OSError as error:
                raise UserError(
                    f"could not be started: {error.strerror}. For a script, name its interpreter first."
                ) from None
        try:
            with system.handling(signal.default_int_handler, *system.STOPS):
                status = self._wait(process, stdout, _MOST_GROWTH * stdin.stat().st_size + _SLACK, lines)
        finally:
            _end_with_children(process)
        if status:
            raise UserError(f"failed with exit status {status}. Try it by itself on a few lines.")

    def _wait(self, process: "subprocess.Popen[bytes]", stdout: Path, most_bytes: int, lines: int) -> int:
        """Return the exit status. The waits are short, since on Windows Ctrl-C cannot end a long one."""
        noted = time.monotonic()
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
            if stdout.stat().st_size > most_bytes:
                raise UserError(f"wrote over {most_bytes:,} bytes, far more than a translation. Check it.")
            if process.returncode is not None:
                return process.returncode
            check_wanted.get()()
            if time.monotonic() > noted + _SECONDS_BETWEEN_NOTES:
                noted, written = time.monotonic(), stdout.read_bytes().count(b"\n")
                log.info(f"waiting for {self._name}, which has written {written:,} of {lines:,} lines")


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    """Ask a program and its children to end, and then kill those that are left. Windows cannot ask."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/f", "/t", "/pid", str(process.pid)], capture_output=True)
            process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # That means that they have all ended.
            os.killpg(process.pid, signal.SIGTERM)
            try:
                for _ in range(20 * _SECONDS_TO_END):
                    time.sleep(0.05)
                    process.poll()  # Until this, a program that has ended still counts as running.
                    os.killpg(process.pid, 0)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def split_command(command: str) -> list[str]:
    """Split a command into the program and its arguments, with the same quoting on every system."""
    if os.path.isfile(files.expand_home(command)):  # noqa: PTH113 - Path.is_file raises for too long a name
        return [str(files.expand_home(command).absolute())]
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if files.ON_WINDOWS else "\\"  # There, a backslash belongs to a path.
    try:
        words = list(lexer)
    except ValueError:
        raise UserError(f"cmd:{command} has a quotation mark that is not closed. Close it.") from None
    if not words:
        raise UserError('cmd: needs a program after it, as in "cmd:python my.py".')
    return [str(files.expand_home(word)) if word.startswith(("~/", "~\\")) else word for word in words]


def _read_lines(stdout: Path, wanted: int) -> list[str]:
    try:
        text = stdout.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(f"wrote bytes that are not UTF-8, in line {line:,}. Make it write UTF-8.") from None
    lines = [*map(clean, text.removesuffix("\n").split("\n"))] if text else []
    if len(lines) < wanted or any(lines[wanted:]):
        raise UserError(
            f"wrote {counted(len(lines), 'line')} for {counted(wanted, 'line')} of input. It must write one "
            "for each, and send all other text to stderr."
        )
    return lines[:wanted]


def _keep(stdout: Path) -> str:
    """Keep an output that cannot be used, since it may have taken hours. A server's requests keep none."""
    if check_wanted.get(None) or not stdout.stat().st_size:
        return ""
    kept = shutil.move(stdout, Path(mkdtemp(prefix="mtattn-"), "output.txt"))
    return f" Its output is kept in {kept}"


def _quote_end(stderr: Path) -> str:
    with stderr.open("rb") as file:
        file.seek(max(stderr.stat().st_size - 100 * _QUOTED_CHARACTERS, 0))
        lines = [*filter(None, map(clean, file.read().decode(errors="replace").splitlines()))]
    end = " ".join(lines[-_QUOTED_LINES:])[-_QUOTED_CHARACTERS:]
    return f'Its stderr ends with: "{end}"' if end else "It wrote nothing to stderr."


class PythonFunction(Translator):
    """A translator that calls a Python function, which turns a list of sentences into their translations."""

    def __init__(self, function: Function, options: LoadOptions) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        super().__init__(Profile(name, options.stated_languages))
        self._function = function

    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        answer = self._function(list(sentences))
        is_list = isinstance(answer, Iterable) and not isinstance(answer, str)
        outputs = list(answer) if is_list else []
        if not (is_list and all(isinstance(output, str) for output in outputs)):
            raise UserError(
                f"{self.profile.name} returned {shortened(repr(outputs or answer))}. It must take a list of "
                "sentences, and return a list of strings."
            )
        if len(outputs) != len(sentences):
            raise UserError(
                f"{self.profile.name} returned {counted(len(outputs), 'translation')} for "
                f"{counted(len(sentences), 'sentence')}. It must return one for each, in the same order."
            )
        return [[Hypothesis(clean(output))] for output in outputs]


class Outputs(Translator):
    """A file of finished translations of the test, in the place of a translator."""

    def __init__(self, name: str, options: LoadOptions) -> None:
        super().__init__(Profile(name, options.stated_languages))
        self._path = expand_home(name)

    def read(self, test: HeldOut, encoding: Encoding) -> list[Hypothesis]:
        return [*map(Hypothesis, read_translations(self._path, encoding, test))]

    def refusal(self, wanted: str) -> UserError:
        return UserError(
            f"{wanted} needs a system that can translate, and {self.profile.name} is a file of finished "
            'translations. Name a run, hf:NAME or "cmd:PROGRAM".'
        )

    def rank_sentences(
        self, sentences: list[str], places: list[Place], decoding: Decoding
    ) -> list[list[Hypothesis]]:
        raise self.refusal("new text")

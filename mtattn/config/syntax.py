"""Read YAML into nodes that know their lines, within limits, and explain what is wrong with it.

Values stay text. YAML's own guesses would make a string of `1e-3` and a boolean of `no` (Norwegian).
"""

from pathlib import Path

import webencodings
import yaml

from mtattn.errors import UserError

MAX_BYTES, MAX_DEPTH, MAX_ALIASES = 100_000, 20, 100
WINDOWS_PATH = "Write a Windows path without double quotes, or with / for \\."
_SLIPS = {
    "\t": "Indent with spaces, not tabs.",
    "：": 'Replace the full-width colon "：" with ": ".',
    "\u3000": "Replace the full-width space with plain spaces.",
    "\xa0": "Replace the no-break space with a plain space.",
    "\\": WINDOWS_PATH,
}


def read_yaml(path: Path) -> yaml.Node | None:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES:,} bytes, too large for settings. Is it the corpus?")
        text, _ = webencodings.decode(raw, "utf-8", errors="strict")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    return parse_yaml(text, path)


def parse_yaml(text: str, origin: Path | str) -> yaml.Node | None:
    """`origin` is the file, or the flag, that the text came from."""
    lines = [line.rstrip() for line in text.splitlines()]
    text, depth, aliases = "\n".join(lines), 0, 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_DEPTH or aliases > MAX_ALIASES:
                line = event.start_mark.line if event.start_mark else 0
                raise UserError(
                    f"{place(origin, line)}: this goes over the limit of {MAX_DEPTH} levels "
                    f"of nesting or {MAX_ALIASES} aliases. Write the values out plainly."
                )
        return yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        nearby = "".join(lines[max(line - 1, 0) : line + 1])
        remedy = slip(nearby) or 'Check the indentation, and that each key is followed by ": ".'
        raise UserError(
            f"{place(origin, line)}: this is not valid YAML ({error.problem}). {remedy}"
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):  # PyYAML raises the last two for a bad \U escape
        raise UserError(f"{origin} is not YAML. Save it as plain text. {WINDOWS_PATH}") from None


def place(origin: Path | str, line: int) -> str:
    """For a message. PyYAML counts lines from 0."""
    return f"{origin}, line {line + 1}" if isinstance(origin, Path) else origin


def slip(text: str) -> str | None:
    """The remedy for a typing slip that is hard to see."""
    return next((remedy for character, remedy in _SLIPS.items() if character in text), None)

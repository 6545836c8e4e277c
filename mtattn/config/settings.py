"""Read YAML and `--set` into dotted keys, remembering where each was written.

Values stay text until the schema converts them. YAML's own guesses would make a string of `1e-3`
and a boolean of `no`, the tag for Norwegian.
"""

import difflib
from dataclasses import dataclass
from pathlib import Path

import webencodings
import yaml

from mtattn.config.schema import FILE_KEYS, KEYS, LIST_KEYS, PATH_KEYS
from mtattn.errors import UserError, listing

MAX_BYTES = 100_000
_SECTIONS = {key.rpartition(".")[0] for key in KEYS} - {""}
_UNSET = {"", "~", "null"}
_WINDOWS_PATH = "Write a Windows path without double quotes, or with / for \\."
_SLIPS = {
    "\t": "Indent with spaces, not tabs.",
    "：": 'Replace the full-width colon "：" with ": ".',
    "\u3000": "Replace the full-width space with plain spaces.",
    "\xa0": "Replace the no-break space with a plain space.",
    "\\": _WINDOWS_PATH,
}


@dataclass(frozen=True)
class Setting:
    value: str | None  # None asks for the default
    place: str  # for messages: "my.yaml, line 3" or "--set"


def read_file(path: Path, folder: Path) -> dict[str, Setting]:
    """The paths in the file are relative to `folder`."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES:,} bytes, too large for a config. Is it the corpus?")
        text, _ = webencodings.decode(raw, "utf-8", errors="strict")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8. Save the config as UTF-8.") from None
    reader = _Reader(text, str(path), folder, numbered=True)
    root = reader.parse()
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f'{path} holds no settings. A config has lines such as "data:" and "  toy: en-de".')
    reader.add_section("", root)
    return reader.settings


def read_override(assignment: str, flag: str = "--set") -> dict[str, Setting]:
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise UserError(f'{flag} takes KEY=VALUE, such as model.attention=dot, not "{assignment}".')
    reader = _Reader(value, flag, folder=Path(), numbered=False)
    node = reader.parse() if value.startswith("{") else None
    reader.add(key, node or yaml.ScalarNode("", value), flag)
    return reader.settings


class _Reader:
    def __init__(self, text: str, name: str, folder: Path, numbered: bool) -> None:
        self.lines, self.name, self.folder, self.numbered = text.splitlines(), name, folder, numbered
        self.settings: dict[str, Setting] = {}
        self._places: dict[str, str] = {}  # of sections too

    def parse(self) -> yaml.Node | None:
        try:
            return yaml.compose("\n".join(line.rstrip() for line in self.lines), yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            nearby = "".join(self.lines[max(line - 1, 0) : line + 1])
            remedy = _slip(nearby) or 'Check the indentation, and that each key is followed by ": ".'
            raise UserError(
                f"{self._place(line)}: this is not valid YAML ({error.problem}). {remedy}"
            ) from None
        except (yaml.YAMLError, RecursionError):
            raise UserError(f"{self.name} is not a YAML config. Save it as plain text.") from None

    def add_section(self, prefix: str, node: yaml.MappingNode) -> None:
        for name, value in node.value:
            text = name.value if isinstance(name, yaml.ScalarNode) else "?"
            self.add(prefix + text, value, self._place(name.start_mark.line))

    def add(self, key: str, node: yaml.Node, place: str) -> None:
        if key not in KEYS and key not in _SECTIONS:
            raise UserError(f'{place}: there is no key "{key}". {_slip(key) or _nearest(key)}')
        if key in self._places:
            raise UserError(f"{place}: {key} is given twice (first at {self._places[key]}). Keep one.")
        self._places[key] = place
        if isinstance(node, yaml.MappingNode) and key in _SECTIONS:
            self.add_section(f"{key}.", node)
        elif isinstance(node, yaml.ScalarNode) and key in KEYS:
            self.settings[key] = Setting(self._value(key, node.value.strip(), place), place)
        elif key in LIST_KEYS and all(isinstance(item, yaml.ScalarNode) for item in node.value):
            self.settings[key] = Setting("".join(f"{item.value}," for item in node.value)[:-1] or None, place)
        elif key in LIST_KEYS:
            raise UserError(f"{place}: {key} takes a list, such as [1, 2].")
        elif key in FILE_KEYS:
            raise UserError(f"{place}: {key} takes one file, or two as {{source: FILE, target: FILE}}.")
        elif key in KEYS:
            raise UserError(f"{place}: {key} takes a single value.")
        elif node.value:
            remedy = _slip(str(node.value)) or 'Put each on an indented line below it, as "key: value".'
            raise UserError(f"{place}: {key} is a section of keys. {remedy}")

    def _value(self, key: str, text: str, place: str) -> str | None:
        if text.lower() in _UNSET:
            return None
        if key not in PATH_KEYS:
            return text
        if min(text) < " ":
            raise UserError(f"{place}: the path in {key} holds a control character. {_WINDOWS_PATH}")
        path = Path.home() / text[2:] if text[:2] in ("~/", "~\\") else self.folder / text
        return str(path.absolute())

    def _place(self, line: int) -> str:
        return f"{self.name}, line {line + 1}" if self.numbered else self.name


def _slip(text: str) -> str | None:
    """The remedy for a typing slip that is hard to see."""
    return next((remedy for character, remedy in _SLIPS.items() if character in text), None)


def _nearest(key: str) -> str:
    """The key that was meant, which may be in another section."""
    section, _, name = key.rpartition(".")
    known = [*KEYS, *sorted(_SECTIONS - set(KEYS))]
    siblings = [other.rpartition(".")[2] for other in known if other.rpartition(".")[0] == section]
    everywhere = {other.rpartition(".")[2]: other for other in reversed(known)}
    if name not in everywhere and (close := difflib.get_close_matches(name.lower(), siblings, n=1)):
        return f'Did you mean "{key.removesuffix(name)}{close[0]}"?'
    if close := difflib.get_close_matches(name.lower(), everywhere, n=1):
        return f'Did you mean "{everywhere[close[0]]}"?'
    return f"Choose {listing(siblings or ['seed', 'data', 'model', 'training'])}."

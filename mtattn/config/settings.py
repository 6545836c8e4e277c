"""Read a config file and `--set` into dotted keys, remembering where each was written."""

import difflib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mtattn.config.schema import ARGUMENT_KEYS, FILE_KEYS, KEYS, LIST_KEYS, PART_KEYS, PATH_KEYS, TOKEN_KEYS
from mtattn.config.shipped import shipped
from mtattn.config.syntax import WINDOWS_PATH, parse_yaml, place, read_yaml, slip
from mtattn.errors import UserError, listing
from mtattn.shell import at_home

_SECTIONS = {key.rpartition(".")[0] for key in KEYS} - {""} | {*ARGUMENT_KEYS}
_FILES = "takes a table, two aligned files as {source: FILE, target: FILE}, or a list of those."
_UNSET = {"", "~", "null"}


@dataclass(frozen=True)
class Setting:
    value: Any  # text, but for a list of files or an argument. None asks for the default
    place: str  # for messages: "my.yaml, line 3" or "--set"


def read_file(path: Path, folder: Path) -> dict[str, Setting]:
    """The paths in the file are relative to `folder`."""
    reader, root = _Reader(path, folder), read_yaml(path)
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f'{path} holds no settings. A config has lines such as "data:" and "  toy: en-de".')
    reader.add_section("", root)
    return reader.settings


def read_override(assignment: str, flag: str = "--set") -> dict[str, Setting]:
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise UserError(f'{flag} takes KEY=VALUE, such as model.attention=dot, not "{assignment}".')
    is_list = key in PART_KEYS and value.startswith("[") and value.endswith("]")
    reader, node = (
        _Reader(flag, Path()),
        parse_yaml(value, flag) if value.startswith("{") or is_list else None,
    )
    reader.add(key, node or yaml.ScalarNode("", value), flag)
    return reader.settings


class _Reader:
    def __init__(self, origin: Path | str, folder: Path) -> None:
        self._origin, self._folder = origin, folder
        self.settings: dict[str, Setting] = {}
        self._places: dict[str, str] = {}  # of sections too

    def add_section(self, prefix: str, node: yaml.MappingNode) -> None:
        for name, value in node.value:
            text = name.value if isinstance(name, yaml.ScalarNode) else "?"
            self.add(prefix + text, value, place(self._origin, name.start_mark.line))

    def add(self, key: str, node: yaml.Node, where: str) -> None:
        is_argument = key.rpartition(".")[0] in ARGUMENT_KEYS
        if key not in KEYS and key not in _SECTIONS and not is_argument:
            raise UserError(f'{where}: there is no key "{key}". {slip(key) or _nearest(key)}')
        if key in self._places:
            raise UserError(f"{where}: {key} is given twice (first at {self._places[key]}). Keep one.")
        self._places[key] = where
        if is_argument:
            self.settings[key] = Setting(_argument(node), where)
        elif isinstance(node, yaml.MappingNode) and key in _SECTIONS:
            self.add_section(f"{key}.", node)
        elif isinstance(node, yaml.ScalarNode) and key == "data.tokens":  # one kind for both sides
            for side in TOKEN_KEYS:
                self.add(side, node, where)
        elif isinstance(node, yaml.ScalarNode) and key in KEYS:
            self.settings[key] = Setting(self._value(key, node.value.strip(), where), where)
        elif key in LIST_KEYS and all(isinstance(item, yaml.ScalarNode) for item in node.value):
            items = ",".join(item.value for item in node.value)
            self.settings[key] = Setting(self._value(key, items, where), where)
        elif key in LIST_KEYS:
            raise UserError(f"{where}: {key} takes a list, such as [1, 2].")
        elif key in PART_KEYS and node.value:
            self.settings[key] = Setting([self._entry(key, item, where) for item in node.value], where)
        elif key in FILE_KEYS:
            raise UserError(f"{where}: {key} {_FILES}")
        elif key in KEYS:
            raise UserError(f"{where}: {key} takes a single value.")
        elif node.value:
            remedy = (
                slip(node.value if isinstance(node, yaml.ScalarNode) else "")
                or 'Put each on an indented line below it, as "key: value".'
            )
            raise UserError(f"{where}: {key} is a section of keys. {remedy}")

    def _entry(self, key: str, node: yaml.Node, where: str) -> str | dict[str, str]:
        """One item of a list of files, read as if it stood alone."""
        reader = _Reader(self._origin, self._folder)
        reader.add(key, node, where)
        paths = {name: one.value for name, one in reader.settings.items() if isinstance(one.value, str)}
        if len(paths) != (1 if key in paths else 2):
            raise UserError(f"{where}: {key} {_FILES}")
        return paths.get(key) or {name.rpartition(".")[2]: path for name, path in paths.items()}

    def _value(self, key: str, text: str, where: str) -> str | None:
        if text.lower() in _UNSET:
            return None
        if re.search(r"[\ud800-\udfff]", text):
            raise UserError(
                f"{where}: {key} holds bytes that are not UTF-8. Type it anew, or rename the file."
            )
        if key in PATH_KEYS and min(text) < " ":
            raise UserError(f"{where}: the path in {key} holds a control character. {WINDOWS_PATH}")
        if found := re.search(r"[\0-\x08\n-\x1f\x7f-\x9f\u2028\u2029]", text):
            raise UserError(f"{where}: {key} holds the control character U+{ord(found[0]):04X}. Remove it.")
        names_a_file = key == "data.toy" and text not in shipped("data") and re.search(r"[./\\]", text)
        if key not in PATH_KEYS and not names_a_file:
            return text
        return str((self._folder / at_home(text)).absolute())


def _argument(node: yaml.Node) -> Any:
    """For a user's class: a number, true, false or null if it reads as one, and else text."""
    if isinstance(node, yaml.SequenceNode):
        return [_argument(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {str(name.value): _argument(item) for name, item in node.value}
    if not getattr(node, "style", None):  # it is not in quotation marks
        for read in (int, float, lambda text: json.loads(text.lower() if text.isalpha() else text)):
            with suppress(ValueError):
                return read(node.value)
    return node.value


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

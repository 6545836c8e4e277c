"""Turn a config file, and the settings that override it, into a validated Config.

The YAML is first parsed into nodes, which know their line numbers. The nodes become settings with dotted
keys, such as "model.attention", and the schema then checks those settings. Values stay text until that last
stage, because YAML would guess their types badly: it reads `1e-3` as a string, and `no`, the code for
Norwegian, as a boolean.
"""

import difflib
import json
import logging
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import webencodings
import yaml
from pydantic import ValidationError

from mtattn import migrations
from mtattn.config.schema import (
    ARGUMENT_KEYS,
    BOOLEAN_KEYS,
    FILE_KEYS,
    KEYS,
    LIST_KEYS,
    PART_KEYS,
    PATH_KEYS,
    TOKEN_KEYS,
    Config,
    ResolvedConfig,
    nest,
)
from mtattn.errors import UserError, listing, suggest
from mtattn.files import expand_home, path_from, path_in, shipped

log = logging.getLogger(__name__)

AnyConfig = TypeVar("AnyConfig", bound=Config)

_SECTIONS = {key.rpartition(".")[0] for key in KEYS} - {""} | {*ARGUMENT_KEYS}
_FILES = "takes a table, two aligned files as {source: FILE, target: FILE}, or a list of those."
_UNSET = {"", "~", "null"}
MAX_BYTES, MAX_DEPTH, MAX_ALIASES = 100_000, 20, 100
WINDOWS_PATH = "Write a Windows path without double quotes, or with / for \\."
_TYPOS = {
    "\t": "Indent with spaces, not tabs.",
    "：": 'Replace the full-width colon "：" with ": ".',
    "\u3000": "Replace the full-width space with plain spaces.",
    "\xa0": "Replace the no-break space with a plain space.",
    "\\": WINDOWS_PATH,
}


@dataclass(frozen=True)
class Setting:
    value: Any  # None asks for the default, except in an argument for a class.
    place: str  # for messages: "my.yaml, line 3" or "--set"


class Assignment(NamedTuple):
    """A setting from Python code, whose value keeps its type."""

    key: str
    value: Any


Override = str | Assignment  # A string is KEY=VALUE, as --set takes it.


@dataclass(frozen=True)
class PythonConfig:
    assignments: tuple[Assignment, ...]
    stem: str = "config"


def load_config(
    name: str | Path | PythonConfig, overrides: Iterable[Override] = (), varied: Iterable[Override] = ()
) -> Config:
    """Read a config, and apply first the `overrides` from --set and then the `varied` ones from --vary."""
    if isinstance(name, PythonConfig):
        path, layers = Path(name.stem), [read_override(each, "the config") for each in name.assignments]
    else:
        path = _find(name)
        # A built-in config has no folder that users know, so its paths start from the working directory.
        layers = [read_file(path, Path() if is_built_in(name) else path.parent)]
    settings: dict[str, Setting] = {}
    layers += map(read_override, overrides)
    for layer in [*layers, *(read_override(each, "--vary") for each in varied)]:
        for key, setting in layer.items():
            if (old := settings.get(key)) and old.place == "--set" and old.value != setting.value:
                log.warning(f"--set {key}={old.value} is overruled by {setting.place} {key}={setting.value}")
            # A later data.train replaces an earlier data.train.source and .target, and the reverse.
            settings = {k: s for k, s in settings.items() if not _overlap(k, key)} | {key: setting}
    values = {key: one.value for key, one in settings.items() if one.value is not None or is_argument(key)}
    try:
        return Config.model_validate({"data": {}} | nest(values))
    except ValidationError as error:
        raise UserError(_describe(error.errors()[0], settings, path)) from None


def is_built_in(name: str | Path | PythonConfig) -> bool:
    return not isinstance(name, PythonConfig) and _find(name) != expand_home(name)


def is_argument(key: str) -> bool:
    """Tell whether a key names an argument of a user's class, as "model.attention_args.width" does."""
    return key.rpartition(".")[0] in ARGUMENT_KEYS


def keys_of(overrides: Iterable[Override]) -> set[str]:
    """Return the keys that these settings change, cut after their second name."""
    return {".".join(key.split(".")[:2]) for override in overrides for key in read_override(override)}


def stem_of(name: str | Path | PythonConfig) -> str:
    return name.stem if isinstance(name, PythonConfig) else Path(name).stem


def vary(config: AnyConfig, changes: Mapping[str, Any]) -> AnyConfig:
    """Return a copy of the config with the given `changes`, such as {"model.attention": "dot"}."""
    return _changed(type(config), config, changes)


def resolve(config: Config, defaults: Mapping[str, Any]) -> ResolvedConfig:
    """Return a complete config, with the settings in `defaults` that were worked out."""
    return _changed(ResolvedConfig, config, defaults)


def _changed(kind: type[AnyConfig], config: Config, changes: Mapping[str, Any]) -> AnyConfig:
    stated = {key: value for key, value in config.flat().items() if key in {"seed", *config.stated_keys}}
    try:
        return kind.model_validate(
            nest({key: one for key, one in {**stated, **changes}.items() if one is not None})
        )
    except ValidationError as error:
        raise UserError(_remedy(error.errors()[0])) from None


def dump_config(config: Config, folder: Path) -> str:
    """Return a config as the text of a YAML file in `folder`, from which `load_config` reads the same."""

    class Dumper(yaml.SafeDumper):
        def represent_path(self, path: Path) -> yaml.Node:
            return self.represent_text(path_from(folder, path))

        def represent_text(self, text: str) -> yaml.Node:
            looks_like_a_value = _argument(yaml.ScalarNode("", text)) != text  # as "1e3" does
            return self.represent_scalar("tag:yaml.org,2002:str", text, "'" if looks_like_a_value else None)

    Dumper.add_representer(str, Dumper.represent_text)
    Dumper.add_multi_representer(Path, Dumper.represent_path)
    settings = config.model_dump(exclude_none=True)
    return yaml.dump(settings, Dumper=Dumper, sort_keys=False, allow_unicode=True, explicit_end=True)


def _find(name: str | Path) -> Path:
    path, configs = expand_home(name), shipped("configs")
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 - Path.exists raises for too long a name
        return path
    if str(name) in configs:
        return configs[str(name)]
    if os.path.isdir(path):  # noqa: PTH112
        raise UserError(f"{path} is a folder. Name a config file, such as {path / 'config.yaml'}.")
    raise UserError(f'there is no config file "{name}", nor a built-in config. {suggest(path.stem, configs)}')


def _overlap(key: str, other: str) -> bool:
    return key.startswith(f"{other}.") or other.startswith(f"{key}.")


def _describe(error: Mapping[str, Any], settings: Mapping[str, Setting], path: Path) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str) and not part.startswith("<"))
    if error["type"] == "missing":
        return f"{path}: {key} is missing. Aligned files need both a source and a target."
    key = next((own for own in settings if key.startswith(f"{own}.")), key)
    if key not in settings:  # several keys disagree, and the message names them
        return f"{path}: {_remedy(error)}"
    return f'{settings[key].place}: {key} is "{settings[key].value}". {_remedy(error)}'


def _remedy(error: Mapping[str, Any]) -> str:
    plain = {
        "int_parsing": "Write a whole number, such as 2000.",
        "float_parsing": "Write a number, such as 0.003 or 3e-3.",
        "bool_parsing": "Write true or false.",
    }
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return plain.get(error["type"], error["msg"].replace("Input should", "It must") + ".")


def read_file(path: Path, folder: Path) -> dict[str, Setting]:
    is_stored = path.name == "config.yaml" and path.with_name("run.json").exists()
    reader, root = _Reader(path, folder, migrations.RETIRED_KEYS if is_stored else ()), read_yaml(path)
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f'{path} holds no settings. A config has lines such as "data:" and "  toy: en-de".')
    reader.add_section("", root)
    implied = {key: Setting(value, str(path)) for key, value in migrations.LATER_KEYS.items() if is_stored}
    return implied | reader.settings


def read_override(override: Override, flag: str = "--set") -> dict[str, Setting]:
    """Read one change, such as "model.heads=2". A change to a whole section gives several settings."""
    reader = _Reader(flag, Path())
    if isinstance(override, Assignment):
        reader.add_value(*override, flag)
        return reader.settings
    key, equals, text = override.partition("=")
    if not equals:
        raise UserError(f'{flag} takes KEY=VALUE, such as model.attention=dot, not "{override}".')
    reader.add_text(key.strip(), text.strip(), flag)
    return reader.settings


class _Reader:
    """Collects settings by their dotted keys. `where` always names a setting's place, for messages."""

    def __init__(self, origin: Path | str, folder: Path, ignored: Collection[str] = ()) -> None:
        self._origin, self._folder, self._ignored = origin, folder, ignored
        self.settings: dict[str, Setting] = {}
        self._places: dict[str, str] = {}  # where each key and each section was written

    def add_section(self, prefix: str, node: yaml.MappingNode) -> None:
        for name, value in node.value:
            text = name.value if isinstance(name, yaml.ScalarNode) else "?"
            if prefix + text not in self._ignored:
                self.add(prefix + text, value, place(self._origin, name.start_mark.line))

    def add_text(self, key: str, text: str, where: str) -> None:
        """Store a value as typed after --set. A mapping, or a list of files, is read as YAML."""
        is_list = key in PART_KEYS and text.startswith("[") and text.endswith("]")
        node = parse_yaml(text, where) if text.startswith("{") or is_list else None
        self.add(key, node or yaml.ScalarNode("", text), where)

    def add_value(self, key: str, value: Any, where: str) -> None:
        """Store a value from Python code. A string is read as if it was typed, unless it is an argument."""
        if not is_argument(key) and isinstance(value, str | None):
            self.add_text(key, (value or "").strip(), where)
        elif key in _SECTIONS or key in PATH_KEYS:
            # A list of files is checked like one in a config file, and its paths are made absolute.
            self.add(
                key, next(yaml.compose_all(json.dumps(value, ensure_ascii=False), yaml.BaseLoader)), where
            )
        else:
            self._claim(key, where)
            if isinstance(value, bool) and not (is_argument(key) or key in BOOLEAN_KEYS):
                value = str(value)  # Python would let True count as 1.
            self.settings[key] = Setting(value, where)

    def _claim(self, key: str, where: str) -> None:
        if key not in KEYS and key not in _SECTIONS and not is_argument(key):
            raise UserError(f'{where}: there is no key "{key}". {typo_remedy(key) or _nearest(key)}')
        if key in self._places:
            raise UserError(f"{where}: {key} is given twice (first at {self._places[key]}). Keep one.")
        self._places[key] = where

    def add(self, key: str, node: yaml.Node, where: str) -> None:
        """Store a YAML value or, for a section, all the settings inside it."""
        self._claim(key, where)
        if is_argument(key):
            self.settings[key] = Setting(_argument(node), where)
        elif key in PART_KEYS and _is_table_entry(node):
            self.settings[key] = Setting([self._entry(key, node, where)], where)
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
                typo_remedy(node.value if isinstance(node, yaml.ScalarNode) else "")
                or 'Put each on an indented line below it, as "key: value".'
            )
            raise UserError(f"{where}: {key} is a section of keys. {remedy}")

    def _entry(self, key: str, node: yaml.Node, where: str) -> str | dict[str, str]:
        """Read one item of a list of files: a path, {file, columns} or {source, target}."""
        reader = _Reader(self._origin, self._folder)
        if _is_table_entry(node):
            fields = {str(name.value): value for name, value in node.value}
            if sorted(fields) != ["columns", "file"] or not isinstance(fields["file"], yaml.ScalarNode):
                raise UserError(f"{where}: give a table its own columns as {{file: FILE, columns: [2, 1]}}.")
            reader.add(key, fields["file"], where)
            reader.add("data.columns", fields["columns"], where)
            return {
                "file": reader.settings[key].value or "",
                "columns": reader.settings["data.columns"].value,
            }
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
        return str(path_in(self._folder, text))


def _is_table_entry(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) and any(
        name.value in ("file", "columns") for name, _ in node.value
    )


def _argument(node: yaml.Node) -> Any:
    """Convert an argument of a user's class. Without quotes, it becomes a number if it looks like one."""
    if isinstance(node, yaml.SequenceNode):
        return [_argument(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {str(name.value): _argument(item) for name, item in node.value}
    if not getattr(node, "style", None):  # It is not in quotation marks.
        if node.value in ("", "~") and node.start_mark:
            return None
        for read in (int, float, lambda text: json.loads(text.lower() if text.isalpha() else text)):
            with suppress(ValueError):
                return read(node.value)
    return node.value


def _nearest(key: str) -> str:
    """Suggest the key that the user may have meant, which may be in another section."""
    section, _, name = key.rpartition(".")
    known = [*KEYS, *sorted(_SECTIONS - set(KEYS))]
    siblings = [other.rpartition(".")[2] for other in known if other.rpartition(".")[0] == section]
    everywhere = {other.rpartition(".")[2]: other for other in reversed(known)}
    if name not in everywhere and (close := difflib.get_close_matches(name.lower(), siblings, n=1)):
        return f'Did you mean "{key.removesuffix(name)}{close[0]}"?'
    if close := difflib.get_close_matches(name.lower(), everywhere, n=1):
        return f'Did you mean "{everywhere[close[0]]}"?'
    return f"Choose {listing(siblings or ['seed', 'data', 'model', 'training'])}."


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
        remedy = typo_remedy(nearby) or 'Check the indentation, and that each key is followed by ": ".'
        raise UserError(
            f"{place(origin, line)}: this is not valid YAML ({error.problem}). {remedy}"
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):  # PyYAML raises the last two for a bad \U escape
        raise UserError(f"{origin} is not YAML. Save it as plain text. {WINDOWS_PATH}") from None


def place(origin: Path | str, line: int) -> str:
    """Name a place for a message, such as "my.yaml, line 3". PyYAML's `line` counts from 0."""
    return f"{origin}, line {line + 1}" if isinstance(origin, Path) else origin


def typo_remedy(text: str) -> str | None:
    return next((remedy for character, remedy in _TYPOS.items() if character in text), None)

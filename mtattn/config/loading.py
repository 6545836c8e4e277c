"""Turn a config file and its overrides into a validated Config."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from mtattn.config.resolved import ResolvedConfig
from mtattn.config.schema import Config, nest
from mtattn.config.settings import Setting, read_file, read_override
from mtattn.config.shipped import shipped
from mtattn.errors import UserError, suggest
from mtattn.shell import at_home

log = logging.getLogger(__name__)

AnyConfig = TypeVar("AnyConfig", bound=Config)

# A run's config states every setting. One that lacks a key is older than the key, and had this value.
_BEFORE_THE_KEY = {"model.query": "previous"}


@dataclass(frozen=True)
class Given:
    """A config that was given in Python, and has no file."""

    assignments: tuple[str, ...]  # KEY=VALUE
    stem: str = "config"


def load_config(
    name: str | Path | Given, overrides: Iterable[str] = (), varied: Iterable[str] = ()
) -> Config:
    """Read a YAML file, or the shipped config of that name, and apply each KEY=VALUE, `varied` last."""
    if isinstance(name, Given):
        path, layers = Path(name.stem), [read_override(each, "the config") for each in name.assignments]
    else:
        path = _find(name)
        is_built_in = path != at_home(name)  # then it has no folder that users know
        layers = [read_file(path, Path() if is_built_in else path.parent)]
    of_a_run = path.name == "config.yaml" and path.with_name("run.json").exists()
    settings = {key: Setting(value, str(path)) for key, value in _BEFORE_THE_KEY.items() if of_a_run}
    layers += map(read_override, overrides)
    for layer in [*layers, *(read_override(each, "--vary") for each in varied)]:
        for key, setting in layer.items():
            if (old := settings.get(key)) and old.place == "--set" and old.value != setting.value:
                log.warning(f"--set {key}={old.value} is overruled by {setting.place} {key}={setting.value}")
            # One table replaces two aligned files, and the other way round.
            settings = {k: s for k, s in settings.items() if not _overlap(k, key)} | {key: setting}
    values = {key: setting.value for key, setting in settings.items() if setting.value is not None}
    try:
        return Config.model_validate({"data": {}} | nest(values))
    except ValidationError as error:
        raise UserError(_describe(error.errors()[0], settings, path)) from None


def stem_of(name: str | Path | Given) -> str:
    """What a config's runs are named after."""
    return name.stem if isinstance(name, Given) else Path(name).stem


def vary(config: AnyConfig, changes: Mapping[str, Any]) -> AnyConfig:
    """A copy of the config with some dotted keys changed."""
    return _validate(type(config), {**config.flat(), **changes})


def resolve(config: Config, defaults: Mapping[str, Any]) -> ResolvedConfig:
    """The config with these values for the settings that it left open."""
    return _validate(ResolvedConfig, {**config.flat(), **defaults})


def _validate(kind: type[AnyConfig], settings: dict[str, Any]) -> AnyConfig:
    try:
        return kind.model_validate(nest(settings))
    except ValidationError as error:
        raise UserError(_remedy(error.errors()[0])) from None


def dump_config(config: Config) -> str:
    return yaml.safe_dump(
        config.model_dump(mode="json", exclude_none=True),
        sort_keys=False,
        allow_unicode=True,
        explicit_end=True,
    )


def _find(name: str | Path) -> Path:
    path, configs = at_home(name), shipped("configs")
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

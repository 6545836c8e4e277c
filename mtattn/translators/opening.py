"""Open a translator by its name. To add a kind, write a subclass of `Translator` and a line in `KINDS`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from mtattn.errors import UserError
from mtattn.files import expand_home
from mtattn.runs.run import Manifest
from mtattn.translators.base import Function, LoadOptions, Translator

log = logging.getLogger(__name__)

Name = str | Path | Function


class Kind(NamedTuple):
    opener: str  # a class or a function, which is called with the system's name and the LoadOptions
    options: tuple[str, ...] = ()  # the fields of LoadOptions that it uses, besides the languages


# By the prefix of a system's name. The modules are named and not imported, since some are slow to import.
KINDS = {
    "hf:": Kind("mtattn.translators.pretrained.open_pretrained", ("device", "prefix")),
    "cmd:": Kind("mtattn.translators.outside.Program"),
}
_RUN = Kind("mtattn.translators.run.load_run", ("device", "allow_import"))
_FILE = Kind("mtattn.translators.outside.Outputs")
_FUNCTION = Kind("mtattn.translators.outside.PythonFunction")


def open_systems(
    names: Sequence[Name], options: LoadOptions, outputs: Sequence[Path] = ()
) -> list[Translator]:
    """Open each name, and then each file of translations in `outputs`.

    A string can start a program, so it must come from the user. A Path is always opened as a run.
    """
    wanted = [*((name, _kind_of(name)) for name in names), *((str(path), _FILE) for path in outputs)]
    used = {option for _, kind in wanted for option in kind.options}
    if options.prefix is not None and "prefix" not in used:
        raise UserError("--prefix is for a pretrained model, and no system here is one. Leave it out.")
    if options.allow_import and "allow_import" not in used:
        raise UserError("--allow-import is for a run, and no system here is one. Leave it out.")
    if options.device != "auto" and "device" not in used:
        log.warning("--device has no effect here, since it is for runs and pretrained models")
    return [resolve_name(kind.opener)(name, options) for name, kind in wanted]


def is_run(name: Name) -> bool:
    return _kind_of(name) == _RUN


def _kind_of(name: Name) -> Kind:
    if callable(name):
        return _FUNCTION
    if isinstance(name, str):
        for prefix, kind in KINDS.items():
            if name.startswith(prefix):
                return kind
        if os.path.isfile(expand_home(name)):  # noqa: PTH113 - Path.is_file raises for too long a name
            return _FILE
    Manifest.read(expand_home(name))  # A mistyped name is refused now, before any model is loaded.
    return _RUN

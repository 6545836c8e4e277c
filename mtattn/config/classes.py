"""Attention classes that were handed over in Python, and a checksum of a user's class."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType

GIVEN: dict[str, type] = {}  # by the name that stands in the config


def register(kind: type) -> str:
    name = f"{kind.__module__}.{kind.__name__}"
    GIVEN[name] = kind
    return name


def joint_fingerprint(names: Sequence[str]) -> str | None:
    """Of all of a model's own classes."""
    return "+".join(filter(None, map(fingerprint, names))) or None


def fingerprint(name: str) -> str | None:
    """It changes when the user's class is edited. Nothing is imported. None if there is no such code."""
    module, _, class_name = name.rpartition(".")
    kind = GIVEN.get(name)
    if module == "__main__":
        kind = kind or getattr(sys.modules[module], class_name, None)
    elif module and (file := _file_of(module)):
        return hashlib.sha256(file.read_bytes().replace(b"\r", b"")).hexdigest()
    if kind is None:
        return None
    code = list(_code_of(kind, kind.__module__, set()))
    return hashlib.sha256(repr(code).encode()).hexdigest()


def _file_of(module: str) -> Path | None:
    places = (Path(folder, *module.split(".")) for folder in [*sys.path, ""])
    files = (file for place in places for file in (place / "__init__.py", place.with_suffix(".py")))
    return next(filter(os.path.isfile, files), None)


def _code_of(thing: object, module: str, seen: set[int]) -> Iterator[object]:
    """For a class with no file: its bytecode and constants, and those of what it uses from its module."""
    if id(thing) in seen:
        return
    seen.add(id(thing))
    inner: list[object] = []
    if isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        inner = [*thing.co_consts, *(vars(sys.modules[module]).get(name) for name in thing.co_names)]
    elif isinstance(thing, tuple):
        inner = [*thing]
    elif isinstance(thing, property):
        inner = [thing.fget]
    elif isinstance(thing, type) and thing.__module__ == module:
        inner = [*(value for key, value in vars(thing).items() if key != "__firstlineno__"), *thing.__bases__]
    elif getattr(thing, "__module__", None) == module:  # a function, perhaps under a decorator
        inner = [getattr(thing, name, None) for name in ("__code__", "__defaults__", "__wrapped__")]
        inner += (getattr(thing, "__kwdefaults__", None) or {}).values()
    for part in inner:
        if isinstance(part, int | float | str):
            yield part
        else:
            yield from _code_of(part, module, seen)

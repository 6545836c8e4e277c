"""Attention classes that were handed over in Python, and checksums that show when code was edited."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

GIVEN: dict[str, type] = {}  # by the name that stands in the config

_PACKAGE = Path(__file__).parent.parent


def register(kind: type) -> str:
    name = f"{kind.__module__}.{kind.__name__}"
    GIVEN[name] = kind
    return name


def model_fingerprint() -> str:
    """It changes when mtattn's own layers or model are edited."""
    return _checksum(path for folder in ("nn", "model") for path in sorted((_PACKAGE / folder).glob("*.py")))


def fingerprint(name: str) -> str | None:
    """It changes when the user's class is edited. Nothing is imported. None if there is no such code."""
    module, _, class_name = name.rpartition(".")
    kind = GIVEN.get(name)
    if module == "__main__":
        kind = kind or getattr(sys.modules[module], class_name, None)
    elif module and (file := _file_of(module)):
        return _checksum([file])
    return (
        hashlib.sha256(repr([*_code_of(kind, kind.__module__, set())]).encode()).hexdigest() if kind else None
    )


def _file_of(module: str) -> Path | None:
    places = (Path(folder, *module.split(".")) for folder in [*sys.path, ""])
    files = (file for place in places for file in (place / "__init__.py", place.with_suffix(".py")))
    return next(filter(os.path.isfile, files), None)


def _checksum(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files).replace(b"\r", b"")).hexdigest()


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
    for each in inner:
        yield from [each] if isinstance(each, int | float | str) else _code_of(each, module, seen)

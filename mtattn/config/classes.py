"""Attention classes that were handed over in Python, as from a notebook's cell, and have no file."""

import hashlib
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType

GIVEN: dict[str, type] = {}  # by the name that stands in the config


def register(kind: type) -> str:
    name = f"{kind.__module__}.{kind.__name__}"
    GIVEN[name] = kind
    return name


def fingerprint(name: str) -> str | None:
    """It changes when the user's class is edited. Nothing is imported. None if there is no such code."""
    module = name.rpartition(".")[0]
    kind = GIVEN.get(name) or (
        getattr(sys.modules[module], name.rpartition(".")[2], None) if module == "__main__" else None
    )
    spec = PathFinder.find_spec(module, [*sys.path, str(Path.cwd())]) if module.isidentifier() else None
    if spec and spec.origin and module != "__main__":
        return hashlib.sha256(Path(spec.origin).read_bytes().replace(b"\r", b"")).hexdigest()
    return (
        hashlib.sha256(repr([*_code_of(kind, kind.__module__, set())]).encode()).hexdigest() if kind else None
    )


def _code_of(thing: object, module: str, seen: set[int]) -> Iterator[object]:
    """The bytecode and constants of a class, and of what it uses from its own module."""
    if id(thing) in seen:
        return
    seen.add(id(thing))
    if isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        inner = [*thing.co_consts, *(vars(sys.modules[module]).get(name) for name in thing.co_names)]
    elif isinstance(thing, type) and thing.__module__ == module:
        inner = [*(value for key, value in vars(thing).items() if key != "__firstlineno__"), *thing.__bases__]
    else:
        inner = [getattr(thing, "__code__", None)] if getattr(thing, "__module__", None) == module else []
    for each in inner:
        yield from [each] if isinstance(each, int | float | str) else _code_of(each, module, seen)

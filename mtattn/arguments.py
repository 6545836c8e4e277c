"""Dicts, lists of pairs and classes, as the KEY=VALUE settings that the command line gives."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from mtattn.config.classes import register
from mtattn.config.loading import Given
from mtattn.config.schema import PART_KEYS
from mtattn.corpus.download import cache_folder
from mtattn.errors import UserError
from mtattn.files import write_atomically


def as_config(config: Any, stem: str = "config") -> str | Given:
    return Given((*assignments(config),), stem) if isinstance(config, Mapping) else os.fspath(config)


def assignments(settings: Mapping[str, Any] | None, prefix: str = "") -> Iterator[str]:
    for name, value in (settings or {}).items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from assignments(value, f"{key}.")
        elif key in PART_KEYS and not isinstance(value, str | os.PathLike | None):
            items = as_list(value)
            are_files = items and all(isinstance(item, str | os.PathLike | Mapping) for item in items)
            files = json.dumps(items, ensure_ascii=False, default=str) if are_files else _as_file(key, items)
            yield f"{key}={files}"
        else:
            yield f"{key}={as_text(value)}"


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    return register(value) if isinstance(value, type) else "" if value is None else str(value)


def as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | int | float | type | Mapping | os.PathLike) else [*value]


def _as_file(key: str, pairs: Any) -> os.PathLike[str]:
    """In the cache, under a name that follows from the pairs, so that a run can be resumed later."""
    lines = []
    for number, pair in enumerate(as_list(pairs), 1):
        if not (isinstance(pair, list | tuple) and [isinstance(side, str) for side in pair] == [True, True]):
            raise UserError(f"{key}: item {number} is {pair!r:.80}. Give two strings: (source, target).")
        lines.append(f"{json.dumps({'source': pair[0], 'target': pair[1]})}\n")
    content = "".join(lines).encode()
    path = cache_folder() / "pairs" / f"{hashlib.sha256(content).hexdigest()[:16]}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path

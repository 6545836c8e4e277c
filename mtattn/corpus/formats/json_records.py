"""JSON and JSON Lines, as Hugging Face, pandas and scripts write them."""

import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mtattn.corpus.formats.table import Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError

log = logging.getLogger(__name__)

# Numbers stay as they were written, and NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_START = re.compile(r'(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*("([^"\\\n]|\\.)*"|\d+)\s*,)')
_SPACE = re.compile(r"\s*")


def is_json(start: str) -> bool:
    start = re.sub(r"^((```|//|#).*\s+)*+", "", start)  # so that a comment above it is named as the fault
    return bool(_START.match(start)) and not re.match(r"[^\n]*[]}]\t+\S", start)  # not a cell of a TSV


def read_json(file: File) -> Table:
    try:
        _DECODER.decode(re.split("[\r\n]", file.text_start(), maxsplit=1)[0])
        pieces: Iterable[str] = file.lines()  # JSON Lines need never be in memory whole
    except ValueError:
        pieces = [file.text()]
    values = _values(pieces, file.name)
    first = [*itertools.islice(values, 2)]
    return Table.of_records(
        file.name, _records(first[0], file.name) if len(first) == 1 else itertools.chain(first, values)
    )


def _values(pieces: Iterable[str], name: str) -> Iterator[Any]:
    for line, text in enumerate(pieces):
        end = 0
        try:
            while (space := _SPACE.match(text, end)) and space.end() < len(text):
                value, end = _DECODER.raw_decode(text, space.end())
                yield value
        except json.JSONDecodeError as error:
            raise UserError(
                f"{name}, line {line + error.lineno}: this is not valid JSON ({error.msg}, column "
                f"{error.colno}). Correct it or, if the file is cut short, get it again."
            ) from None


def _records(document: Any, name: str) -> Iterable[Any]:
    """The records in a file that holds a single value."""
    if not isinstance(document, dict):
        return document if any(isinstance(each, dict | list) for each in document) else [document]
    values = [*document.values()]
    lists = [key for key, each in document.items() if _is_list_of(each, dict | list)]
    if lists:  # {"data": [...]}, with "columns" beside it if pandas wrote it
        key = max(lists, key=lambda key: len(document[key]))
        if len(lists) > 1:
            log.warning(f'{name}: reading only the list "{key}". Save any other as a file of its own')
        return [document["columns"], *document[key]] if "columns" in document else document[key]
    if all(isinstance(each, list) and len(each) == len(values[0]) for each in values):  # {"en": [...], ...}
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if _is_list_of(values, dict):
        if all(map(str.isdecimal, values[0])):  # {"en": {"0": ...}, ...}
            return ({key: each.get(row) for key, each in document.items()} for row in values[0])
        return values
    is_dictionary = len(document) > 10 or any(re.search(r"[.!?。]$", key) for key in document)
    return map(list, document.items()) if is_dictionary else [document]


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, kind) for each in value)

"""JSON and JSON Lines, as Hugging Face, pandas and scripts write them."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mtattn.corpus.formats.records import is_list_of
from mtattn.corpus.formats.table import Table
from mtattn.corpus.labels import read_label
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.pairs import Note

# Numbers stay as they were written, and NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_START = re.compile(r'(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*("([^"\\\n]|\\.)*"|\d+)\s*,)')
_SPACE = re.compile(r"\s*")


def is_json(start: str) -> bool:
    start = re.sub(r"^((```|//|#).*\s+)*+", "", start)  # so that a comment above it is named as the fault
    return bool(_START.match(start)) and not re.match(r"[^\n]*[]}]\t+\S", start)  # not a cell of a TSV


def read_json(file: File) -> Table:
    values = json_values(file)
    first = list(itertools.islice(values, 2))
    records = _records(first[0], file) if len(first) == 1 else itertools.chain(first, values)
    return Table.of_records(file.name, records)


def json_values(file: File) -> Iterator[Any]:
    """The one value of a JSON file, or each of JSON Lines, which need never be in memory whole."""
    try:
        _DECODER.decode(re.split("[\r\n]", file.text_start(), maxsplit=1)[0])
    except ValueError:
        return _values([file.text()], file.name)
    return _values(file.lines(), file.name)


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


def _records(document: Any, file: File) -> Iterable[Any]:
    """The records in a file that holds a single value."""
    if not isinstance(document, dict):
        return document if any(isinstance(item, dict | list) for item in document) else [document]
    values = list(document.values())
    lists = [key for key, value in document.items() if is_list_of(value, dict | list)]
    if lists:  # {"data": [...]}, with "columns" beside it if pandas wrote it
        key = max(lists, key=lambda key: len(document[key]))
        if len(lists) > 1:
            text = f'{file.name}: only the list "{key}" is read. Save any other list as a file of its own'
            file.notes.append(Note("other lists", text))
        return [document["columns"], *document[key]] if "columns" in document else document[key]
    if is_list_of(values, list) and len(set(map(len, values))) == 1:  # {"en": [...], "de": [...]}
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if is_list_of(values, dict):
        if all(read_label(key).is_surely_a_language for key in document) or all(
            map(str.isdecimal, values[0])
        ):
            ids = dict.fromkeys(key for texts in values for key in texts)  # {"en": {"id": ...}, "de": ...}
            return ({label: texts.get(key) for label, texts in document.items()} for key in ids)
        return values
    is_dictionary = len(document) > 10 or any(re.search(r"[.!?。]$", key) for key in document)
    return map(list, document.items()) if is_dictionary else [document]

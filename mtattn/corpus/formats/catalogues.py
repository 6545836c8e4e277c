"""A program's messages in JSON, with one file for each language."""

import re
from collections.abc import Iterator
from typing import Any

from mtattn.corpus.formats.json_records import json_values
from mtattn.corpus.formats.records import TEXT_KEYS
from mtattn.corpus.formats.side import Side
from mtattn.corpus.labels import read_label
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

_LANGUAGE_KEYS = ("lang", "language", "locale", "@@locale")
_NOTE_KEYS = ("description", "placeholders", "comment", "context")
_ID_KEYS = ("id", "key")


def is_json_catalogue(start: str) -> bool:
    """Lines of JSON without any text field may be what a model is to write, so they stay lines."""
    if (line := re.match(r"(\{.*\})\s*\n\s*\{", start)) and not any(
        f'"{key}"' in line[1] for key in TEXT_KEYS
    ):
        return False
    return bool(re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"([^"\\\n]|\\.)*"\s*[,\]]\s*("|$)', start))


def read_json_catalogue(file: File) -> Side:
    values = list(json_values(file))
    document, label = _unwrapped(values[0] if len(values) == 1 else values)
    if isinstance(document, list) and not any(_id_of(item) for item in document):  # so they pair by order
        texts = [[text for _, text in _messages(item, "", is_record=True)] for item in document]
        if any(len(own) > 1 for own in texts):
            raise UserError(f"{file.name} has several texts in a record. Give it alone, as a table.")
        return Side(file.name, ["".join(own) for own in texts], label=label)
    messages: dict[str, str] = {}
    for key, text in _messages(document, ""):
        if messages.setdefault(key, text) != text:
            raise UserError(f'{file.name} has the id "{key[1:81]}" twice. Give each text its own.')
    return Side(file.name, list(messages.values()), list(messages), label=label)


def _unwrapped(document: Any) -> tuple[Any, str]:
    """The messages and their language, from {"en": {...}} or {"lang": "en", "text": {...}}."""
    if not isinstance(document, dict):
        return document, ""
    nested = [key for key, value in document.items() if isinstance(value, dict | list)]
    if len(document) == 1 and nested and read_label(nested[0]).is_surely_a_language:
        return document[nested[0]], nested[0]
    for key in _LANGUAGE_KEYS:
        # A program's menu may well have the message {"language": "Language"}.
        if isinstance(label := document.get(key), str) and read_label(label).by_code:
            is_wrapper = len(nested) == 1 and len(document[nested[0]]) > len(document) and "@" not in key
            rest = {name: value for name, value in document.items() if name != key}
            return document[nested[0]] if is_wrapper else rest, label
    return document, ""


def _messages(value: Any, path: str, is_record: bool = False) -> Iterator[tuple[str, str]]:
    """Each text with its id. A message's description, and any key that starts with @, is no text."""
    if isinstance(value, list):
        for number, item in enumerate(value):
            yield from _messages(item, f"{path}.{_id_of(item) or number}", is_record=True)
    elif isinstance(value, dict):
        own = [key for key in TEXT_KEYS if isinstance(value.get(key), str)]
        if len(own) == 1 and (is_record or (path and value.keys() <= {*own, *_NOTE_KEYS})):
            yield path, clean(value[own[0]])
            return
        for key, item in value.items():
            if not key.startswith("@") and not (is_record and key in _ID_KEYS):
                yield from _messages(item, f"{path}.{key}")
    elif isinstance(value, str):
        yield path, clean(value)


def _id_of(item: Any) -> str | None:
    return next((str(item[key]) for key in _ID_KEYS if key in item), None) if isinstance(item, dict) else None

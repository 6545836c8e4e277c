"""A program's messages: gettext's PO, which has both languages, and JSON, which has a file for each."""

import re
from collections.abc import Iterator
from typing import Any

from mtattn.corpus.formats.json_records import json_values
from mtattn.corpus.formats.side import Side
from mtattn.corpus.formats.table import Excluded, Table
from mtattn.corpus.labels import read_label
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

_LANGUAGE_KEYS = ("lang", "language", "locale", "@@locale")
_MESSAGE_KEYS = ("message", "defaultMessage", "text", "translation", "string", "value", "sentence")
_NOTE_KEYS = ("description", "placeholders", "comment", "context")
_ID_KEYS = ("id", "key")


def is_po(start: str) -> bool:
    return bool(re.match(r'(#.*\s+)*+msg(id|ctxt) +"', start))


def read_po(file: File) -> Table:
    import polib

    lines = file.as_declared(rb'"Content-Type:.*charset=([\w-]+)').lines()
    try:
        # The library would take a single line for the name of a file to open.
        catalogue = polib.pofile(
            "\n".join(" ".join(line.splitlines()) for line in lines) + "\n\n", encoding="utf-8"
        )
    except (OSError, ValueError, IndexError) as error:
        raise UserError(f"{file.name} is not a valid PO file: {error}. Correct it.") from None
    source_label = f"source.{catalogue.metadata.get('X-Source-Language', '')}".strip(".")
    target_label = f"target.{catalogue.metadata.get('Language', '').replace('@latin', '-Latn')}"

    def units() -> Iterator[object]:
        for entry in catalogue:
            for form, text in (entry.msgstr_plural or {0: entry.msgstr}).items():
                unit = {source_label: entry.msgid_plural if form else entry.msgid, target_label: text}
                if entry.obsolete or entry.fuzzy:
                    yield Excluded(unit, f"it is marked as {'obsolete' if entry.obsolete else 'fuzzy'}")
                else:
                    yield unit if text else Excluded(unit, "it is not translated")

    return Table.of_records(file.name, units())


def is_json_catalogue(start: str) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"([^"\\\n]|\\.)*"\s*[,\]]\s*("|$)', start))


def read_json_catalogue(file: File) -> Side:
    values = list(json_values(file))
    document, label = _unwrapped(values[0] if len(values) == 1 else values)
    if isinstance(document, list) and not any(_id_of(item) for item in document):  # so they pair by order
        texts = [[text for _, text in _messages(item, ".")] for item in document]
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


def _messages(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """Each text with its id. A message's description, and any key that starts with @, is no text."""
    if isinstance(value, list):
        for number, item in enumerate(value):
            fields = {key: item[key] for key in item if key not in _ID_KEYS} if _id_of(item) else item
            yield from _messages(fields, f"{path}.{_id_of(item) or number}")
    elif isinstance(value, dict):
        own = [key for key in _MESSAGE_KEYS if isinstance(value.get(key), str)]
        is_one_message = len(own) == 1 and value.keys() <= {*own, *_NOTE_KEYS}
        for key in own if path and is_one_message else value:
            if not key.startswith("@"):
                yield from _messages(value[key], f"{path}.{key}")
    elif isinstance(value, str):
        yield path, clean(value)


def _id_of(item: Any) -> str | None:
    return next((str(item[key]) for key in _ID_KEYS if key in item), None) if isinstance(item, dict) else None

"""Read JSON and JSON Lines: records with sentence pairs, or a program's interface texts in one language."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mtattn.corpus.formats.table import TEXT_KEYS, Side, Table, is_list_of
from mtattn.corpus.labels import read_label
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean
from mtattn.text.pairs import Note

# Numbers stay as they were written, and NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_START = re.compile(r'(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*("([^"\\\n]|\\.)*"|\d+)\s*,)')
_SPACE = re.compile(r"\s*")
_LOCALE_KEYS = ("lang", "language", "locale", "@@locale")
_NOTE_KEYS = ("description", "placeholders", "comment", "context")
_ID_KEYS = ("id", "key")


def is_json(start: str) -> bool:
    start = re.sub(r"^((```|//|#).*\s+)*+", "", start)  # skip comments, so that the JSON reader reports them
    return bool(_START.match(start)) and not re.match(r"[^\n]*[]}]\t+\S", start)  # not a cell of a TSV


def read_json(file: File) -> Table:
    values = json_values(file)
    first = list(itertools.islice(values, 2))
    records = _records(first[0], file) if len(first) == 1 else itertools.chain(first, values)
    return Table.of_records(file.name, records)


def json_values(file: File) -> Iterator[Any]:
    """Yield the value of a JSON file, or that of each line of a JSON Lines file."""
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
    """Return the items of a document that become a table's rows."""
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


def is_json_catalogue(start: str) -> bool:
    """Tell whether this is JSON with texts in one language, such as {"menu.open": "Open"}.

    JSON Lines count only with a field such as "text". Without one, they may be what a model should write.
    """
    if (line := re.match(r"(\{.*\})\s*\n\s*\{", start)) and not any(
        f'"{key}"' in line[1] for key in TEXT_KEYS
    ):
        return False
    return bool(re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"([^"\\\n]|\\.)*"\s*[,\]]\s*("|$)', start))


def read_json_catalogue(file: File) -> Side:
    values = list(json_values(file))
    document, label = _unwrapped(values[0] if len(values) == 1 else values)
    # Without ids, the texts are paired in their order.
    if isinstance(document, list) and not any(_id_of(item) for item in document):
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
    """Return the texts and their language, from {"en": texts} or {"lang": "en", "text": texts}."""
    if not isinstance(document, dict):
        return document, ""
    nested = [key for key, value in document.items() if isinstance(value, dict | list)]
    if len(document) == 1 and nested and read_label(nested[0]).is_surely_a_language:
        return document[nested[0]], nested[0]
    for key in _LOCALE_KEYS:
        # Accept only a language code, since {"language": "Language"} may be an ordinary text of a menu.
        if isinstance(label := document.get(key), str) and read_label(label).by_code:
            is_wrapper = len(nested) == 1 and len(document[nested[0]]) > len(document) and "@" not in key
            rest = {name: value for name, value in document.items() if name != key}
            return document[nested[0]] if is_wrapper else rest, label
    return document, ""


def _messages(value: Any, path: str, is_record: bool = False) -> Iterator[tuple[str, str]]:
    """Yield each text with its id, such as ".menu.open". Descriptions are left out."""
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

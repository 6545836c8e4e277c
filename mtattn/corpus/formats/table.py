"""The results of reading a corpus file: a Table of sources and targets, or a Side with just one of the two.

A "unit" is the content of one table row, as a dict from column name to text.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mtattn.corpus.labels import read_label
from mtattn.errors import UserError
from mtattn.text.lines import clean

MAX_COLUMNS = 1000
Unit = dict[str, str]
TEXT_KEYS = ("message", "defaultMessage", "text", "translation", "string", "value", "sentence")
_LANGUAGE_KEYS = ("language", "lang", "locale")


class Row(NamedTuple):
    number: int  # the number of its line, or of its record
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Excluded:
    """An entry that its file marks as not to be used, such as an unfinished translation."""

    unit: dict[str, str]
    reason: str


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]
    headed: bool = False  # the first row is known to name the columns
    separator: str | None = None  # the separator's name, such as "comma", in a format that has one
    excluded: dict[int, str] = field(default_factory=dict)  # by row number: why that row must not be used
    warnings: dict[int, str] = field(default_factory=dict)  # by column: a warning to give if it is used

    @property
    def noun(self) -> str:
        return "line" if self.separator else "row"

    def place(self, row: Row) -> str:
        return f"{self.name}, {self.noun} {row.number}"

    @classmethod
    def of_records(cls, name: str, records: Iterable[Any]) -> "Table":
        """Make a table from records such as {"en": "Hi", "de": "Hallo"}, with a column for each key."""
        columns: dict[str, int] = {}
        rows, excluded = [Row(0, [])], {}
        for record in records:
            if isinstance(record, Excluded):
                excluded[len(rows)] = record.reason
                record = record.unit
            for unit in units_of(record):
                for key in unit:
                    columns.setdefault(key, len(columns))
                check_width(name, len(columns))
                rows.append(Row(len(rows), [unit.get(key, "") for key in columns]))
        if all(key.isdecimal() for key in columns):  # lists, of which the first may be a header
            return cls(name, rows[1:])
        rows[0].cells.extend(map(clean, columns))
        return cls(name, rows, headed=True, excluded=excluded)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{name} has over the limit of {MAX_COLUMNS:,} columns. Give each pair a row.")


@dataclass(frozen=True)
class Side:
    name: str
    texts: list[str]
    ids: list[str] = field(default_factory=list)  # the id of each text, if a JSON file gives ids
    times: list[tuple[int, int]] = field(default_factory=list)  # each subtitle's start and end, in ms
    label: str = ""  # the language of the texts, if the file names it


def units_of(record: Any) -> list[Unit]:
    """Flatten a record into rows: {"translation": {"en": "Hi"}} gives [{"translation.en": "Hi"}]."""
    unit: Unit = {}
    inner: list[Unit] = []
    _flatten(record, "", unit, inner)
    if not inner or _has_both_sides(unit):
        return [unit]
    return [own if all(map(str.isdecimal, own)) else unit | own for own in inner]


def _flatten(value: Any, key: str, unit: Unit, inner: list[Unit]) -> None:
    if not isinstance(value, dict | list):
        if value is not None and not isinstance(value, bytes):
            unit[key or "1"] = clean(str(value))
    elif labelled := _labelled_texts(value):
        inner += _units_by_language(labelled)
    elif key and isinstance(value, list) and value and all(map(_is_a_pair, value)):
        inner += [own for item in value for own in units_of(item)]
    else:
        for name, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            _flatten(item, f"{key}.{name}" if key else str(name), unit, inner)


def _labelled_texts(value: dict[str, Any] | list[Any]) -> list[tuple[Any, Any]]:
    """Return each language with its text, if the record names languages in values and not in keys."""
    if isinstance(value, dict):  # {"language": ["de", "en"], "translation": [...]}
        languages = value.get("language") or value.get("languages")
        texts = value.get("translation") or value.get("texts") if languages else None
        are_lists = isinstance(languages, list) and isinstance(texts, list)
        return list(zip(languages or [], texts or [], strict=False)) if are_lists else []
    if is_list_of(value, tuple):  # a map in Parquet, or a unit of TMX
        return value
    first = value[0] if is_list_of(value, dict) else {}  # [{"lang": "de", "text": ...}, ...]
    for tag in filter(first.__contains__, _LANGUAGE_KEYS):
        others = [key for key in first if key != tag]
        texts = others if len(others) == 1 else [key for key in others if key in TEXT_KEYS]
        if len(texts) == 1:
            return [(item.get(tag), item.get(texts[0])) for item in value]
    return []


def _units_by_language(labelled: list[tuple[Any, Any]]) -> list[Unit]:
    """Make rows with one text for each language. A language with too few texts repeats its last."""
    texts = defaultdict(list)
    for language, text in labelled:
        texts[str(language)].append(clean(str(text or "")))
    count = max(map(len, texts.values()))
    return [{language: own[min(n, len(own) - 1)] for language, own in texts.items()} for n in range(count)]


def _is_a_pair(item: Any) -> bool:
    if isinstance(item, dict):
        return any(_has_both_sides(unit) for unit in units_of(item))
    return is_list_of(item, str) and len(item) == 2


def _has_both_sides(keys: Iterable[str]) -> bool:
    """Tell whether the keys name two sides. "id" and "no" are not taken for Indonesian and Norwegian."""
    labels = [read_label(key) for key in keys if key.rpartition(".")[2] not in ("id", "no")]
    return (
        len({str(label.language) if label.is_surely_a_language else label.role for label in labels} - {None})
        > 1
    )


def is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)

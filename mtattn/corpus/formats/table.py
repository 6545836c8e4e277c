"""What the readers of all formats return: a table with both languages, or the texts of one language."""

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
    """A unit that must not be used, because its file marks it as unfinished or locked."""

    unit: dict[str, str]
    reason: str


@dataclass(frozen=True)
class Table:
    """The rows of a file that holds both languages."""

    name: str
    rows: list[Row]
    headed: bool = False  # the first row is known to name the columns
    separator: str | None = None  # the separator's name, such as "comma", in a format that has one
    excluded: dict[int, str] = field(default_factory=dict)  # by a row's number: why the file rules it out
    warnings: dict[int, str] = field(default_factory=dict)  # by column: what to say if that one is used

    @property
    def noun(self) -> str:
        """Return the word for what a row's number counts."""
        return "line" if self.separator else "row"

    def place(self, row: Row) -> str:
        return f"{self.name}, {self.noun} {row.number}"

    @classmethod
    def of_records(cls, name: str, records: Iterable[Any]) -> "Table":
        """Make a table from records, with a row for each unit and a column for each key."""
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
    """The texts of a file that holds one language."""

    name: str
    texts: list[str]
    ids: list[str] = field(default_factory=list)  # the id of each text, in a JSON catalogue
    times: list[tuple[int, int]] = field(default_factory=list)  # when each subtitle starts and ends
    label: str = ""  # its language, if the file says


def units_of(record: Any) -> list[Unit]:
    """Flatten a nested record into units. {"translation": {"en": ...}} gives one unit, with the key
    "translation.en".

    A record that holds a list of pairs, or several texts in one language, gives several.
    """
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
    """Return each language with its text, for a record that gives its languages as values and not as keys."""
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
    """Group texts into units that have one text for each language.

    A language with too few texts repeats its last one.
    """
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
    """Tell whether these keys name two languages, or two roles. "id" and "no" are not taken for languages."""
    labels = [read_label(key) for key in keys if key.rpartition(".")[2] not in ("id", "no")]
    return (
        len({str(label.language) if label.is_surely_a_language else label.role for label in labels} - {None})
        > 1
    )


def is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)

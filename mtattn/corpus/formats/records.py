"""From a nested record to flat units, each of which has a text under each of its keys."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from mtattn.corpus.labels import read_label
from mtattn.text.lines import clean

Unit = dict[str, str]
_LANGUAGE_KEYS = ("language", "lang", "locale")


def units_of(record: Any) -> list[Unit]:
    """{"translation": {"en": ...}} gives one unit, with the key "translation.en".

    A record that holds a list of pairs, or several texts in one language, gives several.
    """
    unit: Unit = {}
    inner: list[Unit] = []
    _flatten(record, "", unit, inner)
    if not inner or _labels_in(unit) > 1:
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
    """Each language with its text, where the language is a value and not a key."""
    if isinstance(value, dict):  # {"language": ["de", "en"], "translation": [...]}
        languages, texts = value.get("language"), value.get("translation")
        return (
            list(zip(languages, texts, strict=False))
            if isinstance(languages, list) and isinstance(texts, list)
            else []
        )
    if is_list_of(value, tuple):  # a map in Parquet, or a unit of TMX
        return value
    for key in _LANGUAGE_KEYS:  # [{"lang": "de", "text": ...}, ...]
        if is_list_of(value, dict) and all(key in item and len(item) == 2 for item in value):
            return [(item[key], text) for item in value for name, text in item.items() if name != key]
    return []


def _units_by_language(labelled: list[tuple[Any, Any]]) -> list[Unit]:
    """One for each text of the language that has the most. The other languages repeat their last."""
    texts = defaultdict(list)
    for language, text in labelled:
        texts[str(language)].append(clean(str(text or "")))
    count = max(map(len, texts.values()))
    return [{language: own[min(n, len(own) - 1)] for language, own in texts.items()} for n in range(count)]


def _is_a_pair(item: Any) -> bool:
    if isinstance(item, dict):
        return any(_labels_in(unit) > 1 for unit in units_of(item))
    return is_list_of(item, str) and len(item) == 2


def _labels_in(keys: Iterable[str]) -> int:
    """`id` and `no` are codes of languages too, but seldom meant so."""
    return sum(read_label(key).says_anything and key.rpartition(".")[2] not in ("id", "no") for key in keys)


def is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)

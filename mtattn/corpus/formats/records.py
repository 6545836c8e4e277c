"""From a nested record to flat units, each of which has a text under each of its keys."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from mtattn.corpus.labels import read_label
from mtattn.text.lines import clean

Unit = dict[str, str]
TEXT_KEYS = ("message", "defaultMessage", "text", "translation", "string", "value", "sentence")
_LANGUAGE_KEYS = ("language", "lang", "locale")


def units_of(record: Any) -> list[Unit]:
    """{"translation": {"en": ...}} gives one unit, with the key "translation.en".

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
    """Each language with its text, where the language is a value and not a key."""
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
    """One for each text of the language that has the most. The other languages repeat their last."""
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
    """`id` and `no` are codes of languages too, but seldom meant so."""
    labels = [read_label(key) for key in keys if key.rpartition(".")[2] not in ("id", "no")]
    return (
        len({str(label.language) if label.is_surely_a_language else label.role for label in labels} - {None})
        > 1
    )


def is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)

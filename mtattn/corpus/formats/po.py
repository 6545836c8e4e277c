"""Read gettext's PO files, which hold a program's interface texts with their translations.

The format has only keywords, strings and comments, and line breaks mean nothing in it. This module has its
own parser, because the usual libraries read line by line, and so refuse or misread some valid files.
"""

import gettext
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mtattn.corpus.formats.table import Excluded, Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError

_TOKEN = re.compile(
    r"(?P<obsolete>#~(?![|#]))|(?P<comment>#[^\n]*)"
    r"|(?P<keyword>domain|msgctxt|msgid_plural|msgid|msgstr(\s*\[\s*\d{1,3}\s*\])?)"
    r'|"(?P<string>([^"\\\n]|\\[\s\S])*+)"|(?P<fault>\S)'
)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"f": b"\f", b"v": b"\v", b"\n": b""}
_ESCAPES |= {b"a": b"", b"b": b"", b'"': b'"', b"\\": b"\\"}


@dataclass
class _Entry:
    texts: dict[str, str] = field(default_factory=dict)  # by keyword, such as "msgid" or "msgstr[1]"
    mark: str = ""  # "fuzzy" or "obsolete", if the translation is not to be used

    @property
    def translations(self) -> dict[int, str]:
        """Return the translation of each singular or plural form, as in {0: "Datei", 1: "Dateien"}."""
        found = {key: text for key, text in self.texts.items() if key.startswith("msgstr")}
        return {int(key.removeprefix("msgstr").strip("[]") or 0): text for key, text in found.items()}


def is_po(start: str) -> bool:
    return bool(re.match(r'(#.*\s+)*+(domain\s*".*"\s+(#.*\s+)*+)?msg(id|ctxt)\s*"', start))


def read_po(file: File) -> Table:
    file = file.as_declared(rb'"Content-Type:.*charset=([\w-]+)')
    entries = list(_entries("\n".join(file.lines()), file))
    header = next((entry for entry in entries if not entry.texts["msgid"] and entry.mark != "obsolete"), None)
    settings = dict(re.findall(r"(?m)^([\w-]+):[ \t]*(.*\S)", header.translations[0] if header else ""))
    source_label = f"source.{settings.get('X-Source-Language', '')}".strip(".")
    target_label = "target." + re.sub(r"@(.+)", r" (\1)", settings.get("Language", ""))
    singular = _singular_form(settings.get("Plural-Forms", ""))

    def units(entry: _Entry) -> Iterator[object]:
        for form, text in entry.translations.items():
            source = entry.texts["msgid"]
            if form != singular:
                source = entry.texts.get("msgid_plural") or source
            unit = {source_label: source, target_label: text}
            if entry.mark:
                yield Excluded(unit, f"it is marked as {entry.mark}")
            else:
                yield unit if text else Excluded(unit, "it is not translated")

    return Table.of_records(
        file.name, (unit for entry in entries if entry is not header for unit in units(entry))
    )


def _entries(text: str, file: File) -> Iterator[_Entry]:
    def refuse(position: int, cause: str) -> UserError:
        line = text.count("\n", 0, position) + 1
        return UserError(f"{file.name}, line {line}: this is not a valid PO file: {cause}. Correct it.")

    entry, keyword, next_mark = _Entry(), "", ""
    for token in _TOKEN.finditer(text):
        if token["obsolete"]:
            next_mark = "obsolete"
        elif token["comment"]:
            if re.match(r"#[,!].*\bfuzzy\b", token[0]):
                next_mark = "fuzzy"
        elif token["keyword"]:
            keyword = "".join(token["keyword"].split())
            if not keyword.startswith("msgstr") and entry.translations:
                yield entry
                entry = _Entry()
            if keyword in entry.texts or (keyword.startswith("msgstr") and "msgid" not in entry.texts):
                raise refuse(token.start(), "each msgid needs one msgstr after it")
            entry.texts[keyword], entry.mark = "", next_mark or entry.mark
        elif token["fault"] or not keyword:
            raise refuse(token.start(), "there is a stray word, or a quotation mark is not closed")
        else:
            entry.texts[keyword] += _unescaped(token["string"], file.encoding.name)
            next_mark = ""
    if entry.translations:
        yield entry
    elif "msgid" in entry.texts:
        raise refuse(len(text), "the last msgid has no msgstr")


def _unescaped(string: str, encoding: str) -> str:
    """Replace C's backslash escapes. An octal or hexadecimal one is a byte in this `encoding`."""

    def byte(found: re.Match[bytes]) -> bytes:
        if found[1] or found[2]:
            return bytes([(int(found[1], 8) if found[1] else int(found[2], 16)) % 256])
        return _ESCAPES.get(found[3], found[0])

    def text(run: re.Match[str]) -> str:
        escaped = re.sub(rb"(?s)\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(.))", byte, run[0].encode())
        return escaped.decode(encoding, "replace")

    return re.sub(r"(\\([0-7]{1,3}|x[\da-fA-F]{1,2}|[\0-~]))+", text, string)


def _singular_form(rule: str) -> int | None:
    """Return the index of the singular by a gettext plural rule, or None for a language without one."""
    try:
        form_of = gettext.c2py(rule.partition("plural=")[2].strip("; "))
        return form_of(1) if any(form_of(number) != form_of(1) for number in (2, 5)) else None
    except (ValueError, ZeroDivisionError):
        return 0

"""One reader for each file format. The start of a file shows its format, since file names often mislead.

A reader returns the file's rows or texts with the file's own labels. It knows nothing of the config.
"""

import re

from mtattn.corpus.formats import binary, json_files, markup, po, subtitles
from mtattn.corpus.formats.table import Side, Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.pairs import Note

_BINARY = {b"PAR1\x15": binary.read_parquet, b"PK\3\4": binary.read_xlsx}
_TABLES = [
    (json_files.is_json, json_files.read_json),
    (markup.is_xml, markup.read_xml),
    (po.is_po, po.read_po),
]
# Formats that mtattn does not read: how such a file starts, its name, and how to convert it.
_XML_PROLOGUE = r"(<[?!](--[\s\S]*?--|[^>]*)>\s*)*+"
_TOOLKIT = "Convert it to PO with {} (pip install translate-toolkit)"
_UNREAD = [
    (rf"{_XML_PROLOGUE}<resources[\s>]", "an Android strings.xml", _TOOLKIT.format("android2po")),
    (rf"{_XML_PROLOGUE}<TS[\s>]", "a Qt .ts file", _TOOLKIT.format("ts2po")),
    (r"\d+:\d\d:\d\d\.\d+,\d+:\d\d.*\n(?!\d+:\d\d)", "a file of SubViewer subtitles", "Convert it to SRT"),
]
_UNREAD_AS_LINES = [  # Their markup would be taken for sentences.
    (r"<\?xml", "XML without <seg> elements", "Save its sentences as plain text"),
    (r"(//.*\s+)+[\[{]", "JSON with comments", "Remove the comments"),
]
_KEY_AND_VALUE = re.compile(r'\s*"?([A-Za-z_][\w.-]+)"?\s*=')
_SIDES = [
    (markup.has_segments, markup.read_segments),
    (subtitles.is_subtitles, subtitles.read_subtitles),
    (json_files.is_json_catalogue, json_files.read_json_catalogue),
]


def read_table(file: File) -> Table | None:
    """Read a file that holds both sides. Return None if it is text with a separator, such as TSV."""
    for mark, read in _BINARY.items():
        if file.start.startswith(mark):
            return read(file)
    start = file.text_start()
    _refuse_unread(file, _UNREAD)
    if subtitles.is_subtitles(start):
        raise UserError(f"{file.name} holds subtitles in one language. Give a source and a target file.")
    return next((read(file) for knows, read in _TABLES if knows(start)), None)


def read_side(file: File) -> Side | None:
    """Read a file that holds one side. Return None if it is plain lines."""
    start = file.text_start()
    _refuse_unread(file, _UNREAD)
    if markup.holds_pairs(start) or po.is_po(start):
        raise UserError(f"{file.name} holds both languages. Give it alone, as a table.")
    for knows, read in _SIDES:
        if knows(start):
            return read(file)
    _check_lines(file)
    return None


def _check_lines(file: File) -> None:
    top = file.text_start().splitlines()[:100]
    _refuse_unread(file, _UNREAD_AS_LINES)
    if _is_properties(top):
        raise UserError(
            f"{file.name} is a list of key=value, and its keys would be learnt as text. "
            f"{_TOOLKIT.format('prop2po')}."
        )
    if sum("\t" in line.strip() or " ||| " in line for line in top) > max(2, 0.9 * len(top)):
        text = f"{file.name} looks like a table, but each whole line is read as one sentence. Give it alone"
        file.notes.append(Note("a table as lines", text))


def _refuse_unread(file: File, formats: list[tuple[str, str, str]]) -> None:
    for pattern, kind, remedy in formats:
        if re.match(pattern, file.text_start()):
            raise UserError(f"{file.name} is {kind}, which mtattn does not read. {remedy}.")


def _is_properties(lines: list[str]) -> bool:
    """Tell whether most lines have the form key=value with different keys, as in a Java .properties file."""
    lines = [line for line in lines if line.strip() and not line.startswith(("#", "!", "/", ";"))]
    keys = {found[1] for found in map(_KEY_AND_VALUE.match, lines) if found}
    return len(keys) >= 2 and len(keys) > 0.7 * len(lines)

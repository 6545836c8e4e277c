"""One reader for each format. A format is known by how the file starts, since names often mislead.

A reader gives the file's units with the file's own labels, and knows nothing of the config.
"""

import logging
import re

from mtattn.corpus.formats import binary, catalogues, delimited, json_records, markup, subtitles
from mtattn.corpus.formats.side import Side
from mtattn.corpus.formats.table import Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

log = logging.getLogger(__name__)

_BINARY = {b"PAR1\x15": binary.read_parquet, b"PK\3\4": binary.read_xlsx}
_TABLES = [
    (json_records.is_json, json_records.read_json),
    (markup.is_xml, markup.read_xml),
    (catalogues.is_po, catalogues.read_po),
]
_UNREAD = {  # as lines, their markup would pass for sentences
    "XML without <seg> elements": r"<\?xml|<resources",
    "JSON with comments": r"(//.*\s+)+[\[{]",
    "a list of key=value": r'(([#!/].*)?\n)*("?\w+([._]\w+)+"? ?=.*\n(([#!/].*)?\n)*){3}',
    "a file of SubViewer subtitles": r"\d+:\d\d:\d\d\.\d+,\d+:\d\d",
}
_SIDES = [
    (markup.has_segments, markup.read_segments),
    (subtitles.is_subtitles, subtitles.read_subtitles),
    (catalogues.is_json_catalogue, catalogues.read_json_catalogue),
]


def read_table(file: File) -> Table:
    """A file that holds both languages."""
    for mark, read in _BINARY.items():
        if file.start.startswith(mark):
            return read(file)
    start = file.text_start()
    if subtitles.is_subtitles(start):
        raise UserError(f"{file.name} holds subtitles in one language. Give a source and a target file.")
    return next((read for knows, read in _TABLES if knows(start)), delimited.read_delimited)(file)


def read_side(file: File) -> Side:
    """A file that holds one language."""
    start = file.text_start()
    if markup.holds_pairs(start) or catalogues.is_po(start):
        raise UserError(f"{file.name} holds both languages. Give it alone, as a table.")
    return next((read for knows, read in _SIDES if knows(start)), _read_lines)(file)


def _read_lines(file: File) -> Side:
    top = file.text_start().splitlines()[:100]
    for kind, pattern in _UNREAD.items():
        if re.match(pattern, "\n".join(top)):
            raise UserError(
                f"{file.name} is {kind}, which mtattn does not read. Convert it to JSON, PO or SRT."
            )
    if sum("\t" in line.strip() or " ||| " in line for line in top) > max(2, 0.9 * len(top)):
        log.warning(f"{file.name} looks like a table, but each whole line is read as one sentence")
    return Side(file.name, [clean(line) for line in file.lines()])

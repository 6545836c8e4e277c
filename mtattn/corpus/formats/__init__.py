"""One reader for each format. A format is known by how the file starts, since names often mislead."""

from mtattn.corpus.formats import binary, delimited, json_records, markup
from mtattn.corpus.formats.table import Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

_BINARY = {b"PAR1\x15": binary.read_parquet, b"PK\3\4": binary.read_xlsx}
_TEXT = [(json_records.is_json, json_records.read_json), (markup.is_xml, markup.read_xml)]


def read_table(file: File) -> Table:
    """A file that holds both languages."""
    for mark, read in _BINARY.items():
        if file.start.startswith(mark):
            return read(file)
    start = file.text_start()
    try:
        return next((read for knows, read in _TEXT if knows(start)), delimited.read_delimited)(file)
    except RecursionError:
        raise UserError(f"{file.name} is nested too deeply to be a list of sentences. Check it.") from None


def read_sentences(file: File) -> list[str]:
    """A file that holds one language: a sentence on each line, or in each <seg>."""
    start = file.text_start()
    if markup.holds_pairs(start):
        raise UserError(f"{file.name} holds both languages. Give it alone, as a table.")
    return markup.read_segments(file) if markup.has_segments(start) else [*map(clean, file.lines())]

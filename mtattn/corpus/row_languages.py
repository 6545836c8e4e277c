"""A table may state its languages in each row, in columns such as source_lang and target_lang."""

from dataclasses import replace

from mtattn.corpus.contents import contents_of
from mtattn.corpus.formats.table import Row, Table, check_width
from mtattn.corpus.labels import read_label


def spread_by_language(table: Table, header: Row) -> tuple[Table, Row, list[int]]:
    """Make a column for each side and language, as if those had been the labels.

    Return the table, its header, and for each new column the column of the file that it came from.
    """
    contents, sides = contents_of(table.rows) if header.cells else {}, []
    for role in (0, 1):
        own = [column for column in contents if read_label(header.cell(column)).role == role]
        codes, texts = ([column for column in own if contents[column] == kind] for kind in ("codes", "text"))
        if len(codes) != 1 or len(texts) != 1:
            return table, header, []
        sides.append((codes[0], texts[0]))
    columns: dict[str, int] = {}
    rows = []
    for row in table.rows:
        unit = {
            f"{name}.{row.cell(code)}": row.cell(text)
            for name, (code, text) in zip(("source", "target"), sides, strict=True)
        }
        for label in unit:
            columns.setdefault(label, len(columns))
        check_width(table.name, len(columns))
        rows.append(Row(row.number, [unit.get(label, "") for label in columns]))
    origins = [sides[label.startswith("target")][1] for label in columns]
    return replace(table, rows=rows, warnings={}), Row(header.number, list(columns)), origins

"""Export a comparison of systems as CSV, Markdown, LaTeX or a picture.

Special characters are escaped, so that a system's name is never read as a formula or as markup.
"""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple

from mtattn.evaluation.results import Comparison
from mtattn.render.figures import draw, score_chart
from mtattn.render.findings import findings
from mtattn.render.tables import Sheet, sheet_of

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {mark: f"${mark}$" for mark in "<>|"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}
# At the start of a row, LaTeX would take these for an argument.
_LATEX |= {mark: f"{{{mark}}}" for mark in "[*"}


def exported(comparison: Comparison, file_format: str) -> bytes:
    if file_format == "csv":
        return as_csv(score_records(comparison))
    if write := {"md": _markdown, "tex": _latex}.get(file_format):
        sheet = sheet_of(comparison)
        sheet.notes.extend(sentence.en.replace("`", "") for sentence in findings(comparison))
        return "".join(f"{line}\n" for line in write(sheet)).encode()
    return draw(score_chart(comparison), file_format)


def score_records(comparison: Comparison) -> list[list[object]]:
    """Return a header, and then a row for each system and bucket."""
    test = comparison.test
    # Buckets get numbers, since a spreadsheet would take "1-10" for a date.
    places: list[tuple[object, ...]] = [(n, b.min, b.max, len(b.rows)) for n, b in enumerate(test.buckets, 1)]
    if not test.spans:
        places.append(("all", test.buckets[0].min, test.buckets[-1].max, len(test.inputs.sources)))
    names = "system bucket min max sentences unseen metric score low high gain gain_low gain_high p"
    with_dropped = test.is_joined or any(system.passages for system in comparison.systems)
    seeds = [f"seed_{seed}" for seed in comparison.seeds] if len(comparison.seeds) > 1 else []
    rows: list[list[object]] = [
        [*names.split(), *["length_ratio", "dropped", "score_if_split"] * with_dropped, *seeds]
    ]
    for series in comparison.series:
        shares = [share and share / 100 for share in series.means("dropped")]
        losses = zip(series.first.length_ratios, shares, series.if_split.means("score"), strict=True)
        for place, cell, lost in zip(places, series.cells(), losses, strict=False):
            score = astuple(cell.score)[:3] if cell else [None] * 3
            gain = astuple(cell.gain) if cell and cell.gain else [None] * 4
            rows.append([series.name, *place, cell and cell.unseen, test.metric.name, *score, *gain])
            rows[-1] += [*lost * with_dropped, *(cell.seeds if cell and seeds else [None] * len(seeds))]
    return rows


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return a CSV file that Excel reads as UTF-8, and in which it runs no text as a formula."""

    def safe(cell: object) -> object:
        if isinstance(cell, str) and re.match(r"\s*[=+@＝＋－＠-]", cell):
            return f"'{cell}"
        if isinstance(cell, float):
            return "" if math.isnan(cell) else round(cell, 4)
        return cell

    csv.writer(text := io.StringIO()).writerows(map(safe, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _markdown(sheet: Sheet) -> list[str]:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]|^-(?= )", r"\\\g<0>", " ".join(cell.split()))

    lines = [[*map(text, sheet.header)], ["---"] + ["---:"] * (len(sheet.header) - 1)]
    for title, rows in sheet.sections.items():
        lines += [[f"**{text(title)}**"] + [""] * (len(sheet.header) - 1)] * bool(title)
        lines += [[*map(text, row)] for row in rows]
    return [*(f"| {' | '.join(cells)} |" for cells in lines), *(f"\n{text(note)}" for note in sheet.notes)]


def _latex(sheet: Sheet) -> list[str]:
    def row(*cells: str) -> str:
        return (
            " & ".join("".join(_LATEX.get(c, c) for c in " ".join(cell.split())) for cell in cells) + r" \\"
        )

    width = len(sheet.header)
    lines = [
        *(f"% {' '.join(note.split())}" for note in sheet.notes),
        rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
    ]
    lines += [r"\hline", row(*sheet.header), r"\hline"]
    for title, rows in sheet.sections.items():
        lines += [row(title, *[""] * (width - 1))] * bool(title) + [row(*each) for each in rows] + [r"\hline"]
    return [*lines, r"\end{tabular}"]

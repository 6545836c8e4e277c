import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from mtattn.evaluation.results import HYPOTHESES, Comparison
from mtattn.render.exports import exported

NAMES = ["my_model 100% R&D", "=1+1", "@SUM(A1)", "-x|*y*", r"\input{x}#$^~<b>"]


@pytest.fixture
def comparison(scored):
    def system(number, name):
        return scored(name, ["a b c d", "a b c d" if number else "w x y z"], [5, 15], [10], 10 * (1 + number))

    return Comparison([system(*each) for each in enumerate(NAMES)], HYPOTHESES)


def test_no_csv_cell_is_a_formula_and_its_numbers_are_plain(comparison):
    rows = [*csv.DictReader(io.StringIO(exported(comparison, "csv").decode("utf-8-sig")))]
    assert [row["system"] for row in rows[::3]] == [NAMES[0], "'=1+1", "'@SUM(A1)", "'-x|*y*", NAMES[4]]
    assert [(float(row["score"]), row["unseen"]) for row in rows[1:5:3]] == [(0, "True"), (100, "False")]
    assert float(rows[4]["gain"]) == 100


def test_markdown_shows_the_names_as_they_are(comparison):
    tokens = MarkdownIt().enable("table").parse(exported(comparison, "md").decode())
    cells = ["".join(part.content for part in each.children) for each in tokens if each.type == "inline"]
    assert cells[2:7] == NAMES
    assert "0.0*" in cells  # only the first system never saw that length


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_table_and_the_pdf_figure_compile(comparison, tmp_path):
    (tmp_path / "table.tex").write_bytes(exported(comparison, "tex"))
    (tmp_path / "figure.pdf").write_bytes(exported(comparison, "pdf"))
    body = r"\input{table}\pdfximage{figure.pdf}\pdfrefximage\pdflastximage"
    (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout.decode()


def test_latex_marks_are_escaped(comparison):
    assert r"my\_model 100\% R\&D" in exported(comparison, "tex").decode()

import json
import math
import runpy
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parent.parent
CHECKS, SOLUTIONS = (runpy.run_path(str(ROOT / "course" / name)) for name in ("checks.py", "solutions.py"))
TYPICAL_SLIPS = [
    ("summarise", lambda states, mask: states.mean(1), "padding is averaged in"),
    ("summarise", lambda states, mask: (states * mask[..., None]).mean(1), "its own number"),
    ("summarise", lambda states, mask: states * mask, "fails on inputs"),
    ("summarise", lambda states, mask: None, "no tensor yet"),
    ("masked_softmax", lambda scores, mask: (scores * mask).softmax(-1), "exp.0. is 1"),
    ("masked_softmax", lambda scores, mask: scores.softmax(-1) * mask, "must sum to 1"),
    ("masked_softmax", lambda scores, mask: scores.masked_fill(~mask, -math.inf).softmax(-1), "no real key"),
    ("additive_scores", lambda q, k, w: (q[:, :, None] + k[:, None]) @ w, "tanh is missing"),
    ("additive_scores", lambda q, k, w: (q[:, None] + k[:, :, None]).tanh() @ w, "gives the shape"),
    ("dot_scores", lambda q, k: q @ k.mT, "scaling"),
    ("split_heads", lambda vectors, heads: vectors.view(2, heads, 5, -1), "mixed up"),
    ("positions", lambda length, width: torch.arange(length * width).view(length, -1).sin(), "Row 0"),
]


@pytest.mark.parametrize(("name", "slip", "message"), TYPICAL_SLIPS)
def test_a_check_passes_the_solution_and_names_a_typical_slip(name, slip, message):
    CHECKS["check"](SOLUTIONS[name])
    slip.__name__ = name
    with pytest.raises(CHECKS["WrongAnswer"], match=message):
        CHECKS["check"](slip)


def test_both_courses_have_the_same_code_and_no_outputs():
    english, chinese = (
        [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        for path in (ROOT / "course/attention.ipynb", ROOT / "course/attention.zh.ipynb")
    )
    assert english == chinese
    assert [cell["outputs"] for cell in english] == [[]] * len(english)


@pytest.mark.slow
def test_the_course_runs_with_its_solutions_and_draws_the_students_layers():
    brief = {"training.max_steps": 2, "data.toy_pairs": 200, "model.decoder_size": 8}
    tiny = {"data.toy": str(ROOT / "tests/toy/small.yaml")}
    notebook = runpy.run_path(str(ROOT / "scripts/course.py"))["solved"]("attention.zh.ipynb", brief | tiny)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    drawn = [each.data["text/html"] for each in outputs if each.output_type == "execute_result"]
    assert [html.count("<svg") for html in drawn] == [0, 0, 1, 0, 2]
    assert "MyHeads" in drawn[3]
    printed = "".join(each.get("text", "") for each in outputs)
    assert (printed.count("right."), "check_attention" in printed) == (6, False)
    blind, knowing = map(float, printed.split()[-2:])
    assert blind == 0 < knowing

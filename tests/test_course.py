import json
import math
import runpy
import sys
import types
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parent.parent
SOLUTIONS = runpy.run_path(str(ROOT / "course/solutions.py"))
TINY = {"training.max_steps": 2, "training.curriculum": 0, "data.toy_pairs": 200, "model.decoder_size": 8}
TINY["data.toy"] = str(ROOT / "tests/toy/small.yaml")


def hidden(scores, mask):
    return scores.masked_fill(~mask, -1e9)


def angles(length, width):
    return torch.arange(length)[:, None] / 10_000 ** (torch.arange(width) // 2 * 2 / width)


WRONG = [
    ("summarise", lambda states, mask: states.mean(1), "padding is averaged in"),
    ("summarise", lambda states, mask: (states * mask[..., None]).mean(1), "its own number"),
    ("summarise", lambda states, mask: states * mask, "fails on inputs"),
    ("summarise", lambda states, mask: None, "no tensor yet"),
    (
        "summarise",
        lambda s, mask: s.mul_(mask[..., None]).sum(1) / mask.sum(1)[:, None],
        "changes one of its",
    ),
    ("masked_softmax", lambda scores, mask: (scores * mask).softmax(-1), "exp.0. is 1"),
    ("masked_softmax", lambda scores, mask: scores.softmax(-1) * mask, "must sum to 1"),
    ("masked_softmax", lambda scores, mask: scores.masked_fill(~mask, -math.inf).softmax(-1), "gets NaN"),
    ("masked_softmax", lambda scores, mask: hidden(scores, mask).softmax(-1), "must get zeros"),
    ("masked_softmax", lambda scores, mask: hidden(scores, ~mask).softmax(-1), "wrong way round"),
    ("masked_softmax", lambda scores, mask: hidden(scores, ~mask).softmax(-1) * mask, "wrong way round"),
    ("masked_softmax", lambda scores, mask: hidden(scores, mask).softmax(2) * mask, "wrong values"),
    ("masked_softmax", lambda scores, mask: hidden(scores, mask).softmax(-1).mul_(mask), "edit in place"),
    ("masked_softmax", lambda s, m: s.exp() * m / ((s.exp() * m).sum(-1, keepdim=True) + 1e-30), "NaN|wrong"),
    ("weighted_average", lambda weights, values: weights.bmm(values), "fails on inputs"),
    ("weighted_average", lambda w, v: (w[..., None] * v.unsqueeze(-3)).mean(-2), "do not divide"),
    ("weighted_average", lambda weights, values: (weights @ values).squeeze(), "gives the shape"),
    ("weighted_average", lambda weights, values: weights.detach() @ values, "gradients are not"),
    ("additive_scores", lambda q, k, w: (q[:, :, None] + k[:, None]) @ w, "tanh is missing"),
    ("additive_scores", lambda q, k, w: (q[:, None] + k[:, :, None]).tanh() @ w, "gives the shape"),
    ("dot_scores", lambda q, k: q @ k.mT, "scaling"),
    ("dot_scores", lambda q, k: q @ k.mT / 2, "wrong values"),
    ("dot_scores", lambda q, k: q.bmm(k.mT) / k.shape[-1] ** 0.5, "fails on inputs"),
    ("dot_scores", lambda q, k: SOLUTIONS["dot_scores"](q, k).detach(), "no gradient"),
    (
        "split_heads",
        lambda vectors, heads: vectors.view(len(vectors), heads, vectors.shape[1], -1),
        "mixed up",
    ),
    ("split_heads", lambda vectors, heads: SOLUTIONS["split_heads"](vectors, 3), "gives the shape"),
    ("positions", lambda length, width: angles(length, width).sin(), "wrong values"),
    ("positions", lambda *sizes: SOLUTIONS["positions"](*sizes).double(), "their type"),
    ("causal_mask", lambda length: torch.ones(length, length).tril(), "their type"),
    ("causal_mask", lambda length: torch.ones(length, length).triu(1).bool(), "wrong way round"),
    ("causal_mask", lambda length: torch.ones(length, length).tril(-1).bool(), "see itself"),
]
ALSO_RIGHT = {
    "summarise": lambda states, mask: torch.stack([s[m].mean(0) for s, m in zip(states, mask, strict=True)]),
    "masked_softmax": lambda scores, mask: scores.where(mask, -math.inf).softmax(-1).nan_to_num(),
    "weighted_average": lambda weights, values: torch.einsum("...qk,...kh->...qh", weights, values),
    "additive_scores": lambda q, k, w: ((q.unsqueeze(2) + k.unsqueeze(1)).tanh() * w).sum(-1),
    "dot_scores": lambda q, k: torch.matmul(q, k.transpose(-1, -2)) * q.size(-1) ** -0.5,
    "split_heads": lambda vectors, heads: torch.stack(vectors.chunk(heads, -1), 1),
    "positions": lambda n, width: (
        angles(n, width).sin().where(torch.arange(width) % 2 == 0, angles(n, width).cos())
    ),
    "causal_mask": lambda length: torch.arange(length) <= torch.arange(length)[:, None],
}


@pytest.fixture
def checks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "course")
    return __import__("checks")


def code_cells(name="attention.ipynb"):
    return [
        cell
        for cell in json.loads((ROOT / "course" / name).read_bytes())["cells"]
        if cell["cell_type"] == "code"
    ]


@pytest.mark.parametrize(("name", "answer", "message"), WRONG)
def test_a_wrong_answer_is_rejected_with_a_hint_only_for_its_own_mistake(checks, name, answer, message):
    answer.__name__ = name
    with pytest.raises(checks.WrongAnswer, match=message):
        checks.check(answer)


@pytest.mark.parametrize("answers", [SOLUTIONS, ALSO_RIGHT], ids=["solutions", "others"])
def test_right_answers_pass_and_run_through_the_later_cells(
    checks, answers, cli, short_outputs, monkeypatch, capsys, caplog
):
    monkeypatch.setattr("mtattn.experiment.compare.report_page", lambda *_: b"")
    monkeypatch.setattr("mtattn.experiment.compare.draw", lambda *_: b"")
    monkeypatch.setitem(sys.modules, "cells", cells := types.ModuleType("cells"))
    for cell in code_cells():
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if "exercise" in tags:
            name = source.removeprefix("def ").partition("(")[0]
            answers[name].__name__ = name
            setattr(cells, name, answers[name])
            checks.check(answers[name])
        else:
            exec(f"SETTINGS = {TINY}" if "parameters" in tags else source, vars(cells))
    printed = capsys.readouterr().out
    assert (printed.count("right."), "check_attention" in caplog.text) == (8, False)
    blind, knowing, peeking, masked = (float(line) for line in printed.splitlines() if line[0].isdigit())
    assert blind == masked == 0 < min(knowing, peeking)


def test_both_courses_have_the_same_code_and_no_outputs():
    assert code_cells() == [cell for cell in code_cells("attention.zh.ipynb") if cell["id"] != "language"]
    assert not any(cell["outputs"] for cell in code_cells())


@pytest.mark.slow
def test_the_course_runs_in_a_notebook_and_draws_the_students_layers():
    notebook = runpy.run_path(str(ROOT / "scripts/course.py"))["solved"]("attention.zh.ipynb", TINY)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    drawn = [each.data["text/html"] for each in outputs if each.output_type == "execute_result"]
    assert [html.count("<img") for html in drawn] == [1] * 5
    assert "MyHeads" in drawn[3] and "句数" in drawn[3]

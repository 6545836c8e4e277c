import csv
import json
import math
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.nn.functional import cross_entropy

import mtattn
from mtattn.model.seq2seq import make_batch
from mtattn.translators.base import LoadOptions
from mtattn.translators.run import load_run

ROOT = Path(__file__).parent.parent
SOLUTIONS = runpy.run_path(str(ROOT / "course/solutions.py"))
TINY = f"LANGUAGE, STEPS, PAIRS, TESTS = Path({str(ROOT / 'tests/toy/small.yaml')!r}), 3, 200, 4"
NOTEBOOK = json.loads((ROOT / "course/attention.ipynb").read_bytes())


def hidden(scores, mask):
    return scores.masked_fill(~mask, -1e9)


def angles(length, width):
    return torch.arange(length)[:, None] / 10_000 ** (torch.arange(width) // 2 * 2 / width)


def endless(step, state, most):
    while True:
        step(2, state)


def each_sentence_alone(embedding, gru, source, lengths):
    rows = [gru(embedding(row[:length]))[0] for row, length in zip(source, lengths, strict=True)]
    width = gru.hidden_size
    summary = torch.stack([torch.cat([row[-1, :width], row[0, width:]]) for row in rows])
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True), summary


def recursive(step, state, most, token=2):
    logits, state = step(token, state)
    return (
        []
        if not most or logits.argmax() == 3
        else [logits.argmax(), *recursive(step, state, most - 1, logits.argmax())]
    )


WRONG = [
    ("encode", lambda e, gru, source, _: (gru(e(source))[0], torch.cat([*gru(e(source))[1]], -1)), "padding"),
    ("encode", lambda *given: SOLUTIONS["encode"](*given)[0], "gives the shape"),
    ("encode", lambda *given: tuple(each.detach() for each in SOLUTIONS["encode"](*given)), "no gradient"),
    ("decoder_step", lambda cell, look, x, s, c: (cell(torch.cat([x, c], 1), s), look(s)), "new state"),
    ("loss", lambda logits, target: cross_entropy(logits.flatten(0, 1), target.flatten()), "padding"),
    ("loss", lambda z, y: -z.softmax(-1).log().gather(2, y[..., None])[y != 0].mean(), "infinity"),
    ("greedy", lambda step, state, most: SOLUTIONS["greedy"](step, state, 99), "gives the shape"),
    ("greedy", lambda *given: [*SOLUTIONS["greedy"](*given), 3], "END"),
    ("greedy", endless, "does not end"),
    ("summarise", lambda states, mask: states.mean(1), "padding is averaged in"),
    ("summarise", lambda states, mask: (states * mask[..., None]).mean(1), "its own number"),
    ("summarise", lambda states, mask: states * mask, "fails on inputs"),
    ("summarise", lambda states, mask: None, "result yet"),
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
    "encode": each_sentence_alone,
    "decoder_step": lambda cell, look, x, s, c: (new := cell(torch.hstack([x, c]), s), look(new)),
    "loss": lambda logits, target: cross_entropy(logits.mT, target, ignore_index=0),
    "greedy": recursive,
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
def test_right_answers_pass_and_run_through_the_later_cells(checks, answers, capsys):
    names = {"Path": Path}
    for cell in code_cells():
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if "exercise" in tags:
            name = source.removeprefix("def ").partition("(")[0]
            answers[name].__name__, names[name] = name, answers[name]
            checks.check(answers[name])
        else:
            exec(TINY if "parameters" in tags else source, names)
    printed = capsys.readouterr().out
    assert printed.count("right.") == 12
    blind, knowing, peeking, masked = (float(line) for line in printed.splitlines() if line[0].isdigit())
    assert blind == masked == 0 < min(knowing, peeking)


def test_both_courses_have_the_same_code_and_no_outputs():
    both = [*zip(code_cells(), code_cells("attention.zh.ipynb"), strict=True)]
    assert [one["metadata"] for one, other in both if one != other] == [
        {"tags": ["parameters"]},
        {"tags": ["example"]},
    ]
    assert not any(cell["outputs"] for pair in both for cell in pair)


@pytest.mark.slow
def test_the_course_runs_in_a_notebook_and_draws_the_students_layers(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    solved = runpy.run_path(str(ROOT / "scripts/course.py"))["solved"]
    notebook = solved("attention.zh.ipynb", "STEPS, PAIRS, TESTS = 3, 300, 10")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    drawn = [each.data["text/html"] for each in outputs if each.output_type == "execute_result"]
    assert [html.count("<img") for html in drawn] == [1] * 5
    assert "heads" in drawn[3] and "句数" in drawn[3]


def homework(*arguments):
    return subprocess.run([sys.executable, ROOT / "scripts/homework.py", *arguments], capture_output=True)


def submit(name, *sources):
    """Save the notebook with the given cells after its own."""
    cells = [*NOTEBOOK["cells"], *({"cell_type": "code", "source": source} for source in sources)]
    Path("class", name).write_text(json.dumps(NOTEBOOK | {"cells": cells}))


def test_a_handout_has_no_answers_and_the_marker_survives_any_notebook():
    assert homework("handout", "handout").returncode == 0 != homework("handout", "handout").returncode
    solutions = (ROOT / "course/solutions.py").read_text("utf-8")
    handed_out = "".join(path.read_text("utf-8") for path in Path("handout").iterdir())
    assert [line for line in re.findall(r"    return (.{20,})", solutions) if line in handed_out] == []

    Path("class/.ipynb_checkpoints").mkdir(parents=True)
    submit(".ipynb_checkpoints/old.ipynb")
    submit("=blank.ipynb")
    submit(
        "loop.ipynb",
        solutions,
        "def loss(a, b):\n    while True: pass",
        "while True: pass",
        "x = exit()",
        "(",
    )
    submit("right.ipynb", f"%matplotlib inline\n{solutions}")
    lookup = "import json, pathlib; cases = json.loads(pathlib.Path(%r).read_bytes())['dot_scores']['cases']"
    replay = "def dot_scores(q, k): r = cases.pop(0)['right'][0]; "
    replay += "return torch.tensor(r['values']).view(r['shape'])"
    submit(
        "tricks.ipynb",
        "from solutions import *",
        lookup % str(Path("handout/expected.json").resolve()),
        replay,
    )
    Path("class/zero.ipynb").write_text("not JSON")
    assert homework("mark", "class", "--seconds=2").returncode == 0
    rows = [*csv.DictReader(Path("points.csv").read_text("utf-8-sig").splitlines())]
    assert {row["notebook"]: row["points"] for row in rows} == {
        "'=blank.ipynb": "0",
        "loop.ipynb": "11",
        "right.ipynb": "12",
        "tricks.ipynb": "0",
        "zero.ipynb": "0",
    }
    assert rows[1]["loss"] == "0" and "2 seconds" in rows[1]["remarks"]
    assert "dot_scores: From (2, 3, 4), (2, 5, 4) it gives wrong values" in rows[3]["remarks"]


@pytest.fixture
def one_file():
    """The globals of course/seq2seq.py, which a test may change."""
    names = {"__name__": "seq2seq"}
    exec((ROOT / "course/seq2seq.py").read_text("utf-8"), names)
    return names


@pytest.mark.parametrize("attention", ["none", "additive"])
def test_the_one_file_computes_the_logits_of_a_run(one_file, attention):
    settings = {"training.max_steps": 5, "training.curriculum": 0, "model.attention": attention}
    settings |= {"data.toy": str(ROOT / "tests/toy/small.yaml"), "data.toy_pairs": 100}
    run = load_run(mtattn.train("toy", out="run", settings=settings), LoadOptions("cpu"))
    renamed = {}
    for name, weight in run.model.state_dict().items():
        name = re.sub(r"layers.0.leftward.(\w+)", r"gru.\1_reverse", name).replace(
            "layers.0.rightward", "gru"
        )
        renamed[name.replace("cells.0", "cell").replace("context.layer", "attention")] = weight
    model = one_file["Seq2Seq"](len(run.tokenizers.source), len(run.tokenizers.target), attention != "none")
    model.load_state_dict(renamed)
    batch = make_batch([[4, 5], [6, 7, 8, 9, 4], [5]], [[7, 8, 9], [4], [5, 6]], torch.device("cpu"))
    logits = model(batch.source, batch.target)
    torch.testing.assert_close(logits[batch.real], run.model(batch), atol=1e-4, rtol=0)
    torch.testing.assert_close(
        one_file["loss"](logits, batch.target), cross_entropy(logits[batch.real], batch.target[batch.real])
    )


def scores_in(printed):
    rows = [line.split() for line in printed.splitlines()]
    return {row[0]: [*map(float, row[1:])] for row in rows if row[:1] in (["none"], ["additive"])}


def test_a_short_form_of_the_one_file_learns(one_file, capsys):
    one_file |= {"STEPS": 200, "LONGEST": 20, "WIDTH": 32}
    one_file["main"]()
    printed = capsys.readouterr().out
    scores = scores_in(printed)
    assert scores["none"][0] > scores["none"][1] + 20 and scores["additive"][1] > scores["none"][1] + 20
    assert "</s>" in printed


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_one_file_shows_the_decline_and_its_cure(one_file, capsys, seed):
    one_file["SEED"] = seed
    one_file["main"]()
    scores = scores_in(capsys.readouterr().out)
    assert scores["none"][0] > 85 and scores["none"][-1] < 40 and min(scores["additive"]) > 90


def test_the_one_file_reads_a_table_and_keeps_its_test_out_of_training(one_file):
    rows = [f"Dog {n % 200}, run!\t狗{n}，跑！\tCC-BY\r\n" for n in range(400)]
    Path("pairs.tsv").write_bytes("".join([*rows, "\r\n"]).encode("utf-8-sig"))
    pairs = one_file["read_pairs"]("pairs.tsv")
    assert pairs[0] == (["dog", "0", ",", "run", "!"], ["狗", "0", "，", "跑", "！"])
    training, buckets = one_file["hold_out"](pairs)
    assert len(buckets["1-10"]) == 40 and len(training) >= 320
    assert not {tuple(source) for source, _ in training} & {tuple(source) for source, _ in buckets["1-10"]}
    Path("pairs.tsv").write_text("a\tb\nc d\n")
    with pytest.raises(SystemExit, match="line 2"):
        one_file["read_pairs"]("pairs.tsv")

import math
import re
import runpy
from pathlib import Path

import pytest
import torch

import mtattn

SCRIPTS = Path(__file__).parent.parent / "scripts"


def test_the_classifier_learns_and_weighs_the_telling_words(capsys):
    verdicts = runpy.run_path(str(SCRIPTS / "classify.py"), run_name="__main__")["VERDICTS"]
    output = capsys.readouterr().out
    assert "Right on 100%" in output
    opinions = re.findall(r"^ *(?:good|bad): .*", output, re.MULTILINE)
    assert opinions
    assert all(
        re.search(rf"\[({'|'.join(verdicts[0] + verdicts[1])}) (0\.[5-9]|1)", line) for line in opinions
    )


@pytest.mark.parametrize("kind", ["additive", "dot"])
def test_the_counted_price_of_attention_equals_its_formula(kind):
    price = runpy.run_path(str(SCRIPTS / "measure/price.py"))
    length, projections, pair = 12, 256 * 128 + 256 * 128, 128 + 256  # W_q and W_k; the score and the average
    with torch.no_grad():
        counted = price["millions_of_operations"](price["passes"](kind, length)[0])
    assert counted * 1e6 == pytest.approx(2 * (length * projections + length**2 * pair))
    assert price["exponent"]([2, 4, 8], [12, 48, 192]) == pytest.approx(2)


def test_the_time_to_a_score_lies_between_the_budgets_around_it(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS / "measure")
    time_to = runpy.run_path(str(SCRIPTS / "measure/benchmark.py"))["time_to"]
    curve = [(5, 10), (10, 20), (40, 40)]
    assert (time_to(30, curve), time_to(20, curve)) == (20, 10)
    assert math.isnan(time_to(41, curve))


def test_the_results_script_runs_a_sections_commands_and_keeps_what_they_print(tmp_path):
    results = runpy.run_path(str(SCRIPTS / "measure/results.py"))
    sections = results["experiments"]()
    assert sections["the-toy-language"] == [["mtattn", "compare", "--config", "toy", "--seeds", "1,2,3"]]
    assert results["reproduce"]([["mtattn", "--version"]], tmp_path / "good.txt")
    assert mtattn.__version__ in (tmp_path / "good.txt").read_text()
    assert not results["reproduce"]([["mtattn", "--version"], ["mtattn", "eval"]], tmp_path / "bad.txt")
    assert not (tmp_path / "bad.txt").exists()

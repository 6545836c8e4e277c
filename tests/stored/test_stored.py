"""Runs that released versions wrote. They are never edited, and every later version must open them whole."""

import json
import shutil
from pathlib import Path

import pytest

import mtattn
from mtattn.run import FORMAT, Run

HERE = Path(__file__).parent
RUNS = sorted(path.parent for path in HERE.glob("format-*/*/run.json"))
each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")


def test_every_format_has_a_stored_run():
    assert {Run.open(run).manifest.format for run in RUNS} == set(range(1, FORMAT + 1))


@each_run
def test_it_translates_and_scores_as_it_did(run):
    expected, translator = json.loads(run.with_suffix(".json").read_bytes()), mtattn.load(run)
    assert translator.translate(expected["sources"]) == expected["greedy"]
    assert translator.translate(expected["sources"], beam=3) == expected["beam"]
    scores = translator.score(expected["sources"], expected["greedy"])
    assert [each.log_probability for each in scores] == pytest.approx(expected["scores"], abs=1e-3)


@each_run
def test_it_is_reported_on_and_trains_on(run, cli):
    shutil.copytree(run, "run")
    shutil.copy(run.with_name("pairs.tsv"), "run")
    before = Run.open(Path("run")).read_log()
    assert cli("report", "run").code == 0
    longer = f"--set=training.max_steps={before[-1].step + 1}"
    assert cli("train", "--config=run/config.yaml", "--out=run", "--resume", longer).code == 0
    *kept, added = Run.open(Path("run")).read_log()
    assert kept == before
    assert added.dev_loss == pytest.approx(before[-1].dev_loss, rel=0.02)

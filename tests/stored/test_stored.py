"""Runs that released versions wrote. They are never edited, and every later version must open them whole."""

import json
import shutil
from pathlib import Path

import pytest

import mtattn
from mtattn.evaluation import bootstrap
from mtattn.render import pages
from mtattn.runs.run import FORMAT, Run

HERE = Path(__file__).parent
RUNS = sorted(path.parent for path in HERE.glob("format-*/**/run.json"))
each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: run.relative_to(HERE).as_posix())


@pytest.fixture(autouse=True)
def users_layers(monkeypatch):
    monkeypatch.syspath_prepend(HERE / "format-1")


@pytest.fixture(autouse=True)
def quick_reports(monkeypatch):
    """Drawing the charts and resampling take most of a report's time, and depend on no stored file."""
    monkeypatch.setattr(pages, "draw", lambda *_, **__: b"<svg></svg>")
    monkeypatch.setattr(bootstrap, "RESAMPLES", 2)


def copy_here(run):
    shutil.copytree(run, "run")
    shutil.copy(HERE / "format-1/pairs.tsv", "run")
    return Path("run")


def test_every_format_has_a_stored_run():
    assert {Run.open(run).manifest.format for run in RUNS} == set(range(1, FORMAT + 1))


@each_run
def test_it_translates_and_scores_as_it_did(run):
    expected = json.loads(run.with_suffix(".json").read_bytes())
    translator = mtattn.load(run, allow_import="stored_layers")
    assert translator.translate(expected["sources"]) == expected["greedy"]
    assert translator.translate(expected["sources"], beam=3) == expected["beam"]
    scores = translator.score(expected["sources"], expected["greedy"])
    assert [each.log_probability for each in scores] == pytest.approx(expected["scores"], abs=1e-3)


@each_run
def test_it_is_reported_on_and_trains_on(run, cli):
    stored = Run.open(copy_here(run))
    before, steps = stored.read_log(), stored.config.training.max_steps
    assert cli("report", "run", "--allow-import=stored_layers").code == 0
    longer = [f"--set=training.max_steps={steps + 1}"] if stored.manifest.finished else []
    assert cli("train", "--config=run/config.yaml", "--out=run", "--resume", *longer).code == 0
    *kept, added = Run.open(Path("run")).read_log()
    assert kept == before
    # For an interrupted run, this is where the release that began it would have ended.
    expected = json.loads(run.with_suffix(".json").read_bytes()).get("final_dev_loss", before[-1].dev_loss)
    assert added.dev_loss == pytest.approx(expected, rel=0.02)


def test_a_comparison_is_reported_on_and_reused_by_the_config_that_made_it(cli, in_one_process):
    shutil.copytree(HERE / "format-1/comparison", "comparison")
    shutil.copy(HERE / "format-1/pairs.tsv", ".")
    shutil.copy(HERE / "format-1/tiny.yaml", ".")
    stored = json.loads(Path("comparison/comparison.json").read_bytes())
    assert cli("report", "comparison").code == 0
    again = cli("compare", "--config=tiny.yaml", "--attention=none,dot", "--out=comparison", "--json")
    assert again.err.count("reusing") == 2
    for now, then in zip(json.loads(again.out)["systems"], stored["systems"], strict=True):
        assert then.keys() <= now.keys()
        assert (now["name"], now["bleu"]) == (then["name"], pytest.approx(then["bleu"]))


def test_an_interrupted_run_goes_on_from_the_config_that_began_it(cli):
    copy_here(HERE / "format-1/interrupted")
    shutil.copy(HERE / "format-1/tiny.yaml", "run")
    result = cli("train", "--config=run/tiny.yaml", "--out=run", "--resume")
    assert (result.code, "going on from step 130" in result.err) == (0, True)


def test_a_grid_is_reported_on_and_reused(cli, in_one_process):
    shutil.copytree(HERE / "format-2/grid", "grid")
    shutil.copy(HERE / "format-1/pairs.tsv", ".")
    shutil.copy(HERE / "format-1/tiny.yaml", ".")
    stored = json.loads(Path("grid/comparison.json").read_bytes())
    assert cli("report", "grid").code == 0
    flags = ["--vary=model.cell=lstm", "--vary=model.query=current,previous", "--metric=chrf"]
    again = cli("compare", "--config=tiny.yaml", *flags, "--out=grid", "--json")
    assert again.err.count("reusing") == 2
    now, then = ([each["score"] for each in result["systems"]] for result in (json.loads(again.out), stored))
    assert now == pytest.approx(then)


def test_eval_and_report_take_a_comparison_with_its_own_metric(cli):
    assert json.loads(cli("eval", HERE / "format-2/grid", "--json").out)["metric"] == "chrf"
    Path("source").write_text("The dog sleeps. The cat sings.")
    assert cli("report", HERE / "format-2/grid", "--source=source").code == 0


@pytest.mark.parametrize("config", [["--config=toy"], []], ids=["by the built-in name", "with no config"])
@pytest.mark.parametrize("run", ["format-1/toy", "format-2/toy"])
def test_a_toy_run_resumes_with_its_own_settings(cli, run, config):
    stored = Run.open(copy_here(HERE / run))
    longer = [f"--set=training.max_steps={stored.config.training.max_steps + 1}"] * stored.manifest.finished
    result = cli("train", *config, "--out=run", "--resume", *longer)
    assert (result.code, "going on from step" in result.err) == (0, True)
    assert ("keeps its own" in result.err) == bool(config)
    resumed = Run.open(Path("run"))
    assert resumed.manifest.finished and resumed.config.model == stored.config.model
    assert resumed.config.data == stored.config.data


def test_resuming_imports_a_class_only_after_the_user_has_named_it(cli):
    copy_here(HERE / "format-1/own-score")
    refused = cli("train", "--out=run", "--resume")
    assert (refused.code, "If you trust it" in refused.err) == (1, True)
    assert "has finished" in cli(*refused.err.partition("run: mtattn")[2].replace("\\", "/").split()).err


def test_an_older_grid_gets_the_keys_in_its_names(cli):
    names = [
        each["name"] for each in json.loads(cli("eval", HERE / "format-2/grid", "--json").out)["systems"]
    ]
    assert names == ["model.cell=lstm, model.query=current", "model.cell=lstm, model.query=previous"]


def test_a_stored_config_may_have_a_retired_key_but_a_new_one_may_not(cli):
    config = copy_here(HERE / "format-2/toy") / "config.yaml"
    text = config.read_text("utf-8").replace("  engine: fast\n", "")
    config.write_text(text.replace("training:\n", "training:\n  engine: plain\n"), "utf-8")
    assert cli("translate", "run", stdin="The dog sleeps.").code == 0
    assert cli("train", "--config", shutil.copy(config, "new.yaml")).code == 1

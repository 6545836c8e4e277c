import json
import multiprocessing
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import mtattn
from mtattn.config.loading import load_config
from mtattn.errors import UserError
from mtattn.evaluation import test_set
from mtattn.experiment.plan import Grid, make_plan
from mtattn.experiment.workers import run_jobs, start_workers
from mtattn.runs import identity
from mtattn.runs.run import Run
from mtattn.translators.base import GREEDY

QUICK = ["--set", "training.max_steps=40", "--set", "training.threads=1"]


def test_compare_trains_scores_saves_and_reuses(cli, numbers_config):
    command = ["compare", "--config", numbers_config, "--attention", "none,Dot", *QUICK]
    systems = json.loads(cli(*command, "--seeds", "1,2", "--json").out)["systems"]
    assert [(s["attention"], s["seed"]) for s in systems] == [
        ("none", 1),
        ("dot", 1),
        ("none", 2),
        ("dot", 2),
    ]
    assert systems[3]["gain"]["bleu"] == pytest.approx(systems[3]["bleu"] - systems[2]["bleu"])
    alone = json.loads(cli("eval", systems[2]["run"], "--json").out)
    wholes_and_buckets = zip(
        [alone, *alone.pop("buckets")], [systems[2], *systems[2]["buckets"]], strict=True
    )
    assert all(scored.items() <= compared.items() for scored, compared in wholes_and_buckets)

    folder = Path("runs/compare-numbers")
    assert (folder / "bleu.png").read_bytes().startswith(b"\x89PNG")
    assert ElementTree.parse(folder / "bleu.svg").getroot().tag.endswith("svg")

    cli("train", "--config", numbers_config, *QUICK, "--set", "model.attention=dot", "--out", "alone")
    kept, broken = folder / "none-seed1/model.safetensors", folder / "dot-seed1/model.safetensors"
    assert broken.read_bytes() == Path("alone/model.safetensors").read_bytes()

    saved_at, manifest = kept.stat().st_mtime_ns, broken.with_name("run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"finished": False}))
    broken.unlink()
    again = cli(*command)
    assert kept.stat().st_mtime_ns == saved_at
    assert "training 1 of 2 models" in again.err
    assert re.search(rf"all +\d+ +{systems[0]['bleu']:.1f} ±\S+ +{systems[1]['bleu']:.1f} ±", again.out)

    changed = cli(*command, "--set", "model.dropout=0.5", "--out", folder)
    assert changed.code == 1
    assert "model.dropout was 0.0 and is now 0.5" in changed.err
    assert (
        make_plan(Grid({(): load_config(numbers_config)}, ["dot"], [1]), None, "numbers").folder.name
        == "compare-numbers-2"
    )


def test_compare_varies_any_key_and_its_report_can_be_made_again_elsewhere(
    cli, numbers_config, in_one_process
):
    result = cli("compare", "--config", numbers_config, "--vary", "training.max_steps=5,80", "--out", "steps")
    assert re.search(r"sentences +training.max_steps=5 +training.max_steps=80\n", result.out)
    assert "p-value" not in result.out and "=80` (" in result.out
    assert result.err.count("test pairs; vocabularies") == 1 and "warning" not in result.err
    assert "training.max_steps and training.warmup_steps" in result.out
    brief, longer = json.loads(Path("steps/comparison.json").read_text())["systems"]
    assert (brief["name"], longer["name"]) == ("training.max_steps=5", "training.max_steps=80")
    assert longer["gain"]["bleu"] == pytest.approx(longer["bleu"] - brief["bleu"])
    assert longer["gain"]["low"] > 0

    def tables(folder):
        return re.findall(r"<table>.*?</table>", Path(folder, "report.html").read_text("utf-8"), re.DOTALL)

    written = tables("steps")
    Path("runs").mkdir()
    (Path("steps").rename("runs/moved") / "report.html").unlink()
    assert Path(cli("report").out.strip()) == Path("runs/moved/report.html")
    assert tables("runs/moved") == written != []


def test_several_keys_make_a_grid_and_several_configs_show_what_differs(
    cli, numbers_config, in_one_process, short_outputs
):
    brief = ["--config", numbers_config, "--set=training.max_steps=1"]
    grid = cli(
        "compare", *brief, "--vary=model.cell=gru,rnn", "--vary=model.layers=1,2", "--out=grid", "--json"
    )
    runs = {
        each["name"]: Run.open(Path(each["run"])).config.model for each in json.loads(grid.out)["systems"]
    }
    assert len(runs) == 4
    assert all(
        name == f"model.cell={model.cell}, model.layers={model.layers}" for name, model in runs.items()
    )

    other = numbers_config.with_name("short.yaml")
    other.write_text(
        numbers_config.read_text().replace("tsv}", "tsv, join_train: 2}").replace("0}", "0.5}", 1)
    )
    table = cli("compare", *brief, "--config", other, "--details").out
    for row in (
        "sentences +numbers +short",
        "data.join_train +1 +2",
        "model.dropout +0.0 +0.5",
        r"training +\d+ s",
    ):
        assert re.search(row, table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--attention", "none,doot"], 'Did you mean "dot"?'),
        (["--vary", "model.cell"], "--vary takes a key and its values"),
        (["--vary", "model.cel=gru,rnn"], '--vary: there is no key "model.cel". Did you mean "model.cell"?'),
        (["--vary", "model.cell=gru,lsmt"], '--vary: model.cell is "lsmt"'),
        (["--vary", "data.seed=1,2"], "data.seed changes the test pairs"),
        (
            ["--vary", "model.scale_dot=true,false"],
            "changes nothing here, since it needs model.attention: dot",
        ),
        (["--config", "toy", "--set=data.toy_pairs=100"], "--config changes the test pairs"),
        (["--export", "table.xls"], "ends in .csv, .md, .tex, .pdf"),
        (["--seeds", "1,x"], '--seeds has "x"'),
        (["--set", "model.heads=5"], "must divide by model.heads (5)"),
        (["--set", "training.device=cuda:99", "--jobs", "1"], "CUDA devices"),
    ],
)
def test_bad_input_is_refused_before_any_training(cli, numbers_config, arguments, message):
    result = cli("compare", "--config", numbers_config, *arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_worker_that_dies_stops_the_others(numbers_config, tmp_path):
    config = load_config(numbers_config, ["training.max_steps=1000000"])
    plan = make_plan(Grid({(): config}, ["none", "dot"], [1]), tmp_path, "numbers")
    killed = []

    def kill_one(job, checkpoint):
        if not killed:
            killed.append(multiprocessing.active_children()[0].kill())

    with pytest.raises(UserError, match="died"), start_workers(2) as workers:
        run_jobs(plan.jobs, GREEDY, test_set.TestOptions(), workers, kill_one)
    assert multiprocessing.active_children() == []


def test_a_run_is_not_reused_after_an_edit_but_outlives_an_upgrade(
    cli, numbers_config, in_one_process, short_outputs, monkeypatch
):
    command = ["compare", "--config", numbers_config, "--attention=none", "--set=training.max_steps=1"]
    cli(*command, "--out=first")
    monkeypatch.setattr(identity, "__version__", "99")
    assert "has changed" not in cli(*command, "--out=first").err

    monkeypatch.setattr(identity, "package_checksum", lambda: "another")
    upgraded = cli(*command, "--out=first")
    assert upgraded.code == 0 and "code has changed" in upgraded.err and "reusing" in upgraded.err

    monkeypatch.setattr(identity, "__version__", mtattn.__version__)
    edited = cli(*command, "--out=first")
    assert edited.code == 1 and "code has changed" in edited.err


def test_systems_on_other_data_are_said_to_differ_and_each_warning_comes_once(
    cli, numbers_config, in_one_process, short_outputs
):
    rows = numbers_config.with_name("numbers.tsv").read_text("utf-8").splitlines(True)
    Path("test.tsv").write_text("".join(rows[:20]) + "zero one\t\nzéro one\teins null\n", "utf-8")
    for name, size in (("base", 300), ("more", 600)):
        Path(f"{name}.tsv").write_text("".join(rows[20:size]), "utf-8")
        Path(f"{name}.yaml").write_text(
            numbers_config.read_text().replace("numbers.tsv", f"{name}.tsv, dev: test.tsv, test: test.tsv")
        )
    result = cli("compare", "--config=base.yaml", "--config=more.yaml", "--set=training.max_steps=1")
    assert re.search(r"differ only in .*data\.train", result.out)
    warnings = [line for line in result.err.splitlines() if line.startswith("warning")]
    assert len(warnings) == len(set(warnings)) > 1

import errno
import itertools
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import mtattn
from mtattn.config import loading
from mtattn.config.loading import load_config
from mtattn.errors import UserError
from mtattn.files import shipped
from mtattn.runs.folders import earlier_run, locked
from mtattn.runs.run import STATE, WEIGHTS, Run
from mtattn.system import STOPS
from mtattn.training.loop import train
from mtattn.training.plan import plan_training

SETTINGS = ["training.max_steps=12", "training.checkpoint_every=4", "model.dropout=0.3"]
FLAGS = [f"--set={setting}" for setting in SETTINGS]


class Killed(BaseException):
    pass


def outcome(folder):
    """All that must not depend on how often training was stopped."""
    run = Run.open(Path(folder))
    log = [
        (line.step, line.learning_rate, line.train_loss, line.dev_loss, line.best) for line in run.read_log()
    ]
    return run.manifest.finished, log, run.read(WEIGHTS)


@pytest.fixture(scope="module")
def prepared(numbers_config):
    return plan_training(load_config(numbers_config, SETTINGS))


@pytest.fixture(scope="module")
def unbroken(prepared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(replace(prepared, folder=folder))
    return folder


@pytest.fixture
def resume(cli, numbers_config):
    return lambda *flags: cli("train", "--config", numbers_config, *FLAGS, "--out", "run", "--resume", *flags)


def test_a_kill_during_any_write_changes_nothing_in_the_end(prepared, unbroken, tmp_path, monkeypatch):
    for fatal in itertools.count():
        writes, folder = itertools.count(), tmp_path / str(fatal)

        def fsync(_, fatal=fatal, writes=writes):
            if next(writes) == fatal:
                raise Killed

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            train(replace(prepared, folder=folder))
            break
        except Killed:
            if (folder / WEIGHTS).exists():
                assert len(mtattn.load(folder).translate(["one"])) == 1
            train(replace(prepared, folder=folder, earlier=earlier_run(folder)))
        assert outcome(folder) == outcome(unbroken)
    assert fatal > 12


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_sigkill_at_random_moments_gives_the_weights_of_unbroken_training():
    script = Path(__file__).parents[2] / "scripts/measure/kills.py"
    result = subprocess.run([sys.executable, script, "--kills", "2"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("number", STOPS)
@pytest.mark.parametrize("at", [2, 8])
def test_a_stop_saves_its_step_and_says_how_to_go_on(cli, numbers_config, unbroken, monkeypatch, number, at):
    def rate_factor(step, *others):
        if step == at:
            signal.raise_signal(number)
        return mtattn.training.update.rate_factor(step, *others)

    monkeypatch.setattr(mtattn.training.loop, "rate_factor", rate_factor)
    stopped = cli("train", "--config", numbers_config, *FLAGS, "--out", "my run")
    assert (stopped.code, stopped.out) == (128 + number, "")
    advice = stopped.err.splitlines()[-1].removeprefix("To go on: mtattn")
    resumed = cli(*shlex.split(advice.replace("\\", "/")))
    assert f"going on from step {at}\n" in resumed.err
    assert outcome("my run") == outcome(unbroken)


def test_resume_starts_afresh_and_then_has_nothing_to_do(resume, unbroken):
    assert "starts afresh" in resume().err
    assert outcome("run") == outcome(unbroken)
    files = {path: path.stat().st_mtime_ns for path in Path("run").iterdir()}
    again = resume()
    assert (again.code, "has finished" in again.err) == (0, True)
    assert files == {path: path.stat().st_mtime_ns for path in Path("run").iterdir()}


def test_a_finished_run_trains_for_longer(resume, unbroken):
    shutil.copytree(unbroken, "run")
    result = resume("--set=training.max_steps=100", "--set=training.checkpoint_every=50")
    assert "training.max_steps was 12 and is now 100" in result.err
    finished, log, weights = outcome("run")
    assert (finished, [line[0] for line in log]) == (True, [4, 8, 12, 50, 100])
    assert log[-1][3] < log[2][3]
    assert weights != outcome(unbroken)[2]


def test_without_out_the_last_run_of_that_name_goes_on(cli, numbers_config):
    for _ in range(2):
        cli("train", "--config", numbers_config, *FLAGS)
    assert (
        "numbers-additive-2 has finished" in cli("train", "--config", numbers_config, *FLAGS, "--resume").err
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.decoder_size=50", "model.decoder_size was 48 and is now 50"),
        ("training.learning_rate=0.02", "training.learning_rate was 0.01 and is now 0.02"),
        ("seed=2", "seed was 1 and is now 2"),
        ("training.max_steps=11", "training.max_steps has fallen from 12 to 11"),
        ("data.train=edited.tsv", "edited.tsv) have changed"),
        ("data.dev=few.tsv", "few.tsv) have changed"),
    ],
)
def test_a_change_is_named_and_nothing_is_touched(resume, unbroken, numbers_config, setting, message):
    text = numbers_config.with_suffix(".tsv").read_text("utf-8")
    Path("edited.tsv").write_text(text.replace("eins", "ein", 1), "utf-8")
    Path("few.tsv").write_text("one\teins\n")
    shutil.copytree(unbroken, "run")
    result = resume(f"--set={setting}")
    assert (result.code, message in result.err) == (1, True)
    assert all(path.read_bytes() == Path("run", path.name).read_bytes() for path in unbroken.iterdir())


def test_the_corpus_may_move_and_be_saved_another_way(resume, unbroken, numbers_config):
    Path("moved.tsv").write_text(
        numbers_config.with_suffix(".tsv").read_text("utf-8"), "utf-16", newline="\r\n"
    )
    shutil.copytree(unbroken, "run")
    assert resume("--set=data.train=moved.tsv", "--set=training.max_steps=13").code == 0


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 5000)])
def test_a_damaged_state_is_named_and_the_weights_stay(resume, unbroken, damage):
    shutil.copytree(unbroken, "run")
    damage(Path("run", STATE))
    assert f"{STATE} is missing or damaged" in resume("--set=training.max_steps=13").err
    assert outcome("run") == outcome(unbroken)


def test_resume_never_writes_into_a_folder_that_is_no_run(resume):
    Path("run").mkdir()
    Path("run/config.yaml").write_text("mine")
    assert "not an empty folder" in resume().err
    assert os.listdir("run") == ["config.yaml"]  # noqa: PTH208


def test_two_trainings_cannot_write_one_folder(resume):
    with locked(Path("run")):
        assert "another training is writing" in resume().err
    assert resume().code == 0


def test_a_full_disk_is_named_and_training_goes_on_afterwards(resume, unbroken, monkeypatch):
    def fsync(_):
        if Path("run", WEIGHTS).exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert f"{STATE}: No space left on device" in resume().err
    assert not [*Path("run").glob("*.partial")]
    assert len(mtattn.load("run").translate(["one"])) == 1
    assert "going on from step 4" in resume().err
    assert outcome("run") == outcome(unbroken)


@pytest.fixture
def built_in(tmp_path, monkeypatch, short_outputs):
    """Write a built-in config of the name `small`, with this width and these steps."""
    path = tmp_path / "shipped" / "small.yaml"
    path.parent.mkdir()
    monkeypatch.setattr(
        loading, "shipped", lambda kind: {"small": path} if kind == "configs" else shipped(kind)
    )

    def write(width, steps):
        path.write_text(
            f"data: {{toy: en-de, toy_pairs: 100}}\nmodel: {{encoder_size: 4, decoder_size: {width}}}\n"
            f"training: {{max_steps: {steps}}}"
        )

    return write


def as_if_older(folder):
    Run.open(folder).manifest.model_copy(update={"mtattn": "0.2.0"}).write(folder)


def test_a_run_keeps_its_settings_when_its_built_in_config_has_changed(cli, built_in):
    command = ["train", "--config=small", "--out=run", "--resume"]
    built_in(width=8, steps=2)
    cli(*command)
    as_if_older(Path("run"))
    built_in(width=6, steps=5)
    result = cli(*command)
    assert "model.decoder_size and training.max_steps" in result.err
    assert (result.code, "has finished after 2 steps" in result.err) == (0, True)
    assert "going on from step 2" in cli(*command, "--set=training.max_steps=3").err
    assert "model.decoder_size was 8 and is now 6" in cli(*command, "--set=model.decoder_size=6").err
    assert "model.attention_args was not set" in cli(*command, "--set=model.attention_args.width=2").err


@pytest.mark.slow
def test_so_does_a_comparison(cli, built_in, in_one_process):
    command = ["compare", "--config=small", "--attention=none", "--out=both"]
    built_in(width=8, steps=1)
    cli(*command)
    as_if_older(Path("both/none-seed1"))
    built_in(width=6, steps=2)
    result = cli(*command)
    assert (result.code, "reusing" in result.err, "keeps its own" in result.err) == (0, True, True)


def test_a_built_in_config_that_became_shorter_does_not_stop_its_run(cli, built_in):
    built_in(width=8, steps=3)
    cli("train", "--config=small", "--out=run")
    as_if_older(Path("run"))
    built_in(width=8, steps=2)
    assert "has finished after 3 steps" in cli("train", "--config=small", "--out=run", "--resume").err


def test_a_built_in_config_does_not_let_a_run_import_a_module(cli, built_in):
    built_in(width=8, steps=1)
    cli("train", "--config=small", "--out=run")
    as_if_older(Path("run"))
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("attention: additive", "attention: stranger.Layer"))
    assert "If you trust it" in cli("train", "--config=small", "--out=run", "--resume").err


def stop_at(step):
    def report(progress):
        if progress == step:
            raise Killed

    return report


def test_the_advice_after_a_changed_setting_resumes_the_run(cli, resume, prepared, unbroken):
    with pytest.raises(Killed):
        train(replace(prepared, folder=Path("run")), stop_at(6))
    advice = resume("--set=seed=2").err.rpartition(": mtattn")[2].split()
    assert advice == ["train", "--resume", "--out", "run"]
    assert "going on from step 4" in cli(*advice).err
    assert outcome("run") == outcome(unbroken)


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--out=run"]])
def test_only_resuming_a_named_run_needs_no_config(cli, flags):
    assert "give a config with --config" in cli("train", *flags).err


OPTIMISERS = {
    "SGD": lambda parameters, **_: torch.optim.SGD(parameters, momentum=0.9),
    "NAdam": lambda parameters, **_: torch.optim.NAdam(parameters),
    "Adafactor": lambda parameters, **_: torch.optim.Adafactor(parameters),
    "two groups": lambda parameters, **_: torch.optim.RMSprop(
        [{"params": parameters[1::2], "momentum": 0.5}, {"params": parameters[::2]}]
    ),
}


@pytest.mark.parametrize("name", OPTIMISERS)
def test_another_optimiser_resumes_to_the_weights_of_an_unbroken_run(resume, prepared, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setattr(torch.optim, "AdamW", OPTIMISERS[name])
        train(replace(prepared, folder=Path("whole")))
        with pytest.raises(Killed):
            train(replace(prepared, folder=Path("run")), stop_at(6))
        assert resume().code == 0
    assert outcome("run") == outcome("whole")
    assert Path("run", STATE).stat().st_size > Path("run", WEIGHTS).stat().st_size
    assert "now has AdamW" in resume("--set=training.max_steps=13").err


def test_a_fine_tuning_is_named_for_the_attention_that_it_inherits(cli, numbers_config, short_outputs):
    command = ["train", "--config", numbers_config, "--set=training.max_steps=1"]
    cli(*command, "--set=model.attention=dot", "--out=parent")
    command.append("--set=training.init_from=parent")
    cli(*command)
    assert [path.name for path in Path("runs").iterdir()] == ["numbers-dot"]
    assert "numbers-dot has finished" in cli(*command, "--resume").err


def test_a_default_folder_that_another_training_has_just_taken_is_passed_over(cli, numbers_config):
    with locked(Path("runs/numbers-additive")):
        assert "numbers-additive-2. Next" in cli("train", "--config", numbers_config, *FLAGS).out


def test_a_plan_is_not_followed_after_another_training_has_saved(prepared, unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path / "run")
    with pytest.raises(UserError, match="has just written"):
        train(replace(prepared, folder=tmp_path / "run"))


@pytest.fixture
def project(cli, numbers_config, short_outputs, tmp_path, monkeypatch):
    """A user's folder with a corpus, a run, and a run that was fine-tuned from it."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "anna")
    shutil.copytree(numbers_config.parent, "anna/project")
    command = ["train", "--config=anna/project/numbers.yaml", "--set=training.max_steps=1"]
    cli(*command, "--out=anna/project/runs/parent")
    cli(*command, "--out=anna/project/runs/tuned", "--set=training.init_from=anna/project/runs/parent")
    return command


LONGER = ["train", "--resume", "--set=training.max_steps=2", "--out"]


def test_a_run_that_is_moved_with_its_corpus_resumes_and_shows_no_user_name(cli, project):
    cli(*project, "--out=outside")
    assert cli(*LONGER, "outside").code == 0
    shutil.move("anna/project", "given")
    assert cli(*LONGER, "given/runs/tuned").code == 0
    cli("report", "given/runs/tuned", "--out=report.html")
    for file in [*Path().rglob("config.yaml"), Path("report.html")]:
        assert "anna" not in file.read_text("utf-8") and Path.cwd().name not in file.read_text("utf-8")


@pytest.mark.parametrize("files", ["numbers.tsv", "{file: anna/project/num*.tsv, columns: [1, 2]}"])
def test_the_message_about_moved_data_has_the_flags_that_mend_it(cli, project, files):
    cli(*project, f"--set=data.train={files if '{' in files else f'anna/project/{files}'}", "--out=run")
    shutil.move("anna/project", "elsewhere")
    flags = cli(*LONGER, "run").err.rpartition("FOLDER: ")[2].replace("FOLDER", "elsewhere")
    assert cli(*LONGER, "run", *shlex.split(flags)).code == 0


def test_a_resumed_run_accepts_only_its_own_parent(cli, project, numbers_run):
    for run, parent in (("tuned", numbers_run), ("parent", numbers_run), ("tuned", "")):
        refused = cli(*LONGER, f"anna/project/runs/{run}", f"--set=training.init_from={parent}")
        assert refused.code == 1 and "training.init_from was" in refused.err
    shutil.move("anna/project/runs/parent", "moved")
    assert cli(*LONGER, "anna/project/runs/tuned", "--set=training.init_from=moved").code == 0


def test_edited_groups_of_the_optimiser_are_named_as_the_cause(cli, project, monkeypatch):
    class AdamW(torch.optim.AdamW):
        def __init__(self, parameters, **options):
            super().__init__([{"params": parameters[:2]}, {"params": parameters[2:]}], **options)

    monkeypatch.setattr(torch.optim, "AdamW", AdamW)
    refused = cli(*LONGER, "anna/project/runs/parent")
    assert refused.code == 1 and "groups of 2 and" in refused.err and "damaged" not in refused.err


def test_a_failed_save_names_its_file(cli, project, monkeypatch):
    def fsync(descriptor):
        if os.fstat(descriptor).st_size > 300_000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert str(Path("runs/parent", STATE)) in cli(*LONGER, "anna/project/runs/parent").err

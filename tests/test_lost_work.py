"""Work that could be lost, or go wrong unseen."""

import errno
import os
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path
from random import Random
from string import ascii_letters

import matplotlib
import pytest

from mtattn.config.loading import PythonConfig, load_config
from mtattn.experiment.plan import make_grid
from mtattn.runs.run import STATE, WEIGHTS, Run
from mtattn.text import lines
from mtattn.text.tokenizers import Subwords
from mtattn.training.plan import plan_training

STORED = Path(__file__).parent / "stored/format-1"
DOT = "--set=model.attention=dot"


@pytest.fixture
def tiny(cli, in_one_process):
    """Runs a command on a tiny config."""
    rows = (STORED / "pairs.tsv").read_text("utf-8").splitlines(True)
    Path("pairs.tsv").write_text(
        "".join(row for row in rows if len(row) < 120) + "".join(rows[:100]), "utf-8"
    )
    Path("tiny.yaml").write_text((STORED / "tiny.yaml").read_text().replace("max_steps: 200", "max_steps: 2"))
    return lambda command, *flags: cli(*command.split(), "--config=tiny.yaml", *flags)


def refused(result, message):
    assert (result.code, message in result.err) == (1, True), result.err


@pytest.mark.parametrize("name", ["report.html", "bleu.png", "comparison.json"])
def test_compare_replaces_no_file_of_the_users(tiny, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("my own")
    refused(tiny("compare", "--out=mine"), f"did not write {Path('mine', name)}")
    assert [path.read_text() for path in Path("mine").iterdir()] == ["my own"]


def test_no_output_replaces_a_runs_file_an_input_or_a_page_of_the_users(cli, numbers_run):
    shutil.copytree(numbers_run, "run")
    Path("run/report.html").write_text("my own")
    Path("test.csv").write_text("one,eins\n")
    refused(cli("attend", "run", "--text=one", "--out=run/run.json"), "belongs to a run")
    refused(cli("eval", "run", "--pairs=test.csv", "--export=./test.csv"), "which this command reads")
    refused(cli("report", "run"), "did not write")


def test_a_smaller_comparison_says_what_it_leaves_out(tiny):
    tiny("compare", "--attention=none", "--out=both")
    assert "will no longer have none-seed1" in tiny("compare", "--attention=dot", "--out=both").err


def test_a_comparison_is_not_reused_after_its_parent_was_replaced(tiny):
    flags = ["--attention=additive", "--set=training.init_from=parent", "--out=tuned"]
    tiny("train", "--out=parent")
    assert tiny("compare", *flags).code == 0
    shutil.rmtree("parent")
    tiny("train", "--out=parent", "--set=seed=2")
    refused(tiny("compare", *flags), "started from other weights")


@pytest.mark.parametrize("name", [WEIGHTS, STATE])
def test_a_file_from_another_run_is_refused(tiny, name):
    tiny("train", "--out=run")
    tiny("train", "--out=other", "--set=training.max_steps=3")
    shutil.copy(Path("other", name), "run")
    longer = ["--set=training.max_steps=4"] * (name == STATE)
    refused(tiny("train", "--out=run", "--resume", *longer), f"{name} is from another run")


def test_resuming_a_finished_run_without_its_weights_says_so(tiny):
    tiny("train", "--out=run")
    Path("run", WEIGHTS).unlink()
    refused(tiny("train", "--out=run", "--resume"), f"{WEIGHTS} is missing")


def test_editing_a_runs_own_config_trains_on_or_says_what_would(cli, tiny):
    tiny("train", "--out=run", "--set=training.max_steps=", "--set=training.max_epochs=1")
    config, steps = Path("run/config.yaml"), Run.open(Path("run")).config.training.max_steps
    resume = ["train", "--config", config, "--out=run", "--resume"]
    config.write_text(config.read_text().replace("max_epochs: 1", "max_epochs: 2"))
    assert "raise both training.max_steps and training.max_epochs" in cli(*resume).err
    config.write_text(config.read_text().replace(f"max_steps: {steps}", f"max_steps: {steps + 1}"))
    assert f"going on from step {steps}" in cli(*resume).err


def test_after_an_early_stop_the_advice_works(tiny):
    flags = ["--out=run", "--set=training.checkpoint_every=1", "--set=training.learning_rate=1e-30"]
    flags += ["--set=training.max_steps=4", "--resume"]
    tiny("train", *flags, "--set=training.patience=1")
    assert "raise or remove training.patience" in tiny("train", *flags, "--set=training.patience=1").err
    assert "going on from step 2" in tiny("train", *flags).err


def test_fine_tuning_names_what_the_parent_cannot_read_or_write(cli, numbers_run):
    Path("new.yaml").write_text("data: {source_lang: en, target_lang: de, train: new.tsv}")
    flags = ["--config=new.yaml", f"--set=training.init_from={numbers_run}"]
    Path("new.tsv").write_text("".join(f"{'onę ' * n}two\tzwei\n" for n in range(1, 30)), "utf-8")
    stats = cli("data", "stats", *flags)
    assert "cannot read 1 of these characters: ę" in stats.err
    assert f" {len(Run.open(numbers_run).tokenizers().source)} " in stats.out
    Path("new.tsv").write_text("".join(f"{'one ' * n}\t{'一' * n}\n" for n in range(1, 30)), "utf-8")
    refused(cli("train", *flags), "could never write them")


@pytest.mark.parametrize("seed", range(3))
def test_lines_of_too_many_tokens_are_skipped_wherever_the_split_puts_them(tiny, caplog, seed):
    rng = Random(0)
    with Path("pairs.tsv").open("a", encoding="utf-8") as file:
        file.writelines(f"dog {n}\t{''.join(rng.choices(ascii_letters, k=7000))}\n" for n in range(40))
    plan_training(load_config("tiny.yaml", [f"data.seed={seed}"]))
    assert "skipped 40 training pairs: over 2,000 tokens" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["training.warmup_steps=3"], "training.warmup_steps is 3"),
        (["model.window=3"], "model.window has no effect, since it needs model.attention: local"),
        (["model.positions=relative"], "model.positions has no effect"),
        (["data.tokens=words"], "data.vocab_size has no effect"),
        (["data.train.source=en", "data.train.target=de", "data.columns=2,1"], "data.columns has no effect"),
    ],
)
def test_a_setting_that_cannot_take_effect_gets_a_warning(tiny, settings, message):
    assert f"warning: {message}" in tiny("train", *(f"--set={each}" for each in settings)).err


@pytest.mark.parametrize(
    ("overrides", "lists", "message"),
    [
        (["seed=7"], [("seed", ["1"])], "--set seed=7 is overruled by --seeds"),
        (["model.attention=dot"], [("model.attention", ["none"])], "dot is overruled by --attention"),
        (["model.decoder=self-attention", "model.query=previous"], [], "model.query has no effect"),
        (["model.decoder=self-attention", "seed=2"], [("seed", ["1", "2"])], None),
    ],
)
def test_a_setting_that_a_comparison_overrules_gets_a_warning(caplog, overrides, lists, message):
    make_grid(
        ["multi30k-de-en" if "model.query=previous" in overrides else "toy"],
        overrides,
        [(key, dict(zip(own, own, strict=True))) for key, own in lists],
        usual_kinds=False,
    )
    assert message in caplog.text if message else not caplog.text


def test_configs_with_different_seeds_are_told_that_they_share_one(caplog):
    make_grid(
        [PythonConfig(("data.toy=en-de", f"seed={n}"), f"c{n}") for n in (4, 5)], [], [], usual_kinds=False
    )
    assert "all get 4" in caplog.text


def test_a_beam_with_nothing_to_search_and_dropped_characters_are_named(cli, numbers_run):
    result = cli("attend", numbers_run, "--text=one", "--reference=eins Ж", "--beam=2")
    assert "no effect with --reference" in result.err
    assert "Ж (they are left out)" in result.err


def test_a_place_that_will_not_do_is_named_before_any_work(cli, tiny, monkeypatch):
    Path("folder").mkdir()
    for command in ("train", "compare"):
        result = tiny(command, "--out=pairs.tsv/run")
        refused(result, f"cannot write in {Path('pairs.tsv/run')}")
        assert "first pair" not in result.err
    refused(tiny("train", "--set=data.train=folder"), "folder is a folder")
    refused(cli("train", "--config=folder"), "folder is a folder")
    monkeypatch.setenv("MTATTN_DATA", "pairs.tsv")
    refused(cli("train", "--config=multi30k-de-en"), "MTATTN_DATA")


def test_a_users_matplotlib_settings_change_no_figure(cli, numbers_run):
    cli("attend", numbers_run, "--text=one", "--out=plain.svg")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        cli("attend", numbers_run, "--text=one", "--out=own.svg")
    assert Path("own.svg").read_bytes() == Path("plain.svg").read_bytes()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no flock")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_training_works_on_a_file_system_without_locks(tiny, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    result = tiny("train")
    assert (result.code, "cannot lock" in result.err) == (0, True)


@pytest.mark.parametrize("library", ["typer", "torch"])
def test_ctrl_c_during_the_imports_leaves_no_traceback(numbers_run, library):
    script = f"""
import runpy, signal, sys
class Interrupt:
    def find_spec(name, *_):
        if name == {library!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("as an extension module reports it")
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupt)
runpy.run_module("mtattn", run_name="__main__")
"""
    result = subprocess.run(
        [sys.executable, "-c", script, "translate", numbers_run], input=b"", capture_output=True
    )
    assert (result.returncode, result.stderr) == (130, b"")


def test_the_characters_that_sentencepiece_reserves_are_kept():
    texts = ["level ▅ of ▁ and a▁b", "ж▅"]
    subwords = Subwords(Subwords.learn(texts, 100).save())
    assert [subwords.decode(subwords.encode(text)) for text in texts] == texts
    assert subwords.unknown("▅▁ж") == []


def test_a_line_of_accents_is_composed_in_short_pieces(monkeypatch):
    pieces, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, text: pieces.append(text) or normalize(form, text)
    )
    assert lines.clean("u\u0308 a" + "\u0301\u0316" * 100_000).startswith("ü á")
    assert max(map(len, pieces)) <= 500

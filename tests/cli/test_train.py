import json
import shlex
from pathlib import Path

import pytest

QUICK = ["--set", "training.max_steps=3"]


def test_train_then_bare_eval_then_translate(cli):
    trained = cli("train", "--config", "toy", "--set", "data.toy_pairs=300", *QUICK)
    assert trained.code == 0
    assert "dev BLEU" in trained.err
    scored = cli("eval", "--json")
    assert f"using the newest run, {Path('runs/toy-additive')}" in scored.err
    buckets = json.loads(scored.out)["buckets"]
    assert [(b["min"], b["max"], b["sentences"], b["unseen"]) for b in buckets] == [
        (low + 1, low + 10, 200, low >= 50) for low in range(0, 70, 10)
    ]
    assert len(cli("translate", stdin="The dog sleeps.\n").out.splitlines()) == 1


def test_the_commands_that_train_suggests_work(cli, numbers_config):
    _, *commands = cli("train", "--config", numbers_config, "--out", "my run", *QUICK).out.splitlines()
    assert len(commands) == 2
    for command in commands:
        result = cli(*shlex.split(command)[1:], stdin="one\n")
        assert (result.code, bool(result.out)) == (0, True)


def test_languages_and_one_small_file_are_enough(cli):
    Path("my.tsv").write_text("".join(f"I have {n} cats.\t我有{n}只猫。\n" for n in range(50)), "utf-8")
    Path("my.yaml").write_text("data: {source_lang: en, target_lang: zh-CN, train: my.tsv}")
    assert cli("train", "--config", "my.yaml").code == 0
    assert "tok:zh" in cli("eval").out
    assert cli("translate", stdin="I have 7 cats.").out.endswith("只猫。\n")


def test_a_second_training_gets_its_own_folder_and_becomes_the_default(cli, numbers_config):
    for _ in range(2):
        cli("train", "--config", numbers_config, *QUICK)
    assert cli("translate").err.strip().endswith("numbers-additive-2")


@pytest.mark.parametrize(
    ("name", "message"), [("run.json", "holds a run already"), ("config.yaml", "not an empty")]
)
def test_an_out_folder_in_use_is_left_alone(cli, numbers_config, name, message):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    result = cli("train", "--config", numbers_config, "--out", "out")
    assert (result.code, result.out) == (1, "")
    assert message in result.err
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {name: "mine"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.train=absent.tsv", "there is no file"),
        ("data.test=.", "is a folder"),
        ("data.train={source: two, target: one}", "has 2 lines but"),
        ("data.dev={source: long, target: one}", "data.dev: sentence 1 has 3,000 tokens"),
        ("model.attention=\x1b[2J", "model.attention holds the control character U+001B"),
        ("model.\x1b[2J=1", r'there is no key "model.\x1b[2J"'),
        ("training.device=cuda:99", "CUDA devices"),
    ],
)
def test_bad_input_is_refused_before_any_folder_is_made(cli, numbers_config, override, message):
    for name, text in {"one": "a\n", "two": "a\nb\n", "long": "one " * 3000}.items():
        Path(name).write_text(text)
    result = cli("train", "--config", numbers_config, "--set", override)
    assert (result.code, result.out) == (1, "")
    assert result.err.splitlines()[-1].startswith("error: ")
    assert message in result.err
    assert not Path("runs").exists()


def test_a_language_that_the_toy_grammar_lacks_is_refused(cli):
    result = cli("train", "--config", "toy", "--set", "data.target_lang=zh")
    assert result.code == 1
    assert "data.toy is en-de, which translates en to de" in result.err
    assert cli("data", "sample", "--config", "toy", "--set", "data.target_lang=German").code == 0


def test_data_sample_prints_the_start_of_the_test_part(cli, toy_run):
    rows = cli("data", "sample", "--config", "toy", "--count", "3").out.splitlines()
    sides = (
        (toy_run / f"test.{side}.txt").read_text("utf-8").splitlines()[:3] for side in ("source", "reference")
    )
    assert rows == [f"{source}\t{target}" for source, target in zip(*sides, strict=True)]


def test_a_blank_line_in_the_dev_part_is_scored(cli, numbers_config):
    Path("dev").write_text("one two\tzwei eins\n\nthree\tdrei\n")
    result = cli("train", "--config", numbers_config, "--set", "data.dev=dev", *QUICK)
    assert result.code == 0
    assert " 3 dev and " in result.err

import re
from pathlib import Path

import pytest

from mtattn.config.loading import dump_config, load_config
from mtattn.config.schema import AlignedFiles
from mtattn.errors import UserError
from mtattn.files import shipped

TOY = "data:\n  toy: en-de\n"
OWN = "# 配置\ndata:\n  source_lang: no\n  target_lang: en\n  train: {source: a.no, target: a.en}\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()

    def load(content, *overrides):
        Path("sub/my.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config("sub/my.yaml", overrides)

    return load


@pytest.mark.parametrize("name", shipped("configs"))
def test_shipped_configs_load_by_name_and_survive_saving(load, name):
    assert load(dump_config(load_config(name), Path("sub"))) == load_config(name)


@pytest.mark.parametrize("overrides", [[], ["data.train=pairs.tsv"]])
def test_corpus_files_survive_saving(load, overrides):
    config = load(OWN, *overrides)
    assert load(dump_config(config, Path("sub"))) == config


def test_values_that_yaml_would_misread(load):
    config = load(OWN + "training:\n  learning_rate: 2e-4\n  max_steps: 010\n  max_epochs: null\nmodel:\n")
    assert config.data.source_lang == "no"
    assert (config.training.learning_rate, config.training.max_steps, config.training.max_epochs) == (
        2e-4,
        10,
        None,
    )


@pytest.mark.parametrize(
    ("written", "kind"),
    [("None", "none"), ("Multi_Head", "multi-head"), ("multihead", "multi-head"), ("DOT", "dot")],
)
def test_spellings_of_the_kind(load, written, kind):
    assert load(f"{TOY}model:\n  attention: {written}\n").model.attention == kind
    assert load(TOY, f"model.attention={written}").model.attention == kind


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_by_notepad(load, encoding):
    assert load(OWN.replace("\n", " \t\r\n").encode(encoding)) == load(OWN)


def test_paths_are_relative_to_the_file_and_overrides_to_the_working_directory(load):
    here = Path.cwd()
    assert load(OWN).data.train == AlignedFiles(source=here / "sub/a.no", target=here / "sub/a.en")
    assert load(OWN, "data.train.target=b").data.train == AlignedFiles(
        source=here / "sub/a.no", target=here / "b"
    )
    assert load(OWN, "data.train=#1, 2.tsv").data.train == here / "#1, 2.tsv"
    assert load(OWN, "data.dev={source: c, target: d}").data.dev == AlignedFiles(
        source=here / "c", target=here / "d"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            TOY + "model:\n  atention: dot\n",
            'line 4: there is no key "model.atention". Did you mean "model.attention"?',
        ),
        (TOY + "attention: dot\n", 'Did you mean "model.attention"?'),
        (
            TOY + "model:\n  attention: aditive\n",
            'line 4: model.attention is "aditive". Did you mean "additive"?',
        ),
        (TOY + "seed: 1\nseed: 2\n", "line 4: seed is given twice"),
        (TOY + "data:\n  seed: 2\n", "line 3: data is given twice"),
        (TOY + "seed: one\n", 'seed is "one". Write a whole number'),
        (TOY + "seed: [1, 2]\n", "seed takes a single value"),
        (TOY + "model: {dropout: 1.5}\n", "It must be less than 1"),
        (TOY + "training: {learning_rate: nan}\n", "training.learning_rate"),
        (
            TOY + "model: {attention: multi-head, attention_size: 100, heads: 8}",
            "(100) must divide by model.heads (8)",
        ),
        (TOY + "  train: a.tsv\n", "data.toy and data.train are both set"),
        ("data:\n  train: a.tsv\n", "data.source_lang is missing"),
        ("data:\n  train: {source: a}\n", "data.train.target is missing"),
        ("data:\n  train: []\n", "data.train takes a table, two aligned"),
        ("data:\n  encoding: klingon\n", "Name an encoding"),
        ("seed: 1\n", "data.train is missing"),
        ("data:\n\ttoy: en-de\n", "Indent with spaces"),
        ("data:\n  toy：en-de\n", "full-width colon"),
        ("data:\n  toy:en-de\n", '"key: value"'),
        ('data:\n  train: "C:\\data\\a.tsv"\n', "Windows path"),
        ('data:\n  train: "C:\\temp\\a.tsv"\n', "Windows path"),
        ("data: &a\n  train: *a\n", "there is no key"),
        ("a: " + "[" * 5000, "20 levels of nesting"),
        ("", "holds no settings"),
        (OWN.encode("gbk"), "line 1: this is not UTF-8"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_a_mistake_is_named_with_its_file(load, content, message):
    with pytest.raises(UserError, match=rf"my\.yaml.*{re.escape(message)}"):
        load(content)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed", "KEY=VALUE"),
        ("sed=1", '--set: there is no key "sed". Did you mean "seed"'),
        ("seed=-1", "--set: seed is"),
        ("data.toy_lengths=,", "Give some values"),
        ("data.join_test=,", "Give some values"),
    ],
)
def test_a_mistake_in_an_override(load, override, message):
    with pytest.raises(UserError, match=message):
        load(TOY, override)


@pytest.mark.parametrize("written", ["[2, 1]", "2,1", "2 1", "\n    - 2\n    - 1"])
def test_lists(load, written):
    data = load(f"{OWN}  columns: {written}\n  join_test: {written}\n").data
    assert (data.columns, data.join_test) == (("2", "1"), (2, 1))
    with pytest.raises(UserError, match=r'--set: data\.join_test is "1,x"\. Write a whole number'):
        load(OWN, "data.join_test=1,x")


def test_a_built_in_config_looks_for_its_files_in_the_working_directory(load):
    assert load_config("tatoeba-en-zh").data.train == Path.cwd() / "cmn.txt"


@pytest.mark.parametrize("key", ["data.source_lang", "data.train", "data.columns"])
def test_a_character_that_saving_would_change_is_refused(load, key):
    with pytest.raises(UserError, match=rf"{key} holds the control character U\+0085"):
        load(OWN, f"{key}=a\x85b,c")


def test_a_control_character_in_a_list_is_refused(load):
    with pytest.raises(UserError, match=r"line 6: data.columns holds the control character U\+0085"):
        load(OWN + '  columns: ["a\\Nb", c]\n')

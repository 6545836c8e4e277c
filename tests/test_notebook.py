"""What a notebook passes in and is shown."""

import json
import pickle
from pathlib import Path

import pytest
import yaml
from torch import nn

import mtattn
from mtattn.nn import Attention

SCRIPT = "<script>alert(1)</script>"
PAIRS = [(f"the {n} dogs sleep here", f"die {n} Hunde schlafen hier") for n in range(60)]
CONFIG = {
    "data": {"source_lang": "en", "target_lang": "de", "train": PAIRS},
    "model": {"embedding_size": 8, "encoder_size": 8, "decoder_size": 8},
    "training.max_steps": 2,
}


def test_results_are_still_the_dicts_of_the_commands(cli, numbers_run):
    scores, attended = mtattn.evaluate(numbers_run), mtattn.load(numbers_run).attend("one two", force={1: 1})
    assert scores == json.loads(cli("eval", numbers_run, "--json").out)
    assert attended == json.loads(cli("attend", numbers_run, "--text=one two", "--force=1=1", "--json").out)
    assert yaml.safe_load(yaml.safe_dump(scores)) == pickle.loads(pickle.dumps(scores)) == scores
    assert f"<td>{scores['bleu']:.1f}" in scores._repr_html_()


def test_markup_stays_text_and_a_reference_is_called_one(numbers_run):
    html = mtattn.load(numbers_run).attend(f"one {SCRIPT}", reference=SCRIPT)._repr_html_()
    assert ("<script" in html, "&lt;script&gt;" in html) == (False, True)
    assert ("reference, fed to the model" in html, ">translation<" in html) == (True, False)


def test_a_dict_a_list_and_a_class_with_no_file_train_and_an_edit_is_not_ignored(cli, monkeypatch):
    def in_a_cell(score):
        return type("Mine", (Attention,), {"__module__": "__main__", "__init__": start, "score": score})

    def start(self, query_size, key_size, hidden_size):
        Attention.__init__(self)
        self.W_q = nn.Linear(query_size, key_size)

    def run_of(score):
        score.__module__ = "__main__"
        return mtattn.compare(CONFIG, attention=["none", in_a_cell(score)])["systems"][1]["run"]

    first = run_of(lambda self, queries, keys: queries @ keys.mT)
    assert len(mtattn.load(first).translate(["the 3 dogs sleep here"])) == 1
    assert run_of(lambda self, queries, keys: queries @ keys.mT) == first
    assert run_of(lambda self, queries, keys: queries @ keys.mT / 2) != first
    assert Path(first, "test.source.txt").read_text().split()[::5] == ["the"] * 3


def test_a_list_of_other_things_is_refused(cli):
    with pytest.raises(mtattn.UserError, match="train: item 2 is 'b'"):
        mtattn.train(CONFIG, settings={"data.train": [("a", "b"), "b"]})


def test_a_run_may_be_named_from_the_home_folder(numbers_run, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: numbers_run.parent)
    assert mtattn.load(f"~/{numbers_run.name}").translate(["one two three"]) == ["drei zwei eins"]


def test_a_map_is_an_image_and_displays_can_be_chinese(numbers_run, monkeypatch):
    monkeypatch.setenv("MTATTN_LANGUAGE", "zh")
    html = mtattn.load(numbers_run).attend("one two")._repr_html_()
    assert ("<svg" in html, '<img src="data:image/svg+xml' in html, "原文" in html) == (False, True, True)
    assert "句数" in mtattn.evaluate(numbers_run)._repr_html_()

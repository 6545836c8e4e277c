import json
import sys
from pathlib import Path

import pytest

import mtattn

MODULE = """\
from pathlib import Path
import torch
from mtattn.nn import AdditiveAttention, LocalAttention, masked_softmax

Path("imported").touch()

class Same(AdditiveAttention):
    pass

class Plain(torch.nn.Module):
    def __init__(self, query_size, key_size, hidden_size):
        super().__init__()
        self.inner = AdditiveAttention(query_size, key_size, hidden_size)

    def forward(self, queries, keys, values, valid_lens=None):
        return self.inner(queries, keys, values, valid_lens)

class Unmasked(Plain):
    def forward(self, queries, keys, values, valid_lens=None):
        return self.inner(queries, keys, values)

class Narrow(Plain):
    def forward(self, queries, keys, values, valid_lens=None):
        return self.inner(queries, keys, values[..., :3], valid_lens)

class Forgetful(LocalAttention):
    def forward(self, queries, keys, values, valid_lens=None):
        return super().forward(queries, keys, values, valid_lens)

class Broken(AdditiveAttention):
    def score(self, queries, keys):
        return quieries
"""


@pytest.fixture
def train(cli, numbers_config, monkeypatch):
    Path("mine.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", [*sys.path])
    quick = ["--set", "training.max_steps=10"]
    yield lambda kind, out, *more: cli(
        "train", "--config", numbers_config, "--set", f"model.attention={kind}", "--out", out, *quick, *more
    )
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("path", ["mine.Same", "mine:Plain", "mine.py:Plain"])
def test_a_users_copy_of_additive_attention_learns_the_same(train, cli, path):
    train("additive", "ours")
    assert "warning" not in train(path, "theirs").err.replace("warning: skipped", "")
    ours, theirs = (
        json.loads(
            cli("attend", run, "--text", "one two", "--beam", 2, "--allow-import", "mine", "--json").out
        )
        for run in ("ours", "theirs")
    )
    assert theirs["weights"][0][0] == pytest.approx(ours["weights"][0][0], abs=1e-3)
    assert "Weights" in cli("explain", "theirs", "--text", "one two", "--allow-import", "mine").out


def test_a_run_imports_nothing_unless_the_user_names_the_module(train, cli):
    assert "--allow-import mine" in train("mine.Same", "run").out
    Path("imported").unlink()
    del sys.modules["mine"]
    for command in ("translate", "eval", "score", "report", "attend --text one", "explain --text one"):
        for flags in ([], ["--allow-import", "other"]):
            result = cli(*command.split(), "run", *flags, stdin="one")
            assert result.code == 1
            assert "add --allow-import mine" in result.err
    with pytest.raises(mtattn.UserError, match="allow-import"):
        mtattn.load("run")
    Path("tune.yaml").write_text(
        "data: {source_lang: en, target_lang: de, train: x}\ntraining: {init_from: run}"
    )
    assert "model.attention is additive, but mine.Same" in cli("train", "--config", "tune.yaml").err
    assert not Path("imported").exists()
    assert len(mtattn.load("run", allow_import="mine").translate(["one"])) == 1
    assert Path("imported").exists()


def test_a_layer_that_ignores_the_mask_trains_with_a_warning(train):
    result = train("mine.Unmasked", "run")
    assert result.code == 0
    assert "must weigh exactly 0" in result.err


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("yours.Same", "there is no module yours"),
        ("mine.Missing", "has no class Missing"),
        ("mine.Path", "derives from torch.nn.Module"),
        ("mine.Narrow", "the output is 3 wide"),
        ("mine.Broken", "mine.py, line 32, with NameError"),
        ("../mine.Same", "as Python imports it"),
    ],
)
def test_a_bad_class_is_refused_before_training(train, path, message):
    result = train(path, "run")
    assert result.code == 1
    assert message in result.err
    assert not Path("run").exists()


def test_a_forward_that_would_hide_the_history_from_score_is_refused(train):
    result = train("mine.Forgetful", "run")
    assert (result.code, "named history" in result.err) == (1, True)


def test_resuming_after_an_edit_says_so_and_so_does_loading_afterwards(train, cli):
    train("mine.Same", "run")
    Path("mine.py").write_text(f"{MODULE}\nEDITED = True\n")
    resumed = train("mine.Same", "run", "--resume", "--set=training.max_steps=11")
    assert "mine.Same has changed" in resumed.err
    assert "has changed" in cli("translate", "run", "--allow-import=mine", stdin="one").err

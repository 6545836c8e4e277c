"""A user's class in model.positions, and arguments for a user's classes."""

import sys
from pathlib import Path

import pytest

from mtattn.translators.base import LoadOptions
from mtattn.translators.run import load_run

MODULE = """
import torch
from mtattn.nn import DotAttention, SelfAttention

class Near(SelfAttention):
    def __init__(self, size, heads, slope=1.0, names=None):
        super().__init__(size, heads)
        self.slope, self.names = slope, names

    def score(self, queries, keys):
        i, j = self.positions(queries, keys)
        return super().score(queries, keys) - self.slope * (i[:, None] - j).abs()

class Forgetful(Near):
    def positions(self, queries, keys):
        return torch.arange(queries.shape[2]), torch.arange(keys.shape[2])

class Own(DotAttention):
    pass
"""


@pytest.fixture
def train(cli, numbers_config, monkeypatch, short_outputs):
    Path("near.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "near", raising=False)
    base = ["training.max_steps=1", "model.decoder=self-attention", "model.decoder_size=64"]
    return lambda *settings: cli(
        "train", "--config", numbers_config, "--out=run", *(f"--set={s}" for s in [*base, *settings])
    )


def test_arguments_reach_the_classes_and_the_run_asks_before_importing(cli, train):
    positions = ["model.positions=near.Near", "model.positions_args={slope: 5e-1, names: [a, '2', true]}"]
    assert train(*positions, "model.attention=near.Own", "model.attention_args.scaled=false").code == 0
    assert "add --allow-import near" in cli("translate", "run", stdin="one").err
    layer = load_run("run", LoadOptions(allow_import="near")).model.decoder.layers[0]
    assert (layer.attention.slope, layer.attention.names) == (0.5, ["a", "2", True])
    assert layer.context.layer.scaled is False


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model.positions=near.Forgetful"], "another answer when asked alone"),
        (["model.positions=near.Near", "model.positions_args.slop=2"], "unexpected keyword argument 'slop'"),
        (["model.attention_args.scaled=false"], "model.attention_args has no effect"),
        (["model.positions=rotary", "model.heads=64", "model.attention=dot"], "turn pairs"),
    ],
)
def test_what_cannot_work_is_named(train, settings, message):
    assert message in train(*settings).err

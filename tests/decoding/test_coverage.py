"""--coverage: no translation ends before attention has come near the end of its source."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import mtattn
from mtattn.decoding import search
from mtattn.decoding.loop import Prefixes
from mtattn.text.tokenizers import END
from mtattn.translators.base import Decoding, Sampling

LONG = "The dog sees the cat and " * 5 + "the queen sleeps."


def test_the_end_is_forbidden_until_a_prefix_has_once_looked_near_the_sources_end():
    last, near = 29, search.NEAR_THE_END
    looks_at, reached = torch.tensor([last - near - 1, last - near, 0, 0]), torch.tensor([0, 0, last, 0])
    sentences, weights = torch.tensor([0, 0, 0, 1]), torch.eye(30)[looks_at][:, None]
    prefixes = Prefixes(sentences, torch.zeros(4, 1), torch.zeros(4), torch.zeros(2), reached)
    allowed, now = search.cover(torch.zeros(4, 9), prefixes, weights, lengths=torch.tensor([30, 2]))
    assert allowed.isinf().nonzero().tolist() == [[0, END]]
    assert now.tolist() == [last - near - 1, last - near, last, 0]


def has_read_it_all_or_ran_on(shown):
    furthest = np.array(shown["weights"]).mean(0).argmax(-1).max()
    return shown["target"][-1] != "</s>" or furthest >= len(shown["source"]) - 1 - search.NEAR_THE_END


@pytest.fixture
def hasty(toy_run):
    """The toy model, made to end at once whenever it may."""
    translator = mtattn.load(toy_run)
    translator._translator.model.decoder.output_bias.data[END] += 50
    return translator


@pytest.mark.parametrize("beam", [1, 3])
def test_a_search_goes_on_until_the_source_is_read(hasty, beam):
    assert not has_read_it_all_or_ran_on(hasty.attend(LONG, beam=beam))
    shown = hasty.attend(LONG, beam=beam, coverage=True)
    assert has_read_it_all_or_ran_on(shown)
    in_a_batch = hasty.translate(["We sing.", LONG], beam=beam, coverage=True)
    assert in_a_batch == ["", shown["translation"]]


def test_sampling_is_guarded_too(hasty):
    drawn = [
        hasty._translator.translate([LONG], Decoding(sampling=Sampling(seed=1), coverage=coverage))[0]
        for coverage in (False, True)
    ]
    assert drawn[0] == "" != drawn[1]


def test_it_is_refused_by_name_where_it_is_not_offered(cli, numbers_run):
    none = Path(__file__).parent.parent / "stored/format-1/none-mean"
    for command in ("translate", "eval", "report --out=a.html"):
        assert "error: --coverage" in cli(*command.split(), none, "--coverage").err
    with pytest.raises(mtattn.UserError, match="not on list"):
        mtattn.load(list).translate(["a"], coverage=True)
    mixed = cli("eval", numbers_run, numbers_run / "test.reference.txt", "--coverage", "--json")
    assert json.loads(mixed.out)["coverage"] and "--coverage has no effect on" in mixed.err


def test_a_comparison_keeps_it_for_its_report(cli, numbers_config, in_one_process, short_outputs):
    flags = ["--attention=none,dot", "--set=training.max_steps=1", "--out=both", "--coverage"]
    assert "no effect on none" in cli("compare", "--config", numbers_config, *flags).err
    cli("report", "both", "--out=again.html")
    assert "--coverage</code>" in Path("again.html").read_text("utf-8")

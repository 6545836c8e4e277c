"""Changing the weights, and the commands on a Transformer."""

import json
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mtattn
from mtattn.decoding.interventions import Shuffled
from mtattn.runs.run import Run
from mtattn.translators.base import Decoding
from mtattn.translators.run import RunTranslator


@pytest.fixture(scope="module")
def transformer(numbers_config, tmp_path_factory):
    model = {"encoder": "self-attention", "decoder": "self-attention", "encoder_size": 12, "decoder_size": 24}
    training = {"max_steps": 20, "checkpoint_every": 10, "tensorboard": True}
    settings = {"model": model | {"layers": 2, "heads": 2}, "training": training}
    return mtattn.train(numbers_config, out=tmp_path_factory.mktemp("transformer"), settings=settings)


def test_forcing_a_step_changes_the_word_that_it_writes(cli, numbers_run):
    result = cli("attend", numbers_run, "--text=one two five six", "--force=2=1", "--json")
    forced = json.loads(result.out)
    assert forced["weights"][0][1] == [1, 0, 0, 0, 0]
    assert forced["translation"].split()[:2] == ["sechs", "eins"]
    assert "without --force: sechs fünf zwei eins" in result.err


@pytest.mark.parametrize(
    ("flag", "message"),
    [("0=1", "counting from 1"), ("1=9", "from 1 to 3"), ("40=1", "there are only steps")],
)
def test_a_force_that_cannot_take_effect_is_refused(cli, numbers_run, flag, message):
    result = cli("attend", numbers_run, "--text=one two", f"--force={flag}")
    assert (result.code, message in result.err) == (1, True)


def test_replacing_the_weights_costs_bleu(cli, numbers_run):
    flags = [f"--weights={kind}" for kind in ("uniform", "shuffled", "head-off=1")]
    trained, *others = json.loads(cli("eval", numbers_run, *flags, "--json").out)["systems"]
    assert trained["bleu"] == json.loads(cli("eval", numbers_run, "--json").out)["bleu"]
    assert [each["gain"]["high"] < -20 for each in others] == [True] * 3
    assert "N up to 1" in cli("eval", numbers_run, "--weights=head-off=2").err


def test_shuffled_weights_do_not_depend_on_the_batch(numbers_run):
    tracer, sentences = (
        RunTranslator.load(Run.open(numbers_run)).under(Shuffled()),
        ["one two six", "ten " * 6],
    )
    assert tracer.translate(sentences) == tracer.translate(sentences, Decoding(batch_size=1))


def test_align_links_words_whatever_their_tokens(cli, numbers_run, toy_run):
    Path("pairs").write_text("one two six\tsechs zwei eins\n\t\nten four\tvier zehn\n")
    assert cli("align", numbers_run, "--pairs=pairs").out.splitlines()[:2] == ["0-2 1-1 2-0", ""]
    Path("pairs").write_text("A zebra , a dog sleeps.\tEin Hund, der schläft.\n", "utf-8")
    links = [link.split("-") for link in cli("align", toy_run, "--pairs=pairs").out.split()]
    assert sorted(j for _, j in links) == [*"0123"]
    assert {i for i, _ in links} <= {*"01345"}


def test_a_transformers_map_has_every_head_of_every_layer(cli, transformer):
    shown = json.loads(
        cli("attend", transformer, "--text=one two", "--reference=zwei eins eins", "--json").out
    )
    cross, encoder, decoder = (
        np.array(shown[key]) for key in ("weights", "encoder_weights", "decoder_weights")
    )
    assert (cross.shape, encoder.shape, decoder.shape) == ((4, 4, 3), (2, 2, 3, 3), (2, 2, 4, 4))
    assert all(np.allclose(each.sum(-1), 1) for each in (cross, encoder, decoder))
    assert not np.triu(decoder, 1).any()
    assert "decoder self-attention, layer 2, head 2" in cli("attend", transformer, "--text=one two").out


@pytest.mark.parametrize(
    "command",
    [
        "eval --details --beam=2",
        "eval --weights=head-off=4",
        "score",
        "align",
        "report",
        "explain --text=one",
    ],
)
def test_every_command_works_on_a_transformer(cli, transformer, command):
    result = cli(*command.split(), transformer)
    assert (result.code, bool(result.out)) == (0, True)


def test_tensorboard_reads_the_curves(transformer):
    events = EventAccumulator(str(transformer / "tensorboard")).Reload().Scalars("dev_loss")
    log = Run.open(transformer).read_log()
    assert [(each.step, each.value) for each in events] == [(e.step, pytest.approx(e.dev_loss)) for e in log]

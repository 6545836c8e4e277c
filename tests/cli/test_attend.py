import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from matplotlib.font_manager import FontManager
from rich.cells import cell_len

import mtattn
from mtattn.inspection.maps import AttentionMap
from mtattn.model.seq2seq import source_tensors
from mtattn.render import figures
from mtattn.render.figures import map_figure
from mtattn.render.terminal import heatmap_text
from mtattn.runs.run import Run
from mtattn.text.tokenizers import START
from mtattn.translators.run import RunTranslator

HOSTILE = "one <script>alert(1)</script> $x$ [bold]two[/bold] \x1b[2J \x1b]0;title\x07 $\\oops$"
CHINESE = AttentionMap("a cat", "一只猫", [" a", " 猫"], ["一只", "猫"], np.eye(2, dtype=np.float32)[None])


def attend(cli, run, text, *flags):
    return json.loads(cli("attend", run, "--text", text, "--json", *flags).out)


def test_the_weights_are_those_of_decoding_step_by_step(cli, numbers_run):
    result = attend(cli, numbers_run, "one two five")
    assert (result["source"], result["target"]) == (
        ["one", "two", "five", "</s>"],
        ["fünf", "zwei", "eins", "</s>"],
    )
    tracer = RunTranslator.load(Run.open(numbers_run), "cpu")
    encoded = tracer.model.encoder(*source_tensors([tracer.tokenizers.source.encode("one two five")], "cpu"))
    state, token = tracer.model.decoder.start(encoded), torch.tensor([START])
    for row in result["weights"][0]:
        logits, _, state = tracer.model.step(token, state)
        _, expected = tracer.model.attention(state.hidden[:, None], encoded.states, encoded.states)
        assert row == pytest.approx(expected.flatten().tolist(), abs=1e-5)
        token = logits.argmax(-1)


def test_it_follows_the_beams_choice_or_a_reference(cli, toy_run):
    translator, sentences = (
        mtattn.load(toy_run),
        [pair.source for pair in Run.open(toy_run).test_pairs()[:20]],
    )
    greedy, beam = translator.translate(sentences), translator.translate(sentences, beam=4)
    sentence, chosen = next((s, b) for s, g, b in zip(sentences, greedy, beam, strict=True) if g != b)
    assert attend(cli, toy_run, sentence, "--beam", 4)["translation"] == chosen
    given = attend(cli, toy_run, "The dog sleeps.", "--reference", "Die Katze singt.")
    assert given["target"] == ["die", "Katze", "singt", ".", "</s>"]
    assert np.shape(given["weights"]) == (1, 5, 4)


def test_each_head_has_a_panel_and_none_has_nothing_to_show(cli, numbers_config):
    for kind in ("multi-head", "none"):
        mtattn.train(numbers_config, out=kind, settings={"model.attention": kind, "training.max_steps": 2})
    assert re.findall(r"head \d", cli("attend", "multi-head", "--text", "one").out) == [
        f"head {n}" for n in "1234"
    ]
    result = cli("attend", "none", "--text", "one")
    assert (result.code, result.out) == (1, "")
    assert "nothing to show" in result.err
    assert list(json.loads(cli("explain", "none", "--text", "one", "--json").out))[-3:] == [
        "state",
        "context",
        "next_tokens",
    ]


def test_the_terminal_map_lines_up_with_chinese_labels_and_fits_the_window():
    lines = heatmap_text(CHINESE, 80).splitlines()
    assert lines[3:6] == ["     a  猫", "一只 ██ ·   1.00 a", "猫   ·  ██  1.00 猫"]
    wide = AttentionMap("", "", [" word"] * 60, [" Wort"], np.full((1, 1, 60), 1 / 60, dtype=np.float32))
    assert max(map(cell_len, heatmap_text(wide, 80).splitlines())) <= 80
    assert heatmap_text(wide, 80).count("·") == 60


def test_markup_and_escapes_stay_text(cli, numbers_run):
    shown = "one <script>alert(1)</script> $x$ [bold]two[/bold] [2J ]0;title $\\oops$"
    result = cli("attend", numbers_run, "--text", HOSTILE, "--reference", HOSTILE)
    assert result.out.splitlines()[:2] == [shown, shown]
    assert "\x1b" not in result.out + result.err
    for name in ("map.svg", "map.PNG", "map.json"):
        assert cli("attend", numbers_run, "--text", HOSTILE, "--out", name).code == 0
    texts = [element.text for element in ElementTree.parse("map.svg").iterfind(".//{*}text")]
    assert shown in " ".join(texts)
    assert Path("map.PNG").read_bytes().startswith(b"\x89PNG")
    assert json.loads(Path("map.json").read_text())["source"][0] == "one"


def test_a_png_draws_chinese_or_says_which_font_to_install(monkeypatch, caplog):
    if not any(re.search("CJK|Hei|PingFang", entry.name) for entry in FontManager().ttflist):
        pytest.skip("needs a Chinese font")
    with_font = map_figure(CHINESE, "png")
    assert "install" not in caplog.text
    monkeypatch.setattr(figures, "_installed_fonts", list)
    assert map_figure(CHINESE, "png") != with_font
    assert "Noto Sans CJK" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--text", " "], "has no words"),
        (["--text", "one " * 301], "at most 300 can be shown"),
        (["--text", "one", "--out", "map.jpg"], "ends in .png, .svg, .html or .json"),
        (["--text", "one", "--out", "nowhere/map.png"], "there is no folder nowhere"),
    ],
)
def test_bad_input_is_refused(cli, numbers_run, arguments, message):
    result = cli("attend", numbers_run, *arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err

"""The page that `mtattn share` writes computes what PyTorch does, in a real browser."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

import mtattn
from mtattn.model.protocol import Decoder
from mtattn.toy import language

KINDS = ["none", "additive", "dot", "multi-head"]
SMALL = {f"model.{name}_size": 16 for name in ("embedding", "encoder", "decoder", "attention")}
SMALL |= {"training.max_steps": 40, "training.curriculum": 0, "training.batch_tokens": 200}
SMALL |= {"data.toy_pairs": 500}
IN_THE_PAGE = """([number, sentences, every]) => JSON.stringify(sentences.map((sentence, row) => {
    const steps = [...translate(models[number], tokenise(models[number], sentence).tokens)];
    return [textOf(models[number], steps), row % every ? [] : steps.map((step) => step.weights)];
}))"""


@pytest.fixture
def few_sentences(monkeypatch, quick_grammars):
    monkeypatch.setattr(language, "TEST_BUCKET_SIZE", 29)
    monkeypatch.setattr(language, "DEV_BUCKET_SIZE", 1)
    monkeypatch.setattr("mtattn.server.sharing._OFFERS", 2)


def trained(name, settings):
    return mtattn.train("toy", out=name, settings=settings)


def check_agreement(cli, visit, runs, sentences, maps_every):
    assert cli("share", *runs, "--out=page.html").out == "page.html\n"
    page = visit("page.html")
    for number, run in enumerate(runs):
        printed = cli("translate", run, "--no-split-sentences", stdin="\n".join(sentences)).out.splitlines()
        found = json.loads(page.evaluate(IN_THE_PAGE, [number, sentences, maps_every]))
        same = [row for row, ((text, _), own) in enumerate(zip(found, printed, strict=True)) if text == own]
        assert len(same) >= 0.99 * len(sentences)
        translator = mtattn.load(run)
        for row in {*same} & {*range(0, len(sentences), maps_every)} if found[0][1][0] else []:
            weights = np.array(translator.attend(sentences[row])["weights"])
            assert abs(np.array(found[row][1]).swapaxes(0, 1) - weights).max() < 0.01
    expect(page.locator(".card")).to_have_count(len(runs))
    assert page.locator(".differs").count() == 0


def sources(cli, toy):
    pairs = cli("data", "sample", "--config=toy", f"--set=data.toy={toy}", "--count=200").out.splitlines()
    assert len(pairs) == 200
    return [pair.partition("\t")[0] for pair in pairs]


@pytest.mark.parametrize("toy", [pytest.param("en-de", marks=pytest.mark.slow), "en-zh"])
def test_the_page_translates_and_attends_as_the_commands_do(cli, visit, few_sentences, toy):
    runs = [trained(kind, SMALL | {"data.toy": toy, "model.attention": kind}) for kind in KINDS]
    check_agreement(cli, visit, runs, sources(cli, toy), maps_every=25)


@pytest.mark.slow
@pytest.mark.parametrize("toy", ["en-de", "en-zh"])
def test_the_same_holds_for_the_models_of_the_demo(cli, visit, toy):
    result = mtattn.compare("toy", settings={"data.toy": toy})
    check_agreement(
        cli, visit, [system["run"] for system in result["systems"]], sources(cli, toy), maps_every=1
    )
    assert Path("page.html").stat().st_size < 4_000_000


def test_every_setting_of_the_gru_model_takes_effect_and_no_path_is_given_away(
    cli, visit, few_sentences, tmp_path
):
    changes = [
        {"model.query": "previous", "model.layers": 2, "model.summary": "attention"},
        {"model.attention": "dot", "model.scale_dot": False, "model.summary": "mean"},
        {"model.summary": "none"},
    ]
    runs = [trained(tmp_path / f"run{n}", SMALL | change) for n, change in enumerate(changes)]
    typed = ["THE  DOG, sleeps!!", "The zebra\u200b's café has 3 dogs", "狗 the ｄｏｇ_sleeps <b>"]
    check_agreement(cli, visit, runs, typed + sources(cli, "en-de")[:5], maps_every=1)
    assert tmp_path.name not in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("words", [pytest.param("en", marks=pytest.mark.slow), "zh"])
def test_a_student_types_pins_forces_and_undoes_on_a_phone(cli, toy_comparison, visit, few_sentences, words):
    cli("share", toy_comparison, "--out=page.html", f"--language={words}")
    sentence = "The dog <img/src=x> {1} sees the cat."
    page = visit(f"{Path('page.html').resolve().as_uri()}#text={quote(sentence)}")
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.locator("#sentence")).to_have_value(sentence)
    expect(page.locator("#unknown")).to_contain_text("img, src, x, 1")
    assert bool(re.search("[一-鿿]", page.locator("#unknown").inner_text())) == (words == "zh")
    assert page.locator("img, .translation mark, #reference").count() == 0
    page.click("#vocabulary summary")
    expect(page.locator("#vocabulary")).to_contain_text("teacher")
    page.click("#longer")
    expect(page.locator("#sentence")).to_have_value(re.compile(re.escape(sentence[:-1]) + r",? \w+ .+"))

    page.fill("#sentence", "The dog sees the cat.")
    expect(page.locator("#unknown")).to_have_count(0)
    card, run = page.locator(".card").last, mtattn.load(toy_comparison / "multi-head-seed1")
    card.locator(".written .token").nth(1).click()
    expect(page.locator(".map.pinned")).to_have_count(3)
    shown = card.locator(".read .token").evaluate_all(
        "all => all.map(one => +one.style.getPropertyValue('--weight'))"
    )
    assert shown == pytest.approx(np.mean(run.attend("The dog sees the cat.")["weights"], 0)[1], abs=0.011)
    card.locator(".read .token", has_text="cat").click()
    expect(card.locator(".forced")).to_contain_text("“cat”")
    expect(card.locator(".output")).to_have_text(
        run.attend("The dog sees the cat.", force={2: 5})["translation"]
    )
    expect(page.locator("#undo")).to_be_in_viewport(ratio=1)
    page.click("#undo")
    expect(card.locator(".forced")).to_have_count(0)

    page.click("#another")
    page.click("#longer")
    right = language.ToyLanguage("en-de", 1).translations(page.input_value("#sentence"))
    expect(page.locator("#reference")).to_have_text(right[0])
    assert page.locator(".translation mark.missing").count() >= 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for text, notice in (("?!", "#wordless"), ("dog " * 301, "#answer > .alert")):
        page.fill("#sentence", text)
        expect(page.locator(".card")).to_have_count(0)
        expect(page.locator(notice)).to_be_visible()


def test_the_page_notices_an_edit_to_the_model(cli, toy_run, visit, few_sentences, monkeypatch):
    output = Decoder.output
    monkeypatch.setattr(Decoder, "output", lambda self, features: 2 * output(self, features))
    cli("share", toy_run, "--out=page.html")
    expect(visit("page.html").locator(".differs")).to_be_visible()


def test_any_other_system_is_refused_by_name(cli, numbers_run, few_sentences):
    tiny = SMALL | {"training.max_steps": 1, "model.decoder_size": 32}
    others = {"model.cell": "lstm", "model.attention": "local", "model.encoder": "self-attention"}
    others["model.lexical"] = "true"
    refused = {str(trained(value, tiny | {key: value})): key for key, value in others.items()}
    for name, cause in (
        refused | {str(numbers_run): "toy", "hf:t5": "not a run", "cmd:cat": "not a run"}
    ).items():
        result = cli("share", name)
        assert result.code == 1 and all(part in result.err for part in (name, cause, "mtattn serve"))
    assert not [*Path().rglob("*.html")]


def test_a_file_of_the_users_is_not_replaced(cli, few_sentences):
    page = trained("runs/toy", SMALL | {"training.max_steps": 1}) / "share.html"
    assert cli("share").out == cli("share").out != ""
    page.write_text("mine")
    assert cli("share").code == 1 and page.read_text() == "mine"

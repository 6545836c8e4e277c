"""The map, the report and the live page, in a real browser."""

import base64
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random
from threading import Thread
from urllib.parse import quote

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from werkzeug.serving import make_server

import mtattn
from mtattn.cli.common import choose_systems
from mtattn.inspection.maps import AttentionMap
from mtattn.render.pages import map_file
from mtattn.server.app import make_app
from mtattn.server.models import Models
from mtattn.text.languages import Languages
from mtattn.translators.base import LoadOptions
from mtattn.translators.run import RunTranslator

MARKUP = ["<script>document.title='run'</script>", "$x$", "[bold]", "<img/src=x>", "'\"&amp;"]


def reload(page):
    """Reload from inside the page. `page.reload()` may still use the address from before its last change."""
    with page.expect_event("load"):
        page.evaluate("setTimeout(() => location.reload())")


def check_everywhere(page):
    """No serious finding in light or dark, and nothing sticks out of a phone."""
    is_firefox = page.context.browser.browser_type.name == "firefox"  # it cannot be told to be dark
    for scheme in [] if is_firefox else ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page).response["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"])
            for each in found
            if each["impact"] in ("serious", "critical")
        ] == []
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def unfold(page):
    for summary in page.locator(".section > summary").all():
        summary.click()


def lit(page):
    """How strongly each source token of the first map is coloured."""
    tokens = page.locator(".map").first.locator(".read .token")
    return tokens.evaluate_all("all => all.map(each => Number(each.style.getPropertyValue('--weight')))")


def test_a_map_is_one_tab_stop_and_a_word_can_be_pinned(cli, numbers_run, visit):
    result = cli("attend", numbers_run, "--text", "one two five", "--out", "map.html", "--json")
    weights, page = json.loads(result.out)["weights"][0], visit("map.html")
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert lit(page) == pytest.approx(weights[1], abs=0.011)
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.tagName") == "A"
    page.locator(".written .token", has_text="eins").click()
    page.locator(".written .token", has_text="fünf").hover()
    assert lit(page) == pytest.approx(weights[2], abs=0.011)
    assert page.locator(".chosen").inner_text().split()[:5] == ["eins", "looked", "at:", "weights", "one"]


def test_the_report(cli, visit, in_one_process, short_outputs):
    rng = Random(0)
    lines = [
        " ".join(rng.sample(MARKUP, 5) + ["a"] * rng.randint(0, 9)) + f" \x1b[2J {n}" for n in range(200)
    ]
    Path("pairs.tsv").write_text("".join(f"{line}\t{line}\n" for line in lines))
    config = {
        "data": {"source_lang": "en", "target_lang": "en", "train": "pairs.tsv"},
        "training.max_steps": 3,
    }
    small = {"model": {"embedding_size": 8, "encoder_size": 8, "decoder_size": 8, "heads": 2}}
    result = mtattn.compare(config | small, attention=["none", "multi-head"], out="a&b")
    saved = Path("a&b/comparison.json")
    saved.write_text(saved.read_text().replace('"name": "none"', '"name": "<img src=x>"'))
    assert cli("report", "a&b", "--out=page.html", "--language=中文").out == "page.html\n"

    page = visit("page.html")
    assert speaks(page.locator("#terms h2"), "zh")
    page.click("#language")
    unfold(page)
    assert "<img src=x>" in page.locator("#findings").inner_text()
    assert all(text in page.locator(".example").first.inner_text() for text in MARKUP)
    assert "\x1b" not in page.content()
    assert (page.title(), page.locator("script, img").count()) == ("a&b: mtattn report", 1)
    assert page.locator(".chart svg").count() == page.locator(".chart [download]").count() == 2
    numbers = base64.b64decode(page.locator("[download]").first.get_attribute("href").partition(",")[2])
    assert f"{round(result['systems'][1]['bleu'], 4)}," in numbers.decode()
    assert "mean of 2 heads" in page.locator(".chosen").first.inner_text()
    check_everywhere(page)
    if page.context.browser.browser_type.name == "firefox":
        return
    page.emulate_media(media="print")
    assert page.locator(".grid").first.is_visible()
    assert not page.locator("#language").is_visible()


@contextmanager
def serving(run, port):
    command = [sys.executable, "-m", "mtattn", "serve", run, f"--port={port}", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_the_page_shows_that_it_waits_and_gives_up_an_old_sentence(visit):
    Path("slow.py").write_text(
        "import time\ntext = input()\ntime.sleep(100 * ('hang' in text))\nprint(text.upper())"
    )
    with serving(f"cmd:'{sys.executable}' slow.py", 0) as address:
        page = visit(address)
        page.fill("#sentence", "hang")
        expect(page.locator("#waiting")).to_be_visible()
        page.fill("#sentence", "go on")
        expect(page.locator(".translation")).to_have_text("GO ON")
        expect(page.locator("#waiting:visible, #gone:visible")).to_have_count(0)
        page.goto("about:blank")


def test_the_live_page(numbers_run, visit):
    with serving(numbers_run, 0) as address:
        page = visit(address)
        translation = page.locator(".translation")
        page.fill("#sentence", f"one {MARKUP[0]} {MARKUP[3]}")
        expect(translation).to_contain_text("<script>")
        assert page.locator("script, img").count() == 1

        page.fill("#sentence", "one two five six")
        expect(translation).to_have_text("sechs fünf zwei eins")
        page.locator(".written .token", has_text="fünf").click()
        expect(page.locator(".numbers")).to_contain_text('Step 2 of 5, after "sechs"')
        page.locator(".read .token", has_text="one").click()
        expect(translation).to_contain_text("sechs eins")
        page.click("#undo")
        expect(translation).to_have_text("sechs fünf zwei eins")
        page.click("#on")
        expect(page.locator(".numbers")).to_contain_text("Step 3 of 5")
        check_everywhere(page)
        page.click("#longer")
        expect(page.locator("#sentence")).to_have_value(re.compile(r"one two five six( \w+)+"))
        expect(page.locator("#answer")).not_to_have_class("stale")
        assert page.locator(".translation mark").count() == 0  # no right translation is known
        assert visit.events == []
    page.fill("#sentence", "ten four six")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("#gone")).to_be_in_viewport(ratio=1)
    expect(page.locator("#answer")).to_have_css("opacity", "0.4")
    with serving(numbers_run, address.rstrip("/").rpartition(":")[2]):
        expect(translation).to_have_text("sechs vier zehn")
        expect(page.locator("#gone")).to_be_hidden()
        page.goto("about:blank")
    assert all("net::ERR" in event.text for event in visit.events)  # the browser's own note of the outage
    visit.events.clear()


both_languages = pytest.mark.parametrize("language", ["en", "zh"])
CHINESE = re.compile("[一-鿿]")


def smallest_label(page):
    return page.evaluate(
        "Math.min(...[...document.querySelectorAll('.rows text')].map(t => t.getBoundingClientRect().height "
        "|| 99))"
    )


def speaks(locator, language):
    return all(
        bool(CHINESE.search(text)) == (language == "zh") for text in locator.all_inner_texts() or [None]
    )


@both_languages
def test_the_report_explains_itself(toy_comparison, visit, language):
    page = visit(toy_comparison / "report.html")
    if language == "zh":
        page.click("#language")
        reload(page)
    assert bool(CHINESE.search(page.title())) == (language == "zh")
    for part in ("#task", "#findings", "#scores"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert not page.locator("#maps .map").first.is_visible()
    unfold(page)
    for part in ("#task", ".terms dd", ".beside th[scope=col]:nth-child(-n+2)", ".capped"):
        assert speaks(page.locator(part), language), part
    assert page.locator("#findings code:visible").first.inner_text() == "none"
    table = page.locator(".beside table").inner_text()
    assert all(
        number in table for number in re.findall(r"\d+[.-]\d+", page.locator("#findings").inner_text())
    )
    names = page.locator("[download]").evaluate_all("links => links.map(link => link.download)")
    assert len(names) == len(set(names)) == 8

    heads = page.locator(".map").last
    heads.locator(".written .token").nth(3).click()
    expect(heads.locator(".chosen dt").last).to_be_in_viewport(ratio=1)
    assert heads.locator(".chosen dt").count() == 5 and speaks(heads.locator(".chosen dt"), language)
    assert heads.locator(".chosen").bounding_box()["x"] > heads.locator(".mean").bounding_box()["x"]

    page.set_viewport_size({"width": 390, "height": 844})
    assert smallest_label(page) >= 12
    page.locator(".beside").scroll_into_view_if_needed()
    for cell in ("first", "last"):
        expect(getattr(page.locator(".beside tr").nth(3).locator("th, td"), cell)).to_be_in_viewport(
            ratio=0.95
        )


@pytest.fixture(scope="module")
def classroom(toy_comparison):
    with serving(toy_comparison, 0) as address:
        yield address


@both_languages
def test_the_live_page_tells_the_truth(classroom, visit, language):
    page = visit(f"{classroom}#language={language}&text=The+dog+sleeps.")
    expect(page.locator("#reference")).to_have_text("Der Hund schläft.")
    assert page.locator(".card .translation mark.extra, .card .translation mark.missing").count() >= 4
    assert speaks(page.locator(".description"), language)
    for _ in range(10):
        page.click("#longer")
    expect(page.locator("#answer > .warning", has_text="50")).to_be_visible()  # past the training length
    longer = page.input_value("#sentence")
    assert longer.startswith("The dog sleeps") and page.locator("#reference").count() == 1
    for sentence, notice in (
        ("The dogs slept.", "#outside"),
        ("???", "#wordless"),
        ("dog " * 400, "#problem"),
    ):
        page.fill("#sentence", sentence)
        expect(page.locator(notice)).to_be_in_viewport()
        assert speaks(page.locator(notice), language) and page.locator(".translation mark").count() == 0
    page.fill("#sentence", "The dog sleeps. The cat sleeps.")
    reload(page)
    expect(page.locator(".card .dropped, .card .kept").first).to_be_in_viewport()
    assert (
        speaks(page.locator(".dropped > p:first-child, .kept"), language)
        and page.input_value("#sentence").count(".") == 2
    )
    assert all("400" in event.text for event in visit.events)  # the browser's own note of the refusal
    visit.events.clear()


@both_languages
def test_looking_inside_and_forcing(classroom, visit, language):
    sentence = "The teacher says that the young queen wants to visit a doctor who has repaired a car."
    page = visit(f"{classroom}#language={language}&text={quote(sentence)}")
    card = page.locator(".card").last
    card.locator(".written .token").first.click()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(card.locator(".numbers > summary")).to_contain_text("4")
    assert page.locator(".map.pinned").count() == 3 and speaks(page.locator(".numbers > summary"), language)
    expect(card.locator(".map")).to_be_focused()
    for part in (card.locator(".chosen dd").last, card.locator(".numbers > summary")):
        expect(part).to_be_in_viewport(ratio=1)
    assert smallest_label(page) >= 12

    for word in ("queen", "doctor"):
        card.locator(".read .token", has_text=word).click()
        expect(card.locator(".forced")).to_contain_text(f"“{word}”")
    card.locator(".numbers > summary").click()
    (weights := card.locator("[data-quantity=weights]")).locator("summary").click()
    assert weights.locator("th[scope=row]").all_inner_texts() == ["doctor"] and "17" in weights.inner_text()
    page.click("#undo")
    expect(card.locator(".forced")).to_contain_text("“queen”")
    expect(page.locator("#undo")).to_be_focused()
    assert speaks(card.locator(".forced"), language)


@both_languages
def test_the_report_explains_before_it_uses(toy_comparison, visit, language):
    page = visit(toy_comparison / "report.html")
    if language == "zh":
        page.click("#language")
    assert all(
        word in page.locator("#task").inner_text()
        for word in ("BLEU", "attention" if language == "en" else "注意力")
    )
    first_use = page.evaluate(
        "[...document.querySelectorAll('.legend, .worst, .example')].map(e => e.className)"
    )
    assert first_use[0] == "legend note" and speaks(page.locator(".legend"), language)
    for example in page.locator(".example dd:has(.against)").all():
        wrong, missing = (
            {*" ".join(example.locator(kind).all_inner_texts()).split()} for kind in (".extra", ".missing")
        )
        assert not wrong & missing
    settings = page.locator("#settings").text_content()
    assert (
        "data.toy_pairs" in settings and "data.vocab_size" not in settings and "model.window" not in settings
    )
    assert (
        page.locator("#learning").count() == 1 and page.locator(".chart").count() == 2
    )  # One dot is no curve.

    if page.context.browser.browser_type.name == "chromium":
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 4


def test_the_folded_report_of_a_run_is_a_few_phone_screens_long(cli, toy_comparison, visit, short_outputs):
    cli("report", toy_comparison / "multi-head-seed1", "--out=page.html")
    page = visit("page.html")
    page.set_viewport_size({"width": 390, "height": 844})
    expect(page.locator("#findings li").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollHeight") <= 8 * 844


def test_a_line_has_the_direction_of_its_language_and_is_marked_against_its_closest_reference(cli, visit):
    first, second = "أعلنت Microsoft عن منتج جديد.", "Microsoft أعلنت عن منتج جديد."
    for name, line in {
        "en": "مرحبا means hello to Microsoft.",
        "ar1": first,
        "ar2": second,
        "out": second,
    }.items():
        Path(name).write_text(line, "utf-8")
    cli(
        "report", "--languages=en,ar", "--source=en", "--reference=ar1", "--reference=ar2", "--hypotheses=out"
    )
    example = visit("report.html").locator(".example")
    expect(example.locator(".output")).to_have_css("direction", "rtl")
    expect(example.locator(".source")).to_have_css("direction", "ltr")
    assert example.locator("mark").count() == 0


@pytest.fixture
def forgetful(numbers_run, monkeypatch):
    """The model for numbers, made to translate only the first three words of its input."""
    monkeypatch.setattr(RunTranslator, "_max_length", lambda *_: 9)
    search = RunTranslator._search

    def first_three(self, model, sources, decoding):
        return search(self, model, [source._replace(ids=source.ids[:3]) for source in sources], decoding)

    monkeypatch.setattr(RunTranslator, "_search", first_three)
    return numbers_run


@contextmanager
def serving_here(*names):
    """A server in this process, so that a test can change its models."""
    models = Models(choose_systems([*map(str, names)], [], None, LoadOptions()).side_by_side())
    server = make_server("127.0.0.1", 0, make_app(models, "test", "127.0.0.1"), threaded=True)
    Thread(target=server.serve_forever).start()
    try:
        yield f"http://127.0.0.1:{server.port}/"
    finally:
        server.shutdown()


@both_languages
def test_a_report_shows_the_map_of_a_loss(cli, forgetful, visit, language):
    Path("source").write_text("one two six\nten four nine\n" * 20)
    cli("report", forgetful, "--source=source", "--join=1,2", f"--language={language}")
    page = visit("report.html")
    expect(page.locator(".joined mark.lost").first).to_be_visible()
    unfold(page)
    loss = page.locator(".mapped-loss")
    assert loss.locator("mark.lost").all_inner_texts() == ["ten four nine"]
    weights = np.array(mtattn.load(forgetful).attend("one two six ten four nine")["weights"][0]).sum(0)
    said = re.findall(r"\d\.\d\d", loss.locator(".fates").inner_text())
    assert [*map(float, said)] == pytest.approx([weights[3:6].mean(), weights[:3].mean()], abs=0.006)
    assert speaks(loss.locator("figcaption, .note"), language)
    assert not re.search(r"\b1 (sentences|words|inputs)", page.locator("main").inner_text())
    check_everywhere(page)


@both_languages
def test_a_report_on_real_text_marks_rare_words_and_calls_no_word_wrong(cli, numbers_run, visit, language):
    pairs = [("one two six", "sechs zwei eins")] * 6 + [("one sixteen ☃ two ж", "zwei sechzehn ☃ eins")]
    Path("pairs").write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    cli("report", numbers_run, "--pairs=pairs", f"--language={language}")
    page = visit("report.html")
    unfold(page)
    worst = page.locator(".worst")
    assert (worst.locator(".rare").all_inner_texts(), worst.locator(".unknown").all_inner_texts()) == (
        ["sixteen"],
        ["ж"],
    )
    assert re.findall(r"\d+%", page.locator(".rarity").inner_text()) == ["50%", "9%"]
    legend = page.locator(".legend").first.inner_text()
    assert (
        "not in the reference" if language == "en" else "参考译文里没有"
    ) in legend and "wrong" not in legend
    assert "data.toy_pairs" not in page.locator("#settings").text_content()


@both_languages
def test_the_live_page_marks_what_was_dropped_and_offers_splitting(forgetful, visit, language):
    with serving_here(forgetful) as address:
        page = visit(f"{address}#language={language}")
        page.fill("#sentence", "one two\nsix")
        expect(page.locator(".translation")).to_have_text("sechs zwei eins")
        assert page.locator(".dropped, .kept").count() == 0
        page.fill("#sentence", "one two\nsix. ten four nine.")
        expect(page.locator(".dropped .source mark.lost")).to_have_text("ten four nine.")
        assert speaks(page.locator(".dropped > p").first, language)
        expect(page.locator(".split")).to_be_in_viewport()
        expect(page.locator(".split")).to_contain_text(re.compile("sechs zwei eins.* neun vier zehn"))
        page.locator(".written .token").first.click()
        expect(page.locator(".numbers")).to_be_visible()
        check_everywhere(page)
        page.goto("about:blank")


@both_languages
def test_a_program_that_drops_nothing_gets_no_alarm_and_no_undo(visit, language):
    with serving_here(f"cmd:'{sys.executable}' -c 'print(open(0).read().upper(), end=str())'") as address:
        page = visit(f"{address}#language={language}&text=The+dog+sleeps.+We+sing.")
        expect(page.locator(".kept")).to_contain_text("2")
        assert speaks(page.locator(".kept"), language) and page.locator("#answer .alert").count() == 0
        expect(page.locator("#undo")).to_be_hidden()
        page.goto("about:blank")


@both_languages
def test_a_sentence_outside_the_grammar_is_never_lost(classroom, visit, language):
    page = visit(f"{classroom}#language={language}&text=The+dogs+slept.")
    expect(page.locator("#outside #near")).to_have_text("The dogs sleep.")
    page.click("#longer")
    expect(page.locator("#replaced")).to_be_in_viewport()
    assert speaks(page.locator("#replaced"), language) and "slept" not in page.input_value("#sentence")
    page.click("#restore")
    expect(page.locator("#sentence")).to_have_value("The dogs slept.")
    expect(page.locator("#replaced")).to_be_hidden()
    page.click("#near")
    expect(page.locator("#reference")).to_have_text("Die Hunde schlafen.")
    page.fill("#sentence", "狗在睡觉")
    expect(page.locator("#unknown mark")).to_have_text("狗在睡觉")


@both_languages
def test_cards_stay_on_one_step_and_undo_takes_back_whole_forcings(classroom, visit, language):
    page = visit(f"{classroom}#language={language}&text=The+old+teacher+has+bought+a+red+car.")
    card = page.locator(".card").last
    card.locator(".map > details > summary").click()
    expect(card.locator(".heads canvas")).to_have_count(4)
    with page.expect_response("**/step") as answer:
        card.locator(".written .token").first.click()
    assert len(answer.value.body()) < 200_000
    page.click("#on")
    expect(page.locator(".numbers > summary")).to_contain_text(["2"] * 4)
    assert page.locator(".map").evaluate_all("maps => maps.map(map => map.dataset.active)") == ["1"] * 3

    card.locator(".read .token", has_text="teacher").dblclick()
    expect(card.locator(".forced")).to_contain_text("“teacher”")
    expect(card.locator(".heads canvas").first).to_be_visible()
    card.locator("select").focus()
    for word in ("has", "bought", "a"):
        page.keyboard.press("ArrowDown")
        expect(card.locator(".forced")).to_contain_text(f"“{word}”")
    page.click("#undo")
    expect(card.locator(".forced")).to_contain_text("“teacher”")
    page.click("#undo")
    expect(card.locator(".forced")).to_have_count(0)
    expect(page.locator("#undo")).to_have_attribute("aria-disabled", "true")

    page.evaluate("forcings.push({id: 'card4', step: 999, place: 1}); outdate()")
    expect(card.locator(".unreached")).to_be_visible()
    assert speaks(card.locator(".unreached"), language) and card.locator(".forced").count() == 0


def test_a_projector_has_room_for_four_models_or_for_two_long_maps(
    classroom, toy_comparison, visit, monkeypatch
):
    page = visit(classroom)
    page.set_viewport_size({"width": 1280, "height": 720})
    expect(page.locator(".card")).to_have_count(4)
    assert len({card.bounding_box()["y"] for card in page.locator(".card").all()}) == 1
    for translation in page.locator(".translation").all():
        expect(translation).to_be_in_viewport()

    monkeypatch.setattr(RunTranslator, "_max_length", lambda *_: 45)
    visit.events.clear()
    with serving_here(toy_comparison / "additive-seed1", toy_comparison / "dot-seed1") as address:
        page.goto("about:blank")
        page.goto(f"{address}#text={quote('the hungry teacher buys a car while my sister sleeps ' * 4)}")
        expect(page.locator(".card h2")).to_have_text(["additive", "dot"])
        for grid in page.locator(".labelled").all():
            grid.scroll_into_view_if_needed()
            expect(grid).to_be_in_viewport(ratio=0.999)
        page.goto("about:blank")
    assert all(str(event).startswith(address) for event in visit.events)
    visit.events.clear()


def test_subwords_stay_together_and_many_heads_scroll_by_keyboard(visit, tmp_path):
    weights = np.random.default_rng(0).dirichlet(np.ones(4), (48, 3)).astype(np.float32)
    attention = AttentionMap(
        "a bicycle", "Fahrrad", [" a", " bi", "cycle", " </s>"], [" Fahr", "rad", " </s>"], weights, 6
    )
    (tmp_path / "map.html").write_bytes(map_file(attention, "html", Languages.named("en", "de")))
    page = visit(tmp_path / "map.html")
    assert page.locator(".read, .written").all_inner_texts() == ["a bicycle </s>", "Fahrrad </s>"]
    assert page.locator(".rows text").all_text_contents() == ["Fahr", "…rad", "</s>"]
    last = page.locator(".chosen dd").last
    assert float(last.inner_text().split()[1][:4]) == pytest.approx(weights[-1, 0].max(), abs=0.006)
    for key in ("Tab", "Tab", "Tab", "End"):
        page.keyboard.press(key)
    expect(last).to_be_in_viewport(ratio=0.9)

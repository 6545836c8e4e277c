"""The map, the report and the live page, in a real browser."""

import base64
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import mtattn

MARKUP = ["<script>document.title='run'</script>", "$x$", "[bold]", "<img/src=x>", "'\"&amp;"]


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
    assert page.locator("#terms").inner_text() == "系统与术语"
    page.click("#language")
    assert "<img src=x>" in page.locator("#findings").inner_text()
    assert all(text in page.locator(".example").first.inner_text() for text in MARKUP)
    assert "\x1b" not in page.content()
    assert (page.title(), page.locator("script, img").count()) == ("a&b: mtattn report", 1)
    assert page.locator(".chart svg").count() == page.locator(".chart [download]").count() == 4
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


def test_the_live_page(numbers_run, visit):
    with serving(numbers_run, 0) as address:
        page = visit(address)
        translation = page.locator(".translation")
        page.fill("#sentence", f"one {MARKUP[0]} {MARKUP[3]}")
        expect(page.locator("#unknown")).to_contain_text(MARKUP[0])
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
        page.reload()
    assert bool(CHINESE.search(page.title())) == (language == "zh")
    for part in ("#task", "#findings", "nav"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    for part in ("#task", ".terms dd", ".beside th[scope=col]:nth-child(-n+2)", ".capped"):
        assert speaks(page.locator(part), language), part
    assert page.locator("#findings code:visible").first.inner_text() == "none"
    table = page.locator(".beside table").inner_text()
    assert all(number in table for number in re.findall(r"[\d.-]*\d", page.locator("#findings").inner_text()))
    names = page.locator("[download]").evaluate_all("links => links.map(link => link.download)")
    assert len(names) == len(set(names)) == 10

    def lengths():
        return page.locator(".example").evaluate_all("all => all.map(one => Number(one.dataset.length))")

    before = lengths()
    page.click("[data-sort=length]")
    assert before != lengths() == sorted(before, reverse=True)

    heads = page.locator(".map").last
    heads.locator(".written .token").nth(3).click()
    expect(heads.locator(".chosen dt").last).to_be_in_viewport(ratio=1)
    assert heads.locator(".chosen dt").count() == 5 and speaks(heads.locator(".chosen dt"), language)
    assert heads.locator(".chosen").bounding_box()["x"] > heads.locator(".mean").bounding_box()["x"]

    page.set_viewport_size({"width": 390, "height": 844})
    page.click("nav a[href='#maps']")
    expect(page.locator("#maps")).to_be_in_viewport()
    assert smallest_label(page) >= 12
    page.locator(".beside").scroll_into_view_if_needed()
    for cell in ("first", "last"):
        expect(getattr(page.locator(".beside tr").nth(3).locator("th, td"), cell)).to_be_in_viewport(
            ratio=0.95
        )
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#settings pre")).to_be_visible()
    expect(page.locator(".chart table").first).to_be_visible()


@pytest.fixture(scope="module")
def classroom(toy_comparison):
    with serving(toy_comparison, 0) as address:
        yield address


@both_languages
def test_the_live_page_tells_the_truth(classroom, visit, language):
    page = visit(f"{classroom}#language={language}&sentence=The+dog+sleeps.")
    expect(page.locator("#reference")).to_have_text("Der Hund schläft.")
    assert page.locator(".card .translation mark.wrong, .card .translation mark.missing").count() >= 4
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
    page.reload()
    expect(page.locator("#answer > .warning").first).to_be_in_viewport()
    assert speaks(page.locator(".warning"), language) and page.input_value("#sentence").count(".") == 2
    assert all("400" in event.text for event in visit.events)  # the browser's own note of the refusal
    visit.events.clear()


@both_languages
def test_looking_inside_and_forcing(classroom, visit, language):
    sentence = "The teacher says that the young queen wants to visit a doctor who has repaired a car."
    page = visit(f"{classroom}#language={language}&sentence={quote(sentence)}")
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

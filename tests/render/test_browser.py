"""The map, the report and the live page, in Chromium."""

import base64
import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import mtattn

MARKUP = ["<script>document.title='run'</script>", "$x$", "[bold]", "<img/src=x>", "'\"&amp;"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """The test fails if the page logs anything, or asks for anything from elsewhere."""
    page, events = browser.new_page(), []

    def visit(where):
        address = where if str(where).startswith("http") else Path(where).resolve().as_uri()
        page.on("request", lambda request: request.url.startswith(address) or events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.goto(address)
        return page

    visit.events = events
    yield visit
    page.close()
    assert events == []


def check_everywhere(page):
    """No serious finding in light or dark, and nothing sticks out of a phone."""
    for scheme in ("light", "dark"):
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
    assert lit(page) == [0, 0, 0, 0]
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert lit(page) == pytest.approx(weights[1], abs=0.011)
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.tagName") == "A"
    page.locator(".written .token", has_text="eins").click()
    page.locator(".written .token", has_text="fünf").hover()
    assert lit(page) == pytest.approx(weights[2], abs=0.011)
    assert page.locator("output").inner_text().startswith("eins → one")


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
    assert page.locator("h2").first.inner_text() == "结论"
    page.click("#language")
    assert "<img src=x>" in page.locator("#findings").inner_text()
    assert all(text in page.locator(".example").first.inner_text() for text in MARKUP)
    assert "\x1b" not in page.content()
    assert (page.title(), page.locator("script, img").count()) == ("a&b: mtattn report", 1)
    assert page.locator(".chart svg").count() == page.locator(".chart [download]").count() == 4
    numbers = base64.b64decode(page.locator("[download]").first.get_attribute("href").partition(",")[2])
    assert f"{round(result['systems'][1]['bleu'], 4)}," in numbers.decode()
    assert "mean of 2 heads" in page.locator(".mean").first.inner_text()
    for key in ("length", "score"):
        page.click(f"[data-sort={key}]", click_count=2)
        values = page.locator(".example").evaluate_all(f"all => all.map(each => Number(each.dataset.{key}))")
        assert values == sorted(values, reverse=True) != sorted(values)
    check_everywhere(page)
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
        page.click("[data-undo]")
        expect(translation).to_have_text("sechs fünf zwei eins")
        page.click("[data-move='1']")
        expect(page.locator(".numbers")).to_contain_text("Step 3 of 5")
        check_everywhere(page)
        page.click("#longer")
        assert re.fullmatch(r"one two five six( \w+)+", page.input_value("#sentence"))
        assert visit.events == []
    page.fill("#sentence", "ten four six")
    expect(page.locator("#gone")).to_be_visible()
    with serving(numbers_run, address.rstrip("/").rpartition(":")[2]):
        expect(translation).to_have_text("sechs vier zehn")
        expect(page.locator("#gone")).to_be_hidden()
        page.goto("about:blank")
    assert all("net::ERR" in event.text for event in visit.events)  # the browser's own note of the outage
    visit.events.clear()

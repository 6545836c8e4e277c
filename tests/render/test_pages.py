import json
import shutil
from pathlib import Path
from random import Random

import pytest
from playwright.sync_api import sync_playwright

import mtattn
from mtattn.render.pages import differences

MARKUP = ["<script>document.title='run'</script>", "$x$", "[bold]", "<img/src=x>", "'\"&amp;"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a file offline. The test fails if the page logs anything or asks for anything."""
    page, events = browser.new_page(offline=True), []

    def visit(path):
        address = Path(path).resolve().as_uri()
        page.on("request", lambda request: request.url == address or events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.goto(address)
        return page

    yield visit
    page.close()
    assert events == []


def lit(page):
    """How strongly each source token of the first map is coloured."""
    tokens = page.locator(".map").first.locator(".read .token")
    colours = tokens.evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")
    return [float(colour[:-1].split(",")[3]) if colour.startswith("rgba") else 1 for colour in colours]


def test_pointing_and_tabbing_light_up_what_a_token_looked_at(cli, numbers_run, visit):
    result = cli("attend", numbers_run, "--text", "one two five", "--out", "map.html", "--json")
    weights, page = json.loads(result.out)["weights"][0], visit("map.html")
    assert lit(page) == [0, 0, 0, 0]
    page.keyboard.press("Tab")
    assert lit(page) == pytest.approx(weights[0], abs=0.01)
    page.locator(".written .token", has_text="eins").hover()
    assert lit(page) == pytest.approx(weights[2], abs=0.01)


def test_a_report_shows_markup_as_text_and_fits_a_phone_and_paper(cli, visit):
    rng = Random(0)
    lines = [" ".join(rng.sample(MARKUP, 5)) + f" \x1b[2J {number}" for number in range(100)]
    Path("pairs.tsv").write_text("".join(f"{line}\t{line}\n" for line in lines))
    Path("my.yaml").write_text("data: {source_lang: en, target_lang: en, train: pairs.tsv}")
    mtattn.train("my.yaml", out="a&b", settings={"training.max_steps": 3})
    assert cli("report", "a&b", "--out", "page.html").out == "page.html\n"
    page = visit("page.html")
    shown = page.locator(".example").first.inner_text()
    assert all(text in shown for text in MARKUP)
    assert "\x1b" not in page.content()
    assert (page.title(), page.locator("script").count(), page.locator("img").count()) == (
        "a&b: mtattn report",
        1,
        0,
    )
    assert page.locator(".chart svg").count() == 4
    assert page.locator(".map").count() == 1
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(media="print")
    assert page.locator(".grid").is_visible()
    assert not page.locator(".on-screen").is_visible()


def test_differences_are_found_by_word_or_by_chinese_character():
    assert list(differences("Der Hund singt.", "Der kleine Hund schläft.")) == [
        ("equal", "Der"),
        ("missing", ""),
        ("equal", " Hund"),
        ("wrong", " singt"),
        ("equal", "."),
    ]
    assert list(differences("我有猫。", "我有狗。")) == [("equal", "我有"), ("wrong", "猫"), ("equal", "。")]

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import mtattn
from mtattn.evaluation import test_set
from mtattn.evaluation.evaluate import EvalOptions, evaluate
from mtattn.experiment import workers
from mtattn.text.pairs import Pair
from mtattn.toy import language
from mtattn.translators.base import LoadOptions, Training
from mtattn.translators.outside import PythonFunction

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """Chromium, or Firefox with BROWSER_UNDER_TEST=firefox."""
    is_firefox = os.environ.get("BROWSER_UNDER_TEST") == "firefox"
    names = ["firefox", "firefox-esr"] if is_firefox else ["chromium", "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {names[0]}")
    with sync_playwright() as playwright:
        if is_firefox:
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """The test fails if the page logs anything, or asks for anything from elsewhere."""
    as_it_is = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")
    page, events = browser.new_page(viewport={"width": 1920, "height": 1080}, **as_it_is), []

    def visit(where):
        address = where if str(where).startswith(("http", "file:")) else Path(where).resolve().as_uri()
        page.on(
            "request",
            lambda request: (
                request.url.startswith((address.partition("#")[0], "data:")) or events.append(request.url)
            ),
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda logged: events.append(logged))
        page.goto(address)
        return page

    visit.events = events
    yield visit
    page.close()
    assert events == []


@pytest.fixture(scope="session")
def toy_comparison(tmp_path_factory):
    """Barely trained, and with a small test."""
    folder = tmp_path_factory.mktemp("toy") / "toy"
    settings = {
        "training.max_steps": 25,
        "training.curriculum": 0,
        "training.batch_tokens": 300,
        "data.toy_pairs": 500,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language, "TEST_BUCKET_SIZE", 10)
        patch.setattr(language, "DEV_BUCKET_SIZE", 2)
        patch.setattr(workers, "usual_processes", lambda: 0)
        mtattn.compare("toy", settings=settings, out=folder)
    return folder


@pytest.fixture
def scored():
    """Make the result of a system that wrote these outputs for sources of these lengths."""

    def scored(name, outputs, lengths, edges, longest_trained, seed=None):
        pairs = [Pair("w " * (length - 1) + str(n), "a b c d") for n, length in enumerate(lengths)]
        translator = PythonFunction(lambda _: outputs, LoadOptions(languages="en,de"))
        test = test_set.TestSet.from_options(
            [translator.profile], test_set.TestOptions(pairs=pairs, edges=edges)
        )
        (system,) = evaluate([(name, translator)], test, EvalOptions()).systems
        return replace(system, longest_trained=longest_trained, training=Training(name, seed))

    return scored

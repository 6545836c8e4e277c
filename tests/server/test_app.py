import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtattn
from mtattn.cli.common import choose_systems
from mtattn.runs.run import Run
from mtattn.server.app import host_name, make_app
from mtattn.server.models import Models
from mtattn.server.turns import AbandonedError
from mtattn.translators.base import GREEDY, LoadOptions


def models_of(folder):
    return Models(choose_systems([str(folder)], [], None, LoadOptions("cpu")).side_by_side())


@pytest.fixture(scope="module")
def app(numbers_run):
    return make_app(models_of(numbers_run), "<b>run", "127.0.0.1")


def test_many_clients_get_what_translate_prints(app, cli, numbers_run):
    sentences = [*(numbers_run / "test.source.txt").read_text().splitlines()[:19], ""]
    with ThreadPoolExecutor(20) as pool:
        answers = pool.map(
            lambda each: app.test_client().post("/translate", json={"sentences": [each]}), sentences
        )
    printed = cli("translate", numbers_run, stdin="\n".join(sentences) + "\n").out.splitlines()
    assert [answer.json["translations"][0] for answer in answers] == printed


def test_the_page_shows_what_translate_prints(toy_run):
    models, sentences = models_of(toy_run), [pair.source for pair in Run.open(toy_run).test_pairs()[:7]]
    shown = [models.look(each, {})["cards"][0].translation for each in sentences]
    assert shown == mtattn.load(toy_run).translate(sentences)


def test_a_program_is_told_of_losses(app):
    answer = app.test_client().post("/translate", json={"sentences": ["one two nineteen"], "beam": 2}).json
    assert "nineteen" in answer["warnings"][0]


def test_a_program_gets_each_sentence_translated_unless_it_asks_otherwise(toy_run):
    client, text = make_app(models_of(toy_run), "run", "127.0.0.1").test_client(), "The dog sleeps. We sing."
    split, whole = (
        client.post("/translate", json={"sentences": [text], **more}).json["translations"]
        for more in ({}, {"split_sentences": False})
    )
    translate = mtattn.load(toy_run).translate
    assert split == [" ".join(translate(["The dog sleeps.", "We sing."]))]
    assert whole == translate([text], split_sentences=False) != split


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [
        ({"json": {"sentences": "one"}}, 400, "sentences: Input should be a valid array"),
        ({"json": {"sentences": [], "bean": 5}}, 400, "bean"),
        ({"json": {"sentences": ["one"], "beam": 0}}, 400, "from 1 to 200"),
        ({"json": {"sentences": ["one"], "system": "aditive"}}, 400, 'Did you mean "additive"'),
        ({"json": {"sentences": ["one " * 3000]}}, 400, "over the limit"),
        ({"json": {"sentences": ["one", "one " * 1999], "beam": 200}}, 400, "sentence 2 has 1,999 tokens"),
        ({"json": {"sentences": ["one"] * 1001}}, 400, "at most 1000"),
        ({"json": {"sentences": ["o" * 1_000_001]}}, 413, "1,000,000 bytes"),
        ({"data": "{", "content_type": "application/json"}, 400, "Invalid JSON"),
        ({"data": "one"}, 415, "Content-Type"),
        ({"json": {"sentences": []}, "headers": {"Host": "rebound.example"}}, 403, "--allow-host"),
    ],
)
def test_bad_input_gets_a_4xx_and_a_message(app, how, status, message):
    answer = app.test_client().post("/translate", **how)
    assert (answer.status_code, message in answer.json["error"]) == (status, True)


KEYS = st.sampled_from(
    ["sentence", "sentences", "views", "additive", "step", "forced", "beam", "system", "1"]
)
LEAVES = (
    st.none()
    | st.integers(-2, 12)
    | st.integers()
    | st.text(max_size=9)
    | st.sampled_from(["one two", "\ud800"])
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3)
)
SYSTEMS = st.sampled_from(["additive", "local", "multi-head"])
VIEWS = st.fixed_dictionaries(
    {}, optional={"step": LEAVES, "forced": st.dictionaries(LEAVES.map(str), LEAVES)}
)


@pytest.fixture(scope="module", params=["characters", "local", "transformer"])
def any_app(request):
    run = Path(__file__).parents[1] / "stored/format-2" / request.param
    return make_app(models_of(run), "run", "127.0.0.1")


@given(
    st.tuples(st.sampled_from(["/look", "/step", "/longer", "/translate"]), VALUES)
    | st.tuples(st.just("/translate"), st.fixed_dictionaries({"sentences": st.lists(LEAVES)}))
    | st.tuples(
        st.just("/look"),
        st.fixed_dictionaries({"sentence": LEAVES, "views": st.dictionaries(SYSTEMS, VIEWS)}),
    )
)
def test_no_request_breaks_the_server(any_app, request_):
    answer = any_app.test_client().post(
        request_[0], data=json.dumps(request_[1]), content_type="application/json"
    )
    assert answer.status_code == 200 or (answer.status_code == 400 and answer.json["error"])


def test_a_toy_page_offers_sentences_and_marks_unknown_words(toy_run):
    client = make_app(models_of(toy_run), "<b>run", "127.0.0.1").test_client()
    page = client.get("/").text
    assert ("bicycle, " in page, "<b>" in page) == (True, False)
    html = client.post("/look", json={"sentence": "The Zebra sees a zeb."}).json["html"]
    assert 'The <mark class="unknown">Zebra</mark> sees a <mark class="unknown">zeb</mark>.' in html


def test_a_port_that_is_taken_is_named(cli, numbers_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", numbers_run, f"--port={taken.getsockname()[1]}", "--no-browser")
    assert (result.code, "Choose another --port" in result.err) == (1, True)


def test_another_host_can_be_allowed_and_json_may_have_a_byte_order_mark(numbers_run):
    client = make_app(
        models_of(numbers_run), "run", "127.0.0.1", None, [host_name("https://Hub.example/x")]
    ).test_client()
    body = {"data": '{"sentences": ["one two six"]}'.encode("utf-8-sig"), "content_type": "application/json"}
    assert client.post("/translate", headers={"Host": "hub.example:8000"}, **body).json["translations"] == [
        "sechs zwei eins"
    ]
    assert client.post("/translate", headers={"Host": "other.example"}, **body).status_code == 403


def test_a_transformer_is_called_one():
    models = models_of(Path(__file__).parents[1] / "stored/format-2/transformer")
    assert models.look("The dog sleeps.", {})["cards"][0].title == "Transformer"


def test_others_are_answered_between_batches_and_work_ends_when_the_client_leaves(numbers_run):
    models, events = models_of(numbers_run), []

    def has_left():
        if threading.current_thread().name.startswith("turns"):
            events.append("bulk")
            if len(events) == 2:
                pool.submit(models._turns.take, lambda: events.append("typist"), bool)
                while models._turns._thread._work_queue.empty():
                    time.sleep(0.001)
        return len(events) > 3

    with ThreadPoolExecutor(1) as pool, pytest.raises(AbandonedError):
        models.translate(["one two"] * 1000, None, GREEDY, has_left)
    assert events == ["bulk", "bulk", "typist", "bulk"]


def test_the_model_runs_on_one_thread_whichever_thread_asks(numbers_run):
    models, threads = models_of(numbers_run), set()
    (translator,) = models._translators.values()
    translator.model.encoder.register_forward_hook(lambda *_: threads.add(threading.current_thread()))
    for ask in [
        lambda: models.translate(["one two"] * 300, None, GREEDY),
        lambda: models.look("six", {}),
    ] * 3:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(ask).result()
    assert len(threads) == 1


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("presses", [1, 5])
def test_a_real_server_bears_idle_connections_a_huge_body_and_ctrl_c(numbers_run, presses):
    command = [sys.executable, "-m", "mtattn", "serve", numbers_run, "--port=0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ExitStack() as stack:
        stack.callback(server.kill)
        port = int(server.stdout.readline().strip("/\n").rpartition(":")[2])

        def post(body):
            connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=60)))
            connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
            return connection

        for _ in range(120):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert "1,000,000 bytes" in json.load(post(b" " * 9_000_000).getresponse())["error"]
        post(json.dumps({"sentences": ["one two six " * 20] * 1000, "beam": 200}))
        assert post('{"sentences": ["one"]}').getresponse().status == 200
        for _ in range(presses):
            server.send_signal(signal.SIGINT)
            time.sleep(0.02)
        assert server.wait(60) == 0

"""A program that hangs is ended with its children, and never blocks a real server."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest
from filelock import FileLock

import mtattn
from mtattn.server import turns
from mtattn.server.models import Models
from mtattn.translators.base import GREEDY, LoadOptions
from mtattn.translators.opening import open_systems

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
# On the word "hang", the child holds a lock for as long as it lives. It notes a request to end, but goes on.
CHILD = """
import fcntl, pathlib, signal, sys, time
text = sys.stdin.read()
if "hang" in text:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: pathlib.Path("asked").touch())
    fcntl.flock(held := open("alive", "w"), fcntl.LOCK_EX)
    print("waiting for the GPU", file=sys.stderr, flush=True)
    pathlib.Path("hanging").touch()
    time.sleep(120)
print(text.upper(), end="")
"""
PROGRAM = "cmd:sh wrap.sh"


@pytest.fixture(autouse=True)
def wrapper(offline):
    Path("child.py").write_text(CHILD)
    Path("wrap.sh").write_text(f'"{sys.executable}" child.py\ntrue\n')


def wait_until_it_hangs():
    deadline = time.monotonic() + 40
    while not Path("hanging").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    Path("hanging").unlink()


def check_that_the_child_was_asked_and_then_killed():
    with FileLock("alive", timeout=20):
        Path("asked").unlink()


@contextmanager
def started(*arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "mtattn", *arguments],
        **dict.fromkeys(["stdout", "stderr"], subprocess.PIPE),
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_no_child(stop):
    Path("source").write_text("".join(f"Let number {n} hang.\n" for n in range(40)))
    with started("eval", PROGRAM, "--source=source", "--join=1,2", "--languages=en,de") as process:
        wait_until_it_hangs()
        process.send_signal(stop)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "waiting for the GPU" in said and "Traceback" not in said
    check_that_the_child_was_asked_and_then_killed()


def test_a_real_server_goes_on_beside_a_hung_program_and_ends_it(numbers_run):
    with started("serve", PROGRAM, numbers_run, "--port=0", "--no-browser") as server:
        port = int(server.stdout.readline().strip("/\n").rpartition(":")[2])

        def post(sentence, system=PROGRAM):
            connection = HTTPConnection("127.0.0.1", port, timeout=50)
            body = json.dumps({"sentences": [sentence], "system": system})
            connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
            return closing(connection)

        def answer(*request):
            with post(*request) as connection:
                return json.load(connection.getresponse())["translations"]

        with post("hang"):
            wait_until_it_hangs()
            assert answer("one two six", None) == ["sechs zwei eins"]
        assert answer("next") == ["NEXT"]
        check_that_the_child_was_asked_and_then_killed()

        with post("hang"):
            wait_until_it_hangs()
            server.terminate()
            assert server.wait(60) == 0
        check_that_the_child_was_asked_and_then_killed()


def test_a_user_who_stays_does_not_keep_the_others_waiting_for_ever(monkeypatch):
    models = Models({"program": open_systems([PROGRAM], LoadOptions())[0]})
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(models.translate, ["hang"], None, GREEDY)
        wait_until_it_hangs()
        monkeypatch.setattr(turns, "_PATIENCE", 0)
        assert models.translate(["next"], None, GREEDY)["translations"] == ["NEXT"]
    assert isinstance(first.exception(), mtattn.UserError)
    check_that_the_child_was_asked_and_then_killed()

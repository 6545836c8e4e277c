import gzip
import hashlib
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from rich.cells import cell_len

from mtattn.corpus.download import CORPORA

FILES = {
    name: gzip.compress("".join(f"{name} line {n}\n" for n in range(20)).encode())
    for name in CORPORA["multi30k"].sha256
}


@pytest.fixture
def server(monkeypatch):
    """A stand-in for Multi30k's home, on this machine. `fault` spoils its answer for train.en.gz."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix("/raw/")
            server.asked.append(name)
            body, fault = FILES[name], server.fault if name == "train.en.gz" else None
            body = {"wrong": b"<html>Please log in</html>", "short": body[:-9]}.get(fault, body)
            self.send_response(404 if fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body) + (fault == "broken off")))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.fault, server.url = [], None, f"http://127.0.0.1:{server.server_port}/raw"
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
        monkeypatch.setitem(
            CORPORA, "multi30k", replace(CORPORA["multi30k"], url=server.url, sha256=checksums)
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def cached():
    return {path.name: path.read_bytes() for path in Path("cache/multi30k").iterdir()}


def test_fetch_downloads_once_credits_and_repairs(cli, server):
    result = cli("data", "fetch", "multi30k")
    assert Path(result.out.strip()) == Path("cache/multi30k").absolute()
    assert "Elliott" in result.err and "non-commercial" in result.err
    assert cached() == FILES
    Path("cache/multi30k/val.de.gz").write_bytes(b"spoilt")
    assert cli("data", "fetch", "multi30k", "--from", server.url + "/").code == 0
    assert (cached(), server.asked) == (FILES, [*FILES, "val.de.gz"])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("wrong", "checksum"), ("short", "checksum"), ("missing", "status 404"), ("broken off", "broke off")],
)
def test_a_bad_download_is_named_and_not_kept(cli, server, fault, cause):
    server.fault = fault
    result = cli("data", "fetch", "multi30k")
    assert (result.code, result.out) == (1, "")
    assert re.search(rf"train\.en\.gz: .*{cause}.*--from", result.err)
    assert cached() == {name: FILES[name] for name in list(FILES)[:3]}


def test_fetch_from_a_folder(cli, server):
    Path("stick").mkdir()
    assert "No such file" in cli("data", "fetch", "multi30k", "--from", "stick").err
    for name, content in FILES.items():
        Path("stick", name).write_bytes(content)
    assert cli("data", "fetch", "multi30k", "--from", "stick").code == 0
    assert (cached(), server.asked) == (FILES, [])


def test_training_fetches_its_corpus_in_either_direction(cli, server):
    keys = ["training.max_steps=1", "data.source_lang=English", "data.target_lang=de"]
    result = cli(
        "train", "--config", "multi30k-de-en", "--out", "run", *(w for key in keys for w in ("--set", key))
    )
    assert result.code == 0
    assert Path("run/test.source.txt").read_text().startswith("test_2016_flickr.en.gz line 0\n")
    assert (
        "has de and en"
        in cli("data", "stats", "--config", "multi30k-de-en", "--set", "data.target_lang=fr").err
    )


def test_stats(cli):
    rows = [(f"I have {n} cats.", f"我有{n}只猫。") for n in range(40)]
    odd = [
        ("[bold]Go", "这是一句很长很长的话而且不是译文。"),
        ("So long a sentence that it is surely no match.", "好"),
    ]
    files = {
        "train": [*rows, *odd, ("Alone.", "")],
        "dev": [rows[0], ("I have dogs.", "我有狗。")],
        "test": rows[:1],
    }
    for name, pairs in files.items():
        Path(name).write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    Path("my.yaml").write_text("data: {source_lang: en, target_lang: zh, train: train, dev: dev, test: test}")
    out = cli("data", "stats", "--config", "my.yaml").out
    assert re.search(r"train +41 +167 +10 ", out)
    assert "1 skipped: one side or both are blank" in out
    assert "train and dev: 1\n  train and test: 1\n  dev and test: 1" in out
    assert re.search(r"target .* 93\.8% of characters", out)  # of 16, only 狗 is new
    assert "2 training pairs" in out
    assert "[bold]Go" in out
    assert len({cell_len(line) for line in out.splitlines()[-4:]}) == 1


def test_the_locale_changes_nothing(tmp_path):
    (tmp_path / "test").write_text("Grüße\t你好\n", "utf-8")
    (tmp_path / "train").write_text("".join(f"{n} Äpfel\t{n}个苹果\n" for n in range(9)), "utf-8")
    (tmp_path / "my.yaml").write_text(
        "# 配置\ndata: {source_lang: de, target_lang: zh, train: train, test: test}", "utf-8"
    )
    command = [sys.executable, "-m", "mtattn", "data", "sample", "--config", tmp_path / "my.yaml"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output(command, env=environment).decode().splitlines() == ["Grüße\t你好"]

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pytest

import mtattn


def test_line_for_line(cli, numbers_run):
    result = cli("translate", numbers_run, stdin="\none two three\r\n \nten\u2028five four")
    assert (result.code, result.out, result.err) == (0, "\ndrei zwei eins\n\nvier fünf zehn\n", "")


def test_a_sentence_does_not_depend_on_its_batch(cli, toy_run):
    sources = "".join((toy_run / "test.source.txt").read_text("utf-8").splitlines(True)[:21])
    alone, together = (cli("translate", toy_run, "--batch-size", size, stdin=sources).out for size in (1, 64))
    assert alone == together
    assert len(set(alone.splitlines())) > 5


def test_an_open_pipe_is_answered_at_once_in_utf_8_whatever_the_locale(numbers_run):
    command = [sys.executable, "-m", "mtattn", "translate", str(numbers_run)]
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    with (
        ThreadPoolExecutor() as pool,
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=environment) as process,
    ):
        try:
            for line, answer in [("", ""), ("five one two", "zwei eins fünf")]:
                process.stdin.write(f"{line}\n".encode())
                process.stdin.flush()
                assert pool.submit(process.stdout.readline).result(timeout=120).decode().rstrip() == answer
        finally:
            process.stdin.close()
    assert process.returncode == 0


def test_unknown_toy_words_are_named_once(cli, toy_run):
    result = cli("translate", toy_run, stdin="The Zebra sleeps.\nthe dog yawns\nThe Zebra sings.\n")
    assert len(result.out.splitlines()) == 3
    assert result.err.count("never saw") == 1
    assert "never saw these words: Zebra, yawns\n" in result.err


def test_an_unknown_character_gets_a_translation_and_one_warning(cli, numbers_run):
    result = cli("translate", numbers_run, stdin="one two three 猫\n" * 2)
    assert all(result.out.splitlines())
    assert result.err == "warning: the model never saw these characters: 猫\n"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b"one " * 100_000, "stdin, line 2 has 100,000 tokens, over the limit of 2,000"),
        (b"f\xfcnf", "stdin, line 2: this is not utf-8 text"),
    ],
    ids=["too long", "not utf-8"],
)
def test_a_bad_line_is_refused_and_earlier_output_is_kept(cli, numbers_run, bad, message):
    result = cli("translate", numbers_run, stdin=b"one two three\n" + bad + b"\nfour\n")
    assert (result.code, result.out) == (1, "drei zwei eins\n")
    assert message in result.err


def test_another_encoding_serves_both_directions(numbers_run):
    command = [sys.executable, "-m", "mtattn", "translate", str(numbers_run), "--encoding", "windows-1252"]
    result = subprocess.run(command, input=b"one\xa0two five", capture_output=True, check=True)
    assert result.stdout.rstrip() == b"f\xfcnf zwei eins"


def test_from_python_a_bare_string_is_not_taken_for_its_letters(numbers_run):
    with pytest.raises(TypeError, match="list of sentences"):
        mtattn.load(numbers_run).translate("one two")

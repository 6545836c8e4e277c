import json
import os
import re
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


def test_an_unknown_character_is_carried_over(cli, numbers_run):
    result = cli("translate", numbers_run, stdin="one two three 猫\n")
    assert (result.out, result.err) == ("drei zwei eins 猫\n", "")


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


def test_nbest_as_text_and_as_json(cli, numbers_run):
    stdin = "one two three\n\nfour six ten\n"
    rows = [
        line.split("\t") for line in cli("translate", numbers_run, "--nbest", 3, stdin=stdin).out.splitlines()
    ]
    assert [row[0] for row in rows] == ["1", "1", "1", "2", "3", "3", "3"]
    lines = cli("translate", numbers_run, "--beam", 3, "--nbest", 2, "--json", stdin=stdin).out.splitlines()
    first, blank, _ = map(json.loads, lines)
    assert (first["source"], first["translation"], blank["translation"]) == (
        "one two three",
        "drei zwei eins",
        "",
    )
    best, second = first["hypotheses"]
    assert [[f"{each['score']:.4f}", each["text"]] for each in (best, second)] == [
        row[1:] for row in rows[:2]
    ]
    assert 0 > best["score"] > second["score"]
    (forced,) = mtattn.load(numbers_run).score(["one two three"], ["drei zwei eins"])
    assert best["log_probability"] == pytest.approx(forced.log_probability, abs=1e-4)
    assert best["score"] == pytest.approx(forced.log_probability / forced.tokens, abs=1e-4)


def test_a_larger_length_penalty_prefers_longer_translations(toy_run):
    translator, sources = (
        mtattn.load(toy_run),
        (toy_run / "test.source.txt").read_text("utf-8").splitlines()[:70:7],
    )
    short, long = (
        len(" ".join(translator.translate(sources, beam=8, length_penalty=a)).split()) for a in (0, 3)
    )
    assert short < long


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--beam 0", "from 1 to 200"),
        ("--beam 2 --nbest 3", "needs a --beam of 3"),
        ("--length-penalty nan", "0 to 5"),
    ],
)
def test_bad_search_flags(cli, numbers_run, flags, message):
    result = cli("translate", numbers_run, *flags.split(), stdin="one\n")
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_sampling_follows_its_seed_whatever_the_batches(cli, numbers_run):
    def drawn(*flags):
        return cli("translate", numbers_run, "--sample", *flags, stdin="one two three\n" * 12)

    hot = ["--temperature", 3]
    first = drawn(*hot, "--seed", 1).out
    assert len(set(first.splitlines())) > 6
    assert first == drawn(*hot, "--seed", 1, "--batch-size", 5).out
    assert first != drawn(*hot, "--seed", 2).out
    assert drawn(*hot, "--top-k", 1).out == "drei zwei eins\n" * 12
    unseeded = drawn(*hot)
    assert unseeded.out == drawn(*hot, "--seed", re.search(r"--seed (\d+)", unseeded.err)[1]).out


@pytest.mark.parametrize("flags", ["--temperature 2", "--top-k 2", "--seed 1", "--sample --beam 2"])
def test_a_flag_of_sampling_that_cannot_take_effect_is_refused(cli, numbers_run, flags):
    result = cli("translate", numbers_run, *flags.split(), stdin="one\n")
    assert result.code == 1 and "--sample" in result.err

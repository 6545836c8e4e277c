import json
import re
import subprocess
import sys
from pathlib import Path

import pytest


def sacrebleu(reference, output):
    command = [sys.executable, "-X", "utf8", "-m", "sacrebleu", str(reference), "--width", "6"]
    return json.loads(
        subprocess.run(command, input=output, capture_output=True, encoding="utf-8", check=True).stdout
    )


def test_eval_equals_the_sacrebleu_command_on_the_output_of_translate(cli, toy_run):
    sources = (toy_run / "test.source.txt").read_text("utf-8")
    outputs = cli("translate", toy_run, stdin=sources).out
    ours, theirs = (
        json.loads(cli("eval", toy_run, "--json").out),
        sacrebleu(toy_run / "test.reference.txt", outputs),
    )
    assert 0 < ours["bleu"] < 100
    assert (ours["bleu"], ours["signature"]) == (
        pytest.approx(theirs["score"], abs=1e-6),
        theirs["signature"],
    )

    references = (toy_run / "test.reference.txt").read_text("utf-8")
    rows = zip(sources.splitlines(), outputs.splitlines(True), references.splitlines(True), strict=True)
    _, outputs, references = zip(*(row for row in rows if 11 <= len(row[0].split()) <= 20), strict=True)
    Path("bucket.txt").write_text("".join(references), "utf-8")
    assert ours["buckets"][1]["bleu"] == pytest.approx(
        sacrebleu("bucket.txt", "".join(outputs))["score"], abs=1e-6
    )


def test_other_test_files_as_a_pair_or_a_table_with_a_blank_line(cli, numbers_run):
    sources, references = (
        ["one two three four", "", "ten six nine two"],
        ["vier drei zwei eins", "", "zwei neun sechs 10"],
    )
    Path("en").write_text("\n".join(sources))
    Path("de").write_text("\n".join(references))
    Path("both").write_text("\n".join(map("\t".join, zip(sources, references, strict=True))))
    aligned = json.loads(cli("eval", numbers_run, "--source", "en", "--reference", "de", "--json").out)
    assert aligned == json.loads(cli("eval", numbers_run, "--pairs", "both", "--json").out)
    assert aligned["sentences"] == sum(bucket["sentences"] for bucket in aligned["buckets"]) == 3
    assert aligned["bleu"] == pytest.approx(100 * (7 / 8 * 5 / 6 * 3 / 4 * 1 / 2) ** 0.25)


def test_the_table_says_why_a_bucket_has_no_score(cli, toy_run):
    Path("pairs").write_text(f"Sing\tSing\n{'the dog sleeps ' * 18}\t{'der Hund schläft ' * 18}\n", "utf-8")
    table = cli("eval", toy_run, "--pairs", "pairs").out
    assert re.search(r"1-10 +1 +- +too short for 4-grams", table)
    assert re.search(r"11-20 +0 +- +no sentences", table)
    assert re.search(r"51-60\* +1 +\d+\.\d", table)
    assert "* longer than anything in training (50 words)" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no trained run under ./runs"),
        (["absent"], "there is no folder absent"),
        (["."], "is not a run"),
        (["--source", "a"], "--source together with --reference"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    result = cli("eval", *arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sacrebleu.metrics import CHRF

import mtattn
from mtattn.config.loading import load_config
from mtattn.corpus.parts import load_corpus
from mtattn.runs.run import Run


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
    assert aligned["sentences"] == sum(bucket["sentences"] for bucket in aligned["buckets"]) == 2
    assert aligned["bleu"] == pytest.approx(100 * (7 / 8 * 5 / 6 * 3 / 4 * 1 / 2) ** 0.25)


def test_the_table_says_why_a_bucket_has_no_score(cli, toy_run):
    Path("pairs").write_text(f"Sing\tSing\n{'the dog sleeps ' * 18}\t{'der Hund schläft ' * 18}\n", "utf-8")
    table = cli("eval", toy_run, "--pairs", "pairs").out
    assert re.search(r"1-10 +1 +- ", table) and re.search(r"11-20 +0 +- ", table) and "4-grams" in table
    assert re.search(r"51-60\* +1 +\d+\.\d", table)
    assert "* longer" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no trained run under ./runs"),
        (["absent"], "there is no folder absent"),
        (["."], "is not a run"),
        (["--reference", "a"], "Add --source"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    result = cli("eval", *arguments)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_another_systems_output_scores_as_the_runs_own_does(cli, numbers_run):
    source, reference = numbers_run / "test.source.txt", numbers_run / "test.reference.txt"
    Path("out").write_text(cli("translate", numbers_run, "--beam", 3, stdin=source.read_bytes()).out, "utf-8")
    ours = json.loads(cli("eval", numbers_run, "--beam", 3, "--json").out)
    files = ["--source", source, "--reference", reference, "--languages", "en,de"]
    for arguments in ([numbers_run], files):
        theirs = json.loads(cli("eval", *arguments, "--hypotheses", "out", "--json").out)
        assert theirs == ours | {"parameters": None}
    Path("out").write_text("eins\n")
    assert "out has 1 line but the test has" in cli("eval", *files, "--hypotheses", "out").err
    assert "--languages de,en" in cli("eval", *files[:4], "--hypotheses", "out").err


def test_details_of_a_known_output_in_chosen_buckets(cli):
    Path("pairs").write_text("一二\ta b c d\n一二三四五\te f g h\n", "utf-8")
    Path("out").write_text("a b c d\ne f\n")
    command = ["eval", "--pairs", "pairs", "--hypotheses", "out", "--languages", "zh-CN,en", "--details"]
    result = json.loads(cli(*command, "--buckets", "2,4", "--json").out)
    assert [(b["min"], b["max"], b["length_ratio"]) for b in result["buckets"]] == [
        (1, 2, 1),
        (3, 4, None),
        (5, 5, 0.5),
    ]
    assert result["chrf"] == CHRF().corpus_score(["a b c d", "e f"], [["a b c d", "e f g h"]]).score
    assert result["unit"] == "characters"
    assert re.search(r"all +\d+\.\d +0\.75 +- +- +-", cli(*command).out)


def test_details_of_a_run(toy_run):
    pairs = [("the zebra sleeps here", "x"), ("the dog " * 15, "x")]
    result = mtattn.evaluate(toy_run, pairs, buckets=[12, 50], details=True)
    assert [bucket["unknown_rate"] for bucket in result["buckets"]] == [0.5, 0]
    assert [bucket["training_share"] for bucket in result["buckets"]] == pytest.approx([0.7, 0.3], abs=0.04)

    sources = [pair.source for pair in Run.open(toy_run).test_pairs()[:70]]
    capped = sum(ranked[0].capped for ranked in mtattn.load(toy_run).nbest(sources, beam=1))
    assert mtattn.evaluate(toy_run, [(source, "x") for source in sources], details=True)["capped"] == capped


def test_score_prefers_the_right_translation_and_agrees_with_the_dev_loss(cli, numbers_run, numbers_config):
    Path("pairs").write_text("drei zwei eins\tone two three\neins zwei drei\tone two three\n")
    right, wrong = json.loads(
        cli("score", numbers_run, "--pairs", "pairs", "--columns", "2,1", "--json").out
    )["pairs"]
    assert 1 < right["perplexity"] < 1.5 < wrong["perplexity"]

    dev = load_corpus(load_config(numbers_config).data).dev
    Path("dev").write_text("".join(f"{source}\t{target}\n" for source, target in dev), "utf-8")
    label, *_, perplexity = cli("score", numbers_run, "--pairs", "dev").out.splitlines()[-1].split("\t")
    log = [json.loads(line) for line in (numbers_run / "log.jsonl").read_text().splitlines()]
    loss = [line["dev_loss"] for line in log if line["best"]][-1]
    assert (label, float(perplexity)) == ("all", pytest.approx(math.exp(loss), abs=1e-4))

"""Tests and files of outputs as people really make them."""

import json
import os
from pathlib import Path

import pytest
import sacrebleu

import mtattn


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


def test_a_blank_line_is_no_reference(cli, files, known):
    first = list(known.values())
    second = [None if n % 4 else text.replace("Der", "Dieser") for n, text in enumerate(first)]
    outputs = [" ".join(text.split()[:2]) if n % 2 else text for n, text in enumerate(first)]
    write("second", [text or "" for text in second])
    write("out", outputs)
    result = json.loads(cli("eval", *files, "--reference=second", "--hypotheses=out", "--json").out)
    assert result["score"] == pytest.approx(sacrebleu.corpus_bleu(outputs, [first, second]).score)
    assert result["score"] < 70 and "nrefs:var" in result["signature"]


def test_outputs_in_another_order_or_equal_to_the_sources_get_a_warning(cli, files, known):
    write("sorted", sorted(known.values(), key=len))
    assert "same order" in cli("eval", *files, "--hypotheses=sorted").err
    assert "most outputs are the sources" in cli("eval", *files, "--hypotheses=test.en").err
    assert cli("eval", *files, "--hypotheses=test.de").err == ""


def test_a_task_that_mostly_copies_gets_no_warning_for_it(known, caplog):
    pairs = [(text, text if n % 5 else text.replace(".", "!")) for n, text in enumerate(known)]
    result = mtattn.evaluate(list, pairs, languages="en,en")
    assert caplog.text == "" and "no better" in result["findings"][-1]


def test_a_run_whose_test_has_no_single_sentences_says_so(cli, numbers_config, short_outputs):
    run = mtattn.train(numbers_config, settings={"data.join_test": [2, 4], "training.max_steps": 1})
    assert "its data.join_test has no size 1" in cli("eval", run, "--join=1,2").err
    assert [bucket["max"] for bucket in mtattn.evaluate(run)["buckets"]] == [2, 4]


def test_thousands_of_sizes_or_of_words_get_one_line(cli, files, keeping, known):
    said = cli("eval", keeping(":"), *files, f"--join={','.join(map(str, range(1, 12_001)))}").err
    assert said.startswith("error: --join needs over a billion") and said.count("\n") == 1
    write("book", ["A title.", " ".join(list(known) * 3)])
    assert "the input at line 2 has" in cli("eval", keeping(":"), files[0], "--source=book").err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such file names")
def test_an_escape_character_in_a_name_stays_text(cli, files, known):
    name = "a\x1b[2J`b"
    write(name, known.values())
    both = [*files, f"--hypotheses={name}", "--hypotheses=test.en"]
    shown = [cli("eval", *both, *(f"--export=t.{ending}" for ending in ("csv", "md", "tex", "svg"))).out]
    assert cli("report", *both).code == 0
    shown += [path.read_text("utf-8") for path in [*Path().glob("t.*"), Path("report.html")]]
    assert len(shown) == 6 and all("\x1b" not in text and "x1b" in text for text in shown)


def test_outputs_may_leave_out_the_blank_line_of_a_table(cli, known):
    (one, eins), (two, zwei), *_ = known.items()
    write("pairs", [f"{one}\t{eins}", "", f"{two}\t{zwei}"])
    for lines in ([eins, zwei], [eins, "", zwei]):
        write("out", lines)
        result = cli("eval", "--languages=en,de", "--pairs=pairs", "--hypotheses=out", "--json")
        assert json.loads(result.out)["score"] == pytest.approx(100)


def test_systems_must_agree_on_the_languages_and_flags_must_reach_one(cli, files, keeping, toy_run):
    program = keeping(":")
    assert "error: --prefix" in cli("eval", program, toy_run, *files, "--prefix=a").err
    assert "warning: --beam" in cli("eval", program, *files, "--beam=2").err
    assert "say which languages" in cli("eval", program, *files[1:]).err
    with pytest.raises(mtattn.UserError, match="must have the same languages"):
        mtattn.evaluate([toy_run, mtattn.load(list, languages="fr,en")])

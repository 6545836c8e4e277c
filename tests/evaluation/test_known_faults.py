"""What an evaluation says of systems whose faults are known exactly."""

import json
import re
from pathlib import Path

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import mtattn

COPY = "import sys\nsys.stdout.writelines(sys.stdin)"


def evaluated(cli, *arguments):
    result = cli("eval", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def numbers(finding):
    return re.findall(r"\d+(?:\.\d)?%?", finding)


def test_a_perfect_program_drops_nothing_and_gets_no_warning(cli, files, keeping):
    result = cli("eval", keeping(":"), *files, "--join=1,4,16")
    assert result.err == ""
    assert "drops no sentence" in result.out and "missing" not in result.out
    assert not re.search(r"^ *all ", result.out, re.MULTILINE)


@pytest.mark.parametrize(
    ("kept", "at_4", "at_16"),
    [(":3", 1 / 4, 13 / 16), ("-3:", 1 / 4, 13 / 16), ("::2", 1 / 2, 1 / 2), ("1:", 1 / 4, 1 / 16)],
)
def test_the_share_dropped_is_the_true_one(cli, files, keeping, kept, at_4, at_16):
    system = keeping(kept)
    if kept == "1:":  # It must still translate a sentence that comes alone.
        path = next(Path("my programs").iterdir())
        path.write_text(path.read_text().replace("[kept]))", "[kept if '. ' in line else slice(1)]))"))
    result = evaluated(cli, system, *files, "--join=1,4,16")
    single, *shares = (bucket["dropped"] for bucket in result["buckets"])
    assert (single, shares) == (None, pytest.approx([at_4, at_16], abs=0.03))
    assert result["dropped"] == pytest.approx((at_4 + at_16) / 2, abs=0.03)
    assert [row["score_if_split"] for row in result["joined"]] == pytest.approx([100] * 3)


def test_the_finding_says_where_dropping_begins_and_what_cures_it(cli, files, keeping, known):
    result = evaluated(cli, keeping(":3"), *files, "--join=1,4,16")
    _, four, sixteen = (row["length"] for row in result["joined"])
    assert 4 * 4 <= four <= 4 * 8
    first, *_, advice = result["findings"]
    assert numbers(first) == ["25%", "4", str(four), "81%", "16", str(sixteen)]
    assert "--split-sentences" in advice and numbers(advice) == ["16", "0%", "100.0"]
    assert cli("eval", keeping(":3"), *files, "--join=1,4,16").out.endswith(
        "\n".join([*result["findings"], ""])
    )
    chinese = evaluated(cli, keeping(":3"), *files, "--join=1,4,16", "--language=zh")["findings"]
    assert [re.findall(r"\d+\.\d|\d+%", each) for each in chinese] == [
        re.findall(r"\d+\.\d|\d+%", each) for each in result["findings"]
    ]
    assert "丢掉 25% 的句子" in chinese[0]

    later = evaluated(cli, keeping(":5"), *files, "--join=1,4,16")["findings"][0]
    assert (
        numbers(later)[:2] == ["69%", "16"]
        and "no sentence" in later
        and four <= int(numbers(later)[3]) < sixteen
    )
    split = evaluated(cli, keeping(":3"), *files, "--join=1,4,16", "--split-sentences")
    assert (split["dropped"], split["score"]) == (0, pytest.approx(100))


@pytest.mark.parametrize("flags", [[], ["--join=1"]])
def test_real_paragraphs_need_no_references_and_no_joining(cli, keeping, known, flags):
    sentences, sizes = iter(known), [2, 6, 1, 4, 8]
    paragraphs = [[next(sentences) for _ in range(size)] for size in sizes]
    Path("text").write_text("\n\n".join(map(" ".join, paragraphs)))
    command = [keeping(":2"), "--languages=en,de", "--source=text", *flags, "--details"]
    result = evaluated(cli, *command)
    assert (result["dropped"], result["score"], result["sentences"]) == (pytest.approx(12 / 20), None, 5)
    assert [(one["line"], one["dropped"]) for one in result["inputs"]] == [
        (line, paragraph[2:])
        for line, paragraph in zip([1, 3, 5, 7, 9], paragraphs, strict=True)
        if paragraph[1:]
    ]
    assert "drops" in result["findings"][0] and "too few" in result["findings"][0]
    assert paragraphs[1][2] in cli("eval", *command).out


@pytest.mark.parametrize("also_alone", [False, True])
@pytest.mark.parametrize(
    "half", [lambda words: words[: len(words) // 2], lambda words: words[len(words) // 2 :]]
)
def test_a_program_that_halves_each_sentence_is_found_without_references(known, also_alone, half):
    def halving(texts):
        for sentences in (re.split(r"(?<=\.) ", text) for text in texts):
            cut = half if also_alone or sentences[1:] else list
            yield " ".join(word for sentence in sentences for word in cut(known[sentence].split()))

    paragraphs = [" ".join(list(known)[start : start + 4]) for start in range(0, 120, 4)]
    said = " ".join(mtattn.evaluate(halving, paragraphs, languages="en,de")["findings"])
    assert "much of the text is missing" in said.lower()


def test_what_was_not_tested_is_not_shown_as_nothing_dropped(cli, files, keeping):
    result = evaluated(cli, keeping(":1"), *files[:2])
    assert {result["dropped"], *(bucket["dropped"] for bucket in result["buckets"])} == {None}
    assert "dropping was not tested" in result["findings"][0]


def test_a_program_that_copies_or_writes_nothing_gets_no_all_clear(cli, files, python, known):
    result = cli("eval", python(COPY), *files, "--join=1,4")
    copied = sacrebleu.corpus_bleu(list(known), [list(known.values())]).score
    assert "most outputs are the sources" in result.err
    assert f"source scores {copied:.1f}" in result.out and "mostly copies" in result.out
    silent = evaluated(cli, python("import sys\nfor line in sys.stdin: print()"), *files, "--join=1,4")
    assert silent["dropped"] == 1 and "100%" in numbers(silent["findings"][-1])


def test_equal_outputs_are_noticed_and_a_better_one_is_named(cli, files, keeping):
    first, better = keeping(":2"), keeping(":3")
    result = evaluated(cli, first, first, better, *files, "--join=1,4")
    same, other = (system["buckets"][1]["gain"] for system in result["systems"][1:])
    assert (same["score"], same["p"], same["dropped"], same["dropped_p"]) == (0, 1, 0, 1)
    assert other["dropped"] == pytest.approx(-0.25, abs=0.01) and other["dropped_p"] < 0.01
    for word, name in (("the same", f"{first} (2)"), ("better", better)):
        assert [re.findall("`(.*?)`", each) for each in result["findings"] if word in each] == [[name, first]]


def test_systems_that_err_alike_on_other_sentences_are_not_ranked(known):
    def erring(remainder):
        wrong = set(list(known)[remainder::4])
        return lambda sentences: ["Das ist falsch." if each in wrong else known[each] for each in sentences]

    result = mtattn.evaluate([erring(0), erring(1)], known.items(), languages="en,de", buckets=[99])
    assert result["systems"][1]["gain"]["p"] > 0.05
    assert "not shown" in result["findings"][0] and not re.search(
        "better|worse|equal", " ".join(result["findings"])
    )


@given(st.integers(1, 5), st.integers(2, 8))
def test_a_function_that_keeps_its_first_sentences(known, kept, size):
    def translate(texts):
        return [" ".join(known[each] for each in re.split(r"(?<=\.) ", text)[:kept]) for text in texts]

    result = mtattn.evaluate(translate, list(known)[:24], languages="en,de", join=[size])
    assert result["dropped"] == pytest.approx(max(size - kept, 0) / size, abs=0.03)


def test_a_small_test_keeps_its_rows_but_gets_no_interval(cli, files, keeping):
    for name in ("test.en", "test.de"):
        Path(name).write_text("".join(Path(name).read_text("utf-8").splitlines(True)[:16]), "utf-8")
    command = [keeping(":2"), keeping(":3"), *files, "--join=1,16"]
    result = evaluated(cli, *command)
    longest = result["systems"][1]["buckets"][1]
    assert longest["score"] > 0 and longest["gain"]["score"] > 0
    assert {longest[key] for key in ("low", "score_high", "dropped_low")} | {longest["gain"]["p"]} == {None}
    assert "drops 88%" in result["findings"][0] and "1 input is too few" in result["findings"][0]
    assert not re.search(r"±\d|<0\.01|better than", cli("eval", *command).out)

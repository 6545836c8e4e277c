"""eval --join, and the reports on what was lost."""

import json
from pathlib import Path

import pytest
import sacrebleu

import mtattn
from mtattn.runs.run import Run


@pytest.fixture
def pairs(cli, numbers_run):
    pairs = [(f"{source}.", target) for source, target in Run.open(numbers_run).test_pairs()[:26]]
    for name, side in zip(("source", "reference"), zip(*pairs, strict=True), strict=True):
        Path(name).write_text("\n".join(side), "utf-8")
    return pairs[:24]


def test_each_size_scores_the_same_sentences(cli, numbers_run, pairs):
    result = cli("eval", numbers_run, "--source=source", "--reference=reference", "--join=4,1", "--json")
    assert "the first 24 sentences" in result.err
    single, four = json.loads(result.out)["joined"]
    sources, references = (
        [" ".join(side[n : n + 4]) for n in range(0, 24, 4)] for side in zip(*pairs, strict=True)
    )
    expected = sacrebleu.corpus_bleu(
        mtattn.load(numbers_run).translate(sources, split_sentences=False), [references]
    )
    assert (four["size"], four["score"], four["length_ratio"]) == pytest.approx(
        (4, expected.score, expected.ratio)
    )
    assert single["dropped"] is None and four["dropped"] > 0

    alone = json.loads(cli("eval", numbers_run, "--source=source", "--join=1,4", "--json").out)["joined"]
    assert [(row["score"], row["dropped"]) for row in alone] == [(None, None), (None, four["dropped"])]


def test_splitting_recovers_what_was_dropped(cli, toy_run, short_outputs):
    Path("source").write_text("The dog sleeps.\nMy sister has bought a car.\n" * 2)
    split = cli("eval", toy_run, "--source=source", "--join=1,4", "--split-sentences", "--json")
    assert [(row["length_ratio"], row["dropped"]) for row in json.loads(split.out)["joined"]] == [
        (1, None),
        (1, 0),
    ]


def test_the_report_marks_the_dropped_sentences_worst_first(cli, numbers_run, pairs):
    for references in (["--reference=reference"], []):
        cli("report", numbers_run, "--source=source", *references, "--join=1,2,8", "--out=page.html")
        page = Path("page.html").read_text("utf-8").partition('id="dropped"')[2].partition("mapped-loss")[0]
        counts = [part.count('<mark class="lost" title') for part in page.split('sentences joined">')[1:]]
        assert counts == sorted(counts, reverse=True) and counts[0] > counts[-1]


def test_any_systems_output_gets_a_report_with_its_worst_sentences(cli, pairs):
    lines = Path("reference").read_text("utf-8").splitlines()
    Path("output").write_text("\n".join(["<nonsense>", *lines[1:]]), "utf-8")
    result = cli(
        "report", "--source=source", "--reference=reference", "--hypotheses=output", "--languages=en,de"
    )
    page = Path(result.out.strip()).read_text("utf-8")
    assert "<svg" in page and page.count('sentences worst"') == 1 and "&lt;nonsense&gt;" in page


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--join=0", "sizes from 1"),
        ("--join=2 --buckets=5", "own buckets"),
        ("--join=99", "needs 99"),
        ("--prefix=a", "is for a pretrained model"),
    ],
)
def test_what_cannot_take_effect_is_refused(cli, numbers_run, pairs, flags, message):
    assert message in cli("eval", numbers_run, "--source=source", "--reference=reference", *flags.split()).err


def test_exports_have_the_losses_and_the_reports_command_is_the_one_typed(cli, numbers_run, pairs):
    flags = ["--source=source", "--reference=reference", "--join=1,2", "--beam=2"]
    Path("source").write_text(Path("source").read_text().replace(".", ""))
    assert "Splitting finds only" in cli("eval", numbers_run, *flags, "--export=a.csv", "--export=a.md").out
    assert all("dropped" in Path(name).read_text("utf-8") for name in ("a.csv", "a.md"))
    assert cli("report", numbers_run, *flags).out == "report.html\n"
    page = Path("report.html").read_text("utf-8")
    assert "--beam=2</code>" in page and "Splitting finds only" in page

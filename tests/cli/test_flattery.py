"""A score that would flatter comes with a warning."""

import json
import unicodedata
from pathlib import Path

import mtattn
from mtattn.runs.run import Run


def write(name, pairs):
    Path(name).write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")


def test_training_pairs_in_the_test_are_counted_and_scored_without(cli, numbers_config, numbers_run):
    unseen = list(dict.fromkeys(Run.open(numbers_run).test_pairs()))[:10]
    rows = numbers_config.with_name("numbers.tsv").read_text("utf-8").splitlines()
    pairs = dict.fromkeys(tuple(row.split("\t")) for row in rows)
    sources = [source for source, _ in pairs]
    seen = [
        pair
        for pair, was in zip(pairs, Run.open(numbers_run).seen_sources().contains(sources), strict=True)
        if was
    ]
    assert len(seen) > 0.85 * len(pairs)
    wrong = [(source, target.replace("eins", "elf")) for source, target in unseen]
    write("clean.tsv", wrong)
    write("leaky.tsv", seen[:90] + wrong)
    clean, leaky = (
        cli("eval", numbers_run, "--pairs", name, "--json") for name in ("clean.tsv", "leaky.tsv")
    )
    score = json.loads(clean.out)["score"]
    assert json.loads(leaky.out)["overlap"] == {"sentences": 90, "score_without": score}
    assert "90 of the 100 test sources" in leaky.err and f"BLEU is {score:.1f}" in leaky.err
    assert "training data" not in clean.err

    write("tuning.tsv", seen[:200])
    data = {"source_lang": "en", "target_lang": "de", "train": "tuning.tsv"}
    tuned = mtattn.train({"data": data, "training": {"init_from": numbers_run, "max_steps": 1}})
    assert "10 of the 10 test sources" in cli("eval", tuned).err


def test_references_that_the_tokeniser_cannot_cut_are_named(cli):
    write(
        "mixed.tsv",
        [("A dog runs here.", "Ein Hund läuft hier."), ("A cat sleeps here.", "一只猫在这里睡觉。")],
    )
    Path("out.txt").write_text("Ein Hund läuft hier.\n的的的\n", "utf-8")
    said = cli("eval", "--pairs=mixed.tsv", "--hypotheses=out.txt", "--languages=en,de").err
    assert "tokeniser 13a" in said


def test_a_reference_that_had_to_be_cleaned_is_named(cli):
    text = "Tôi đang học tiếng Việt ở trường.\n"
    Path("source").write_text("I am learning Vietnamese at school.\n")
    Path("output").write_text(text, "utf-8")
    for form in ("NFC", "NFD"):
        Path("reference").write_text(unicodedata.normalize(form, text), "utf-8")
        result = cli(
            "eval", "--source=source", "--reference=reference", "--hypotheses=output", "--languages=en,vi"
        )
        assert "100.0" in result.out
        assert ("reference has decomposed letters" in result.err) == (form == "NFD")

"""Tasks beyond sentences, and a toy language of the user's own."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest

import mtattn

MONTHS = ["Jan", "Feb", "Mar", "Apr"]
SMALL = """\
model: {embedding_size: 16, encoder_size: 16, decoder_size: 32, attention_size: 16, dropout: 0}
training: {max_steps: 200, batch_tokens: 200, learning_rate: 2e-2, checkpoint_every: 100}
"""


@pytest.fixture
def dates(cli):
    rng = Random(0)
    days = ((rng.randint(10, 28), rng.randint(1, 4), rng.randint(10, 99)) for _ in range(1500))
    Path("dates.tsv").write_text("".join(f"{d} {MONTHS[m - 1]} {y}\t{y} {m}-{d}\n" for d, m, y in days))
    Path("dates.yaml").write_text("data: {source_lang: en, target_lang: iso, train: dates.tsv}\n" + SMALL)


def test_targets_too_short_for_bleu_get_a_warning_that_names_the_settings(cli, dates):
    Path("dates.tsv").write_text(Path("dates.tsv").read_text().replace("-", ""))
    err = cli("data", "stats", "--config=dates.yaml").err
    assert re.search("too few for BLEU.*data.metric.*data.tokens", err)
    assert re.search(r"the first pair: \d\d \w+ \d\d → ", err)


def test_characters_and_an_error_rate_hold_from_training_to_the_report(cli, dates):
    trained = cli("train", "--config=dates.yaml", "--set=data.tokens=characters", "--set=data.metric=cer")
    assert ("dev CER" in trained.out, "warning" in trained.err) == (True, False)
    assert cli("translate", stdin="19 Mar 90\n").out == "90 3-19\n"
    scored = json.loads(cli("eval", "--json").out)
    assert (scored["metric"], scored["unit"], scored["buckets"][-1]["max"]) == ("cer", "characters", 9)
    assert scored["score"] < 5 < 80 < json.loads(cli("eval", "--metric=exact", "--json").out)["score"]
    log = [*map(json.loads, Path("runs/dates-additive/log.jsonl").read_text().splitlines())]
    assert [line for line in log if line["best"]][-1]["dev_score"] == min(line["dev_score"] for line in log)
    assert json.loads(cli("attend", "--text=19 Mar 90", "--json").out)["source"] == [*"19_Mar_90", "</s>"]
    assert "CER" in Path(cli("report").out.strip()).read_text("utf-8")


def test_a_tiny_corpus_gets_a_warning(cli, dates):
    Path("dates.tsv").write_text("".join(Path("dates.tsv").read_text().splitlines(True)[:40]))
    assert "only 36" in cli("data", "stats", "--config=dates.yaml").err


def test_a_run_keeps_its_own_grammar(cli):
    page = (Path(__file__).parents[2] / "docs/toy-language.md").read_text("utf-8")
    Path("mine.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1], "utf-8")
    Path("my.yaml").write_text("data: {toy: mine.yaml, toy_pairs: 200}\n" + SMALL)
    mtattn.train("my.yaml", out="run", settings={"training.max_steps": 60})
    Path("mine.yaml").unlink()
    shutil.move("run", "moved")
    assert cli("translate", "moved", stdin="The big dog sleeps.\n").out == "Der große Hund schläft.\n"
    assert json.loads(cli("eval", "moved", "--details", "--json").out)["alignment_error"] is not None
    resumed = cli(
        "train", "--config=moved/config.yaml", "--out=moved", "--resume", "--set=training.max_steps=61"
    )
    assert (resumed.code, "going on from step 60" in resumed.err) == (0, True)

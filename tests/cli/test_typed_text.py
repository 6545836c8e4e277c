"""Text as people type it, through a tiny model that is really trained."""

import json
import shutil
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

import mtattn
from mtattn.inspection.diagnostics import word_links
from mtattn.runs.run import Run
from mtattn.text.pairs import Pair
from mtattn.translators.base import LoadOptions
from mtattn.translators.run import load_run

WHO = {"Der Hund": "The dog", "Die Frau": "The woman", "Das Kind": "The child", "Der Mann": "The man"}
DOES = {"sieht": "sees", "sucht": "seeks", "malt": "paints", "kauft": "buys", "zählt": "counts"}
WHAT = {"Katzen": "cats", "Bälle": "balls", "Boote": "boats", "Äpfel": "apples", "Blumen": "flowers"}
WHEN = {"heute": "today", "oft": "often", "hier": "here", "dort": "there"}
MODEL = {"embedding_size": 24, "encoder_size": 32, "decoder_size": 48, "attention_size": 32, "dropout": 0}
TRAINING = {"max_steps": 300, "batch_tokens": 400, "learning_rate": 1e-2, "checkpoint_every": 300}


def pairs(count, what=WHAT):
    rng = Random(1)
    for _ in range(count):
        name, number = "".join(rng.choices("aeiklmnorstu", k=7)).title(), str(rng.randint(10, 999))
        who = rng.choice([*WHO.items(), (name, name)])
        many = rng.choice([("zwei", "two"), ("drei", "three"), (number, number)])
        does, when, things = (rng.choice([*words.items()]) for words in (DOES, WHEN, what))
        yield (
            f"{who[0]} {does[0]} {when[0]} {many[0]} {things[0]}.",
            f"{who[1]} {does[1]} {many[1]} {things[1]} {when[1]}.",
        )


def write(path, rows):
    Path(path).write_text("".join(f"{source}\t{target}\n" for source, target in rows), encoding="utf-8")
    return {"source_lang": "de", "target_lang": "en", "train": str(path)}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    longest = ("Der Hund sieht heute hier oft zwei Katzen.", "The dog often sees two cats here today.")
    data = write(folder / "pairs.tsv", [*pairs(2000), longest])
    return mtattn.train({"data": data, "model": MODEL, "training": TRAINING}, out=folder / "run")


TYPED = {
    "Anna Schmidt sieht heute 4711 Katzen.": "Anna Schmidt sees 4711 cats today.",
    "der hund sucht oft zwei bälle": "The dog seeks two balls often",
    "DIE FRAU MALT HIER DREI BOOTE.": "THE WOMAN PAINTS THREE BOATS HERE.",
    "Das Kind malt oft zwei Äpfel. Łucja kauft hier 12 Blumen.": (
        "The child paints two apples often. Łucja buys 12 flowers here."
    ),
    "  2. „Der Mann zählt dort drei <b>Boote</b>.“ 🙂": "  2. „The man counts three <b>boats</b> there.“ 🙂",
    "{name} kauft heute %d Äpfel.": "{name} buys %d apples today.",
    "Katzen": "Cats",
    "14.03.2021": "14.03.2021",
}


def test_typed_text_comes_through_without_a_warning(cli, run):
    result = cli("translate", run, stdin="\n".join(TYPED))
    assert (result.out.splitlines(), result.err) == ([*TYPED.values()], "")
    assert mtattn.load(run).translate(TYPED, beam=3) == [*TYPED.values()]


def test_a_line_in_another_script_is_copied_with_a_warning(cli, run):
    result = cli("translate", run, stdin="Собака бежит.")
    assert result.out == "Собака бежит.\n" and "Собака" in result.err


def test_a_word_that_was_neither_seen_nor_carried_over_is_named(cli, run):
    warning = cli("translate", run, stdin="Xaver trinkt heute zwei Katzen.").err
    assert "trinkt" in warning and "Xaver" not in warning


def test_the_n_best_of_a_line_are_the_best_combinations(run):
    sentences = ["Der Hund sieht heute zwei Katzen.", "Die Frau malt oft drei Boote."]
    *apart, together = mtattn.load(run).nbest([*sentences, " ".join(sentences)], beam=4, length_penalty=0)
    every = [
        (a.log_probability + b.log_probability, f"{a.text} {b.text}") for a in apart[0] for b in apart[1]
    ]
    assert [each.text for each in together] == [text for _, text in sorted(every, reverse=True)[:4]]


def test_eval_gives_the_model_each_input_whole(cli, run):
    source, reference = next(item for item in TYPED.items() if "Łucja" in item[0])
    whole = cli("translate", run, "--no-split-sentences", stdin=source).out.strip()
    (evaluated,) = mtattn.evaluate(run, [(source, reference)], details=True)["inputs"]
    assert evaluated["output"] == whole != reference


def test_the_commands_that_look_inside_get_the_same_tokens(cli, run):
    source, reference = next(iter(TYPED.items()))
    shown = json.loads(cli("attend", run, "--text", source, "--json").out)
    assert shown["translation"] == reference
    assert {"⟨Anna Schmidt⟩", "⟨4711⟩"} <= {*shown["source"]} & {*shown["target"]}
    assert mtattn.load(run).score([source], [reference])[0].perplexity < 1.5


def test_align_numbers_the_words_as_they_were_typed(run):
    translator, pair = load_run(run, LoadOptions()), Pair("- Anna Schmidt sucht 47", "Anna Schmidt seeks 47")
    sources, targets = translator.pieces_of(pair)
    assert len(sources) == len(targets)
    diagonal = [SimpleNamespace(weights=np.eye(len(sources) + 1)[None])]
    (links,) = word_links(lambda *_: diagonal, translator.pieces_of, translator.profile.languages, [pair])
    assert links == "1-0 2-1 3-2 4-3"


@pytest.mark.parametrize("text", ["10:30", "🙂", "Собака"])
@pytest.mark.parametrize("command", ["score", "align", "attend", "explain"])
def test_a_source_that_the_model_never_gets_is_no_crash(cli, run, command, text):
    Path("one").write_text(text, encoding="utf-8")
    given = ["--source=one", "--reference=one"] if command in ("score", "align") else [f"--text={text}"]
    result = cli(command, run, *given)
    assert result.code == 0 or result.err.splitlines()[-1].startswith("error:")


def test_a_run_without_placeholders_still_keeps_each_item(run, tmp_path):
    older = shutil.copytree(run, tmp_path / "older")
    manifest = json.loads((older / "run.json").read_bytes())
    del manifest["file_sha256"]["lexicon.json"]
    (older / "run.json").write_text(json.dumps(manifest))
    (translation,) = mtattn.load(older).translate(["der hund sieht heute 4711 katzen"])
    assert translation.startswith("The dog sees") and translation.count("4711") == 1


def test_fine_tuning_keeps_the_old_skill_by_default_and_says_so(cli, run):
    data = write("new.tsv", pairs(100, {"Katzen": "boats"}))
    training = {"init_from": str(run), "max_steps": 15, "warmup_steps": 1}
    Path("new.yaml").write_text(json.dumps({"data": data, "training": training}))
    said = cli("train", "--config=new.yaml", "--out=safe").out
    cli("train", "--config=new.yaml", "--out=fast", "--set=training.learning_rate=1e-2")
    test = Run.open(run).test_pairs()
    before, safe, fast = (mtattn.evaluate(each, test)["bleu"] for each in (run, "safe", "fast"))
    assert fast < 0.9 * before < safe
    assert f"{before:.1f}" in said and f"{safe:.1f}" in said


def test_a_model_that_memorised_its_pairs_is_diagnosed_and_one_that_learnt_is_not(cli, run):
    sources, targets = zip(*pairs(60), strict=True)
    data = write("few.tsv", zip(sources, reversed(targets), strict=True))  # No rule gives these translations.
    Path("few.yaml").write_text(json.dumps({"data": data, "model": MODEL, "training": TRAINING}))
    trained = cli("train", "--config=few.yaml", "--out=few").out
    assert cli("report", "few").code == 0
    for said in (trained, cli("eval", "few").out, Path("few/report.html").read_text(encoding="utf-8")):
        assert "training.init_from" in said
    assert "training.init_from" not in cli("eval", run).out

"""Tiny random models of each family, built here, against transformers' own results."""

import html
import importlib.util
import io
import json
import re
import sys
from pathlib import Path

import pytest
import sentencepiece
import torch

import mtattn
from mtattn.runs.run import Run
from mtattn.server.app import make_app
from mtattn.server.models import Models
from mtattn.translators.base import LoadOptions
from mtattn.translators.pretrained import open_pretrained

transformers = pytest.importorskip("transformers")

SENTENCES = ["the dog runs in the park.", "a cat sleeps.", "the old man reads a red book in the garden."]
SIZES = {"d_model": 16, "max_position_embeddings": 128, "init_std": 0.5}
for side in ("encoder", "decoder"):
    SIZES |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 16}
LETTERS = ["▁", *"abcdefghijklmnopqrstuvwxyz.:"]
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def spm_files(folder):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=(spm := io.BytesIO()),
        model_type="char",
        minloglevel=2,
    )
    (folder / "spm").write_bytes(spm.getvalue())
    (folder / "vocab").write_text(json.dumps({token: n for n, token in enumerate(SPECIAL + LETTERS)}))
    return str(folder / "spm"), str(folder / "vocab")


def marian(folder):
    spm, vocab = spm_files(folder)
    tokenizer = transformers.MarianTokenizer(spm, spm, vocab, source_lang="en", target_lang="de")
    ids = {"pad_token_id": 1, "decoder_start_token_id": 1, "eos_token_id": 2, "forced_eos_token_id": 2}
    return tokenizer, transformers.MarianConfig(vocab_size=len(tokenizer), **ids, **SIZES)


def nllb(folder):
    vocab = {token: n for n, token in enumerate(SPECIAL + LETTERS)}
    tokenizer = transformers.NllbTokenizer(vocab=vocab, merges=[])
    return tokenizer, transformers.M2M100Config(vocab_size=len(tokenizer), **SIZES)


def m2m100(folder):
    spm, vocab = spm_files(folder)
    return transformers.M2M100Tokenizer(vocab, spm), transformers.M2M100Config(vocab_size=140, **SIZES)


def mbart(folder, kind="MBartTokenizer", start=None):
    codes = ["en_XX", "de_DE", "zh_CN"]
    tokenizer = getattr(transformers, kind)(vocab=[(token, -1.0) for token in SPECIAL + LETTERS + codes])
    return tokenizer, transformers.MBartConfig(
        vocab_size=len(tokenizer), decoder_start_token_id=start, **SIZES
    )


# How each family's own documentation chooses English to German.
FAMILIES = {
    "marian": (marian, None, None, None),
    "nllb": (nllb, "eng_Latn", "forced_bos_token_id", "deu_Latn"),
    "m2m100": (m2m100, "en", "forced_bos_token_id", "__de__"),
    "mbart": (mbart, "en_XX", "decoder_start_token_id", "de_DE"),
    "mbart50": (lambda folder: mbart(folder, "MBart50Tokenizer", 2), "en_XX", "forced_bos_token_id", "de_DE"),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folders = {}
    for name, (build, *_) in FAMILIES.items():
        torch.manual_seed(0)
        tokenizer, config = build(tmp_path_factory.mktemp("parts"))
        tokenizer.save_pretrained(folders.setdefault(name, tmp_path_factory.mktemp(name)))
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folders[name])
    return folders


def generated(name, text, source=None, option=None, target=None, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **({"src_lang": source} if source else {}))
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, attn_implementation="eager")
    inputs = tokenizer(text, return_tensors="pt")
    settings |= {option: tokenizer.convert_tokens_to_ids(target)} if option else {}
    settings["max_new_tokens"] = min(3 * inputs["input_ids"].shape[1] + 20, 127)
    output = model.generate(**inputs, **settings, return_dict_in_generate=True, output_attentions=True)
    text = tokenizer.decode(output.sequences[0], skip_special_tokens=True).removeprefix("__de__")
    return " ".join(text.split()), output


@pytest.mark.parametrize("family", FAMILIES)
def test_translations_and_maps_equal_those_of_transformers(cli, folders, family):
    folder, choice = folders[family], FAMILIES[family][1:]
    flags = [f"hf:{folder}", *["--languages=en,de"] * (family != "marian")]
    text, output = generated(folder, SENTENCES[1], *choice)
    assert len(text) > 5
    assert cli("translate", *flags, stdin=f"\n{SENTENCES[1]}\n").out == f"\n{text}\n"
    best, _ = generated(folder, SENTENCES[1], *choice, num_beams=3)
    assert cli("translate", *flags, "--beam=3", stdin=SENTENCES[1]).out == f"{best}\n"
    ours = json.loads(cli("attend", *flags, "--text", SENTENCES[1], "--json").out)["weights"]
    theirs = torch.cat([torch.cat(layers, dim=1) for layers in output.cross_attentions], dim=2)[0]
    torch.testing.assert_close(torch.tensor(ours), theirs, atol=1e-3, rtol=0)


def test_every_command_takes_a_pretrained_model(cli, folders):
    name = f"hf:{folders['marian']}"
    Path("text").write_text("\n".join(SENTENCES[:2]))
    files = ["--source=text", "--reference=text", "--join=1,2"]
    assert len(json.loads(cli("eval", name, *files, "--json").out)["joined"]) == 2
    assert "sentences dropped" in Path(cli("report", name, *files).out.strip()).read_text("utf-8")
    ranked = mtattn.load(name).nbest(SENTENCES[1:2], beam=2)[0]
    assert 0 > ranked[0].score >= ranked[1].score - 0.5 and ranked[0].capped
    client = make_app(Models({name: open_pretrained(name, LoadOptions())}), name, "127.0.0.1").test_client()
    assert client.get("/").status_code == 200
    assert "<svg" in client.post("/look", json={"sentence": "a cat."}).json["html"]
    assert client.post("/translate", json={"sentences": ["a ☃"]}).json["unknown"] == ["☃"]
    drawn = [cli("translate", name, "--sample", f"--seed={seed}", stdin="a\na").out for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


def test_every_kind_of_system_goes_through_eval_join_report_and_python(
    cli, folders, numbers_run, short_outputs
):
    pairs = [(f"{source}.", target) for source, target in Run.open(numbers_run).test_pairs()[:4]]
    for name, side in zip(("source", "reference"), zip(*pairs, strict=True), strict=True):
        Path(name).write_text("\n".join(side), "utf-8")
    Path("outputs").write_text("\n".join(source.upper() for source, _ in pairs))
    program = f"cmd:'{sys.executable}' -c 'print(open(0).read().upper(), end=str())'"
    names, files = (
        [str(numbers_run), f"hf:{folders['marian']}", program],
        ["--source=source", "--reference=reference"],
    )

    def shout(sentences):
        return [sentence.upper() for sentence in sentences]

    for systems, join in (([*names, "outputs"], None), (names, [1, 2])):
        flags = [*files, "--prefix=a ", "--metric=chrf", *["--join=1,2"] * bool(join)]
        printed = json.loads(cli("eval", *systems, *flags, "--json").out)["systems"]
        *returned, function = mtattn.evaluate(
            [*systems, shout], pairs, prefix="a ", metric="chrf", join=join
        )["systems"]
        assert printed == returned and [each["name"] for each in printed] == systems
        assert {each["score"] for each in printed[2:]} == {function["score"]}  # They got no prefix.
        assert [each["dropped"] is not None for each in (*printed, function)] == [bool(join)] * (
            len(systems) + 1
        )
        page = html.unescape(Path(cli("report", *systems, *flags).out.strip()).read_text("utf-8"))
        assert all(f"<code>{name}</code>" in page for name in systems)
    assert (
        "outputs is a file of finished translations"
        in cli("eval", names[0], "outputs", *flags[:2], "--join=2").err
    )


def test_nothing_is_cut_in_silence(cli, folders):
    name = f"hf:{folders['marian']}"
    assert "cut off 1 translation" in cli("translate", name, stdin="a cat.").err
    assert re.search(
        r"line 1 has \d+ tokens, over the limit of 128", cli("translate", name, stdin="a dog " * 30).err
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("attend {marian} --text=a --force=1=1", "--force works only on runs"),
        ("explain {marian} --text=a", "need a run that mtattn trained"),
        ("train --config=toy --set=training.init_from={marian}", "Fine-tuning"),
        ("eval {marian}", "no test pairs of its own"),
        ("translate {marian} --languages=de,en", "translates en to de"),
        ("translate {nllb}", "Name two"),
        ("translate {mbart} --languages=en,sw", 'no code for "sw"'),
        ("translate hf:./missing/model/here", "cannot load"),
        ("translate hf:gpt", "not an encoder-decoder"),
        ("translate hf:remote", "never runs"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(cli, folders, command, message):
    transformers.GPT2Config().save_pretrained("gpt")
    Path("remote").mkdir()
    Path("remote/config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    Path("remote/own.py").write_text("open('ran', 'w')")
    result = cli(*command.format(**{name: f"hf:{folder}" for name, folder in folders.items()}).split())
    assert (result.code, message in result.err, Path("ran").exists()) == (1, True, False), result.err


def test_without_transformers_the_command_that_installs_it_is_given(cli, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    assert 'pip install "mtattn[pretrained]"' in cli("translate", "hf:any").err


@pytest.mark.slow
def test_t5_small_equals_generate_and_drops_sentences(cli):
    name, prefix = "google-t5/t5-small", "translate English to German: "
    things = ["dog", "old man", "young girl", "cook", "farmer", "black cat", "teacher", "driver"]
    places = ["in the park", "on a beach", "near a river", "in a kitchen"]
    lines = [f"A {thing} is sitting {place}." for place in places for thing in things]
    translator = mtattn.load(f"hf:{name}", prefix=prefix)
    text, output = generated(name, prefix + lines[0])
    assert translator.translate(lines)[0] == text
    theirs = torch.cat([torch.cat(layers, dim=1) for layers in output.cross_attentions], dim=2)[0]
    torch.testing.assert_close(
        torch.tensor(translator.attend(lines[0])["weights"]), theirs, atol=1e-3, rtol=0
    )
    Path("source").write_text("\n".join(lines))
    result = cli(
        "eval",
        f"hf:{name}",
        "--prefix",
        prefix,
        "--languages=en,de",
        "--source=source",
        "--join=1,32",
        "--json",
    )
    assert [row["dropped"] > 0.3 for row in json.loads(result.out)["joined"]] == [False, True]

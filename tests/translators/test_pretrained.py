"""Tiny random models of each family, built here, against transformers' own results."""

import html
import importlib.util
import io
import json
import os
import re
import shutil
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
from mtattn.translators.pretrained import PretrainedTranslator, open_pretrained
from mtattn.translators.pretrained_loading import _code_for

transformers = pytest.importorskip("transformers")

SENTENCES = ["the dog runs in the park.", "a cat sleeps.", "the old man reads a red book in the garden."]
SIZES = {"d_model": 16, "max_position_embeddings": 128, "init_std": 0.5}
for side in ("encoder", "decoder"):
    SIZES |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 16}
T5_SIZES = {
    "d_model": 16,
    "d_kv": 8,
    "d_ff": 16,
    "num_layers": 2,
    "num_heads": 2,
    "decoder_start_token_id": 0,
}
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
    hidden = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    text = tokenizer.decode(
        [token for token in output.sequences[0].tolist() if token not in hidden]
    ).removeprefix("__de__")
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
    assert "Sentences dropped" in Path(cli("report", name, *files).out.strip()).read_text("utf-8")
    ranked = mtattn.load(name).nbest(SENTENCES[1:2], beam=2)[0]
    assert 0 > ranked[0].score >= ranked[1].score - 0.5 and ranked[0].capped
    client = make_app(Models({name: open_pretrained(name, LoadOptions())}), name, "127.0.0.1").test_client()
    assert client.get("/").status_code == 200
    assert 'data-map="{' in client.post("/look", json={"sentence": "a cat."}).json["html"]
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
    assert "outputs is a file" in cli("eval", names[0], "outputs", *flags[:2], "--join=2").err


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
        ("translate hf:./missing/model/here", "there is no folder"),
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


def changed(folders, family, file, **settings):
    """Copy a tiny model, with other settings in one of its files."""
    shutil.copytree(folders[family], "model", dirs_exist_ok=True)
    path = Path("model", file)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | settings))
    return "hf:model"


def saved(config, tokenizer):
    torch.manual_seed(0)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained("model")
    tokenizer.save_pretrained("model")
    return "hf:model"


def t5_tokenizer(*more):
    return transformers.T5Tokenizer(
        vocab=[(token, -1.0) for token in ["<pad>", "</s>", "<unk>", *LETTERS, *more]], extra_ids=0
    )


def test_the_unknown_token_is_shown_and_named(cli, folders, monkeypatch):
    name = f"hf:{folders['marian']}"
    monkeypatch.setattr(PretrainedTranslator, "_generate", lambda *_: [[[3, 5, 6, 2]]])
    result = cli("translate", name, "--json", stdin="a cat.")
    assert re.fullmatch("<unk> ?ab", json.loads(result.out)["translation"])
    assert "wrote <unk>" in result.err and "wrote <unk>" in json.loads(result.out)["warnings"][0]


@pytest.mark.parametrize(
    "settings",
    [{"max_new_tokens": 3}, {"min_length": 100}, {"min_new_tokens": 100}, {"return_dict_in_generate": True}],
)
def test_a_models_own_limits_give_way_to_mtattns(cli, folders, settings):
    ending = (
        {"sequence_bias": [[[2], 30.0]]} if "min" in next(iter(settings)) else {}
    )  # It would end at once.
    usual = cli(
        "translate", changed(folders, "marian", "generation_config.json", **ending), "--json", stdin="a cat."
    )
    name = changed(folders, "marian", "generation_config.json", **ending, **settings)
    assert cli("translate", name, "--json", stdin="a cat.").out == usual.out != ""


@pytest.mark.parametrize(
    ("tag", "code"),
    [("yue", "yue_Hant"), ("Cantonese", "yue_Hant"), ("ps", "pbt_Arab"), ("qu", "quy_Latn"),
     ("ff", "fuv_Latn"), ("de", "deu_Latn"),
     ("zh", "zho_Hans"), ("zh-TW", "zho_Hant"), ("ar", "arb_Arab"), ("no", "nob_Latn"), ("fa", "pes_Arab"),
     ("German", "deu_Latn"), ("tl", "tgl_Latn"), ("ms", "zsm_Latn"), ("cn", "zho_Hans"), ("wuu", None)],
)  # fmt: skip
def test_each_language_gets_its_own_code(folders, tag, code):
    codes = [
        *filter(
            re.compile(r"\w{3}_\w{4}").fullmatch,
            transformers.AutoTokenizer.from_pretrained(folders["nllb"]).get_vocab(),
        )
    ]
    if code:
        assert _code_for(tag, codes, "NLLB") == code
    else:
        with pytest.raises(mtattn.UserError, match="no code"):
            _code_for(tag, codes, "NLLB")


@pytest.mark.parametrize(("own", "wrong"), [(">>fra<<", ">>fr<<"), ("<2de>", "<2deu>")])
def test_a_model_with_several_targets_needs_one_of_its_own_codes(cli, own, wrong):
    tokenizer = t5_tokenizer(own)
    name = saved(transformers.T5Config(vocab_size=len(tokenizer), **T5_SIZES), tokenizer)
    refused = cli("translate", name, f"--prefix={wrong} ", stdin="")
    assert refused.code == 1 and f"It has {own}." in refused.err
    assert f'--prefix "{own} "' in cli("translate", name, stdin="").err
    assert "warning" not in cli("translate", name, f"--prefix={own} ", stdin="").err
    assert (
        mtattn.load(name, languages=["en", own.strip("<2>")[:2]]).attend("a")["source"]
        == (mtattn.load(name, prefix=f"{own} ").attend("a")["source"])
    )


def test_t5_gets_its_own_prefix_for_the_languages_unless_the_user_gives_one():
    tokenizer, tasks = t5_tokenizer("word"), {"translation_en_to_de": {"prefix": "go: "}}
    name = saved(
        transformers.T5Config(vocab_size=len(tokenizer), task_specific_params=tasks, **T5_SIZES), tokenizer
    )
    own, none = (
        "".join(mtattn.load(name, languages="en,German", prefix=prefix).attend("a")["source"])
        for prefix in (None, "")
    )
    assert "go:" in own and "go:" not in none


def test_a_label_may_list_several_languages(cli, folders):
    name = changed(
        folders, "marian", "tokenizer_config.json", source_lang="en_el_es_fi", target_lang="en_el_es_fi"
    )
    assert cli("translate", name, "--languages=es,fi", stdin="a").code == 0
    assert "translates en, el, es or fi to" in cli("translate", name, "--languages=es,de", stdin="a").err


def test_nllb_with_legacy_behaviour_still_writes_the_language_first(folders):
    name = changed(folders, "nllb", "tokenizer_config.json", legacy_behaviour=True)
    text, _ = generated("model", "a cat.", *FAMILIES["nllb"][1:])
    translator = mtattn.load(name, languages="en,de")
    assert translator.translate(["a cat."]) == [text]
    assert translator.attend("a cat.", reference="a")["target"] == ["deu_Latn", "_", "a", "</s>"]


@pytest.mark.parametrize("family", ["nllb", "marian"])
def test_the_best_come_first_and_forced_tokens_cost_nothing(folders, family):
    _, output = generated(
        folders[family],
        "a cat.",
        *FAMILIES[family][1:],
        num_beams=3,
        num_return_sequences=3,
        output_scores=True,
    )
    (ranked,) = mtattn.load(f"hf:{folders[family]}", languages="en,de").nbest(["a cat."], beam=3)
    assert [each.score for each in ranked] == pytest.approx(output.sequences_scores.tolist(), abs=1e-3)


def other_family(kind, size):
    ids = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
    layers = {
        "vocab_size": size,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    if kind == "t5gemma":
        layers |= {"num_key_value_heads": 2, "head_dim": 8}
        return transformers.T5GemmaConfig(encoder=dict(layers), decoder=dict(layers), vocab_size=size)
    if kind == "bert":
        sides = (transformers.BertConfig(**layers, max_position_embeddings=24) for _ in range(2))
        return transformers.EncoderDecoderConfig.from_encoder_decoder_configs(*sides, **ids)
    if kind == "led":
        return transformers.LEDConfig(vocab_size=size, attention_window=8, **SIZES, **ids)
    experts = {
        "num_experts": 2,
        "num_sparse_encoder_layers": 1,
        "num_sparse_decoder_layers": 1,
        "num_decoder_layers": 2,
    }
    return transformers.CONFIG_MAPPING[kind](vocab_size=size, **T5_SIZES, **(experts if kind != "t5" else {}))


@pytest.mark.parametrize("kind", ["t5", "t5gemma", "switch_transformers", "bert", "led"])
def test_other_families_work_or_are_refused_by_name(cli, kind):
    name = saved(other_family(kind, len(t5_tokenizer())), t5_tokenizer())
    assert cli("translate", name, stdin="a cat.").code == 0
    shown = cli("attend", name, "--text=a cat.", "--json")
    assert shown.code == 0 or (kind != "t5" and "attention of hf:model" in shown.err)
    assert Models({name: open_pretrained(name, LoadOptions())}).look("a cat.", {})["cards"]
    if kind == "bert":
        assert "over the limit of 24" in cli("translate", name, stdin="a cat " * 9).err


def test_a_family_that_needs_more_than_mtattn_gives_is_refused_by_name(cli, monkeypatch):
    transformers.SeamlessM4TConfig().save_pretrained("seamless")
    assert "is a seamless_m4t model" in cli("translate", "hf:seamless").err
    transformers.FSMTConfig().save_pretrained("fsmt")
    for file in ("vocab-src.json", "vocab-tgt.json", "merges.txt"):
        Path("fsmt", file).write_text("{}")
    monkeypatch.setitem(sys.modules, "sacremoses", None)
    said = cli("translate", "hf:fsmt").err
    assert "needs a package" in said and "sacremoses" in said and "network" not in said


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"decoder_layers": 1}, "more layers than its config says"),
        ({"decoder_layers": 3}, "lacks weights"),
        ({"decoder_ffn_dim": 8}, "other shapes"),
    ],
)
def test_weights_that_do_not_fit_their_config_are_refused(cli, folders, settings, message):
    result = cli("translate", changed(folders, "marian", "config.json", **settings), stdin="a")
    assert (result.code, message in result.err) == (1, True), result.err


def test_a_download_keeps_its_bar_and_asks_for_no_second_copy(folders, monkeypatch):
    """transformers reads both switches while it loads the model."""
    from huggingface_hub.utils import are_progress_bars_disabled

    seen, load = [], transformers.AutoModelForSeq2SeqLM.from_pretrained

    def watched(*arguments, **options):
        switches = are_progress_bars_disabled(), not transformers.logging.tqdm([]).disable
        seen.append((*switches, os.environ.get("DISABLE_SAFETENSORS_CONVERSION")))
        return load(*arguments, **options)

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(transformers.AutoModelForSeq2SeqLM, "from_pretrained", watched)
    for _ in range(2):
        mtattn.load(f"hf:{folders['marian']}")
    assert seen == [(False, False, "1")] * 2
    assert not transformers.logging.tqdm([]).disable and "DISABLE_SAFETENSORS_CONVERSION" not in os.environ


def test_a_marian_model_with_two_vocabularies_shows_each_sides_own_tokens(tmp_path):
    spm, vocab = spm_files(tmp_path)
    Path("target").write_text(json.dumps({token: n for n, token in enumerate(SPECIAL + LETTERS[::-1])}))
    transformers.MarianTokenizer(spm, spm, vocab, "target", separate_vocabs=True).save_pretrained("two")
    transformers.AutoModelForSeq2SeqLM.from_config(marian(tmp_path)[1]).save_pretrained("two")
    found = mtattn.load("hf:two").attend("a cat", reference="the dog")
    assert ["".join(found[side]) for side in ("source", "target")] == [
        "_a_cat</s>",
        "_the_dog</s>",
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_typed_end_token_is_text(folders, family):
    system = mtattn.load(f"hf:{folders[family]}", languages="en,de")
    found = system.attend("a </s> cat", reference="the </s> dog")
    assert [[token.strip() for token in found[side]].count("</s>") for side in ("source", "target")] == [1, 1]
    assert "".join(found["target"]).count("dog") == 1


def test_indentation_is_kept(cli, folders):
    plain, *indented = cli("translate", f"hf:{folders['marian']}", stdin="a\n    a\n\ta\n  \n").out.split(
        "\n"
    )
    assert indented == [f"    {plain}", f"\t{plain}", "", ""]


@pytest.mark.slow
def test_t5_small_loses_no_letter_and_no_clause_in_silence(cli):
    def translated(line):
        return cli("translate", "hf:google-t5/t5-small", "--prefix=translate English to German: ", stdin=line)

    opened = translated("Open the file.")
    assert opened.out.startswith("<unk>ffnen") and "wrote <unk>" in opened.err
    people = [
        "cook",
        "farmer",
        "teacher",
        "driver",
        "painter",
        "doctor",
        "baker",
        "sailor",
        "singer",
        "nurse",
    ]
    things = ["hat", "book", "lamp", "chair", "coat", "key", "box", "ball", "cake", "bag"]
    clauses = [
        f"The {one} carries a green {thing} behind the old house"
        for one, thing in zip(people, things, strict=True)
    ]
    assert "far shorter" in translated(" ".join(clauses)).err
    long = (
        "Although the committee had met three times during the spring and had heard from farmers, "
        "teachers and workers in every part of the country, its members could not agree on a final report, "
        "because some of them wanted to raise taxes at once while the others preferred to wait "
        "until the election was over."
    )
    assert translated(long).err == ""

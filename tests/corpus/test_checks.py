"""What mtattn says about dirty data, and about many files. The sentences are drawn from the toy grammars."""

import re
from functools import cache
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mtattn
from mtattn.config.loading import load_config
from mtattn.corpus import messages
from mtattn.corpus.parts import load_corpus
from mtattn.errors import UserError
from mtattn.text.languages import Languages
from mtattn.toy.language import ToyLanguage


@cache
def toy_pairs(name="en-de"):
    pairs = ToyLanguage(name, 1, ()).corpus(1500).train
    return [tuple(pair) for pair in dict.fromkeys(pairs) if 5 <= len(pair.source.split()) <= 25][:400]


def tsv(pairs):
    return "".join("\t".join(pair) + "\n" for pair in pairs)


def warnings(caplog):
    return [record.message for record in caplog.records if record.levelname == "WARNING"]


FRENCH = "Le petit garçon numéro {} joue avec son chien dans le jardin."
FOOTER = "Alle Rechte sind vorbehalten."
FAULTS = {
    "English target": (lambda n, en, de: (en, toy_pairs()[n - 1][0]), 'a target that looks like "en"'),
    "French source": (lambda n, en, de: (FRENCH.format(n), de), 'a source that looks like "fr"'),
    "swapped pair": (lambda n, en, de: (de, en), "swapped"),
    "copy": (lambda n, en, de: (en, en), "a copy of the source"),
    "copy in lower case": (lambda n, en, de: (en, en.lower().rstrip(".")), "a copy of the source"),
    "footer": (lambda n, en, de: (en, FOOTER), f'"{FOOTER}", stands for many'),
    "named entity": (lambda n, en, de: (f"&quot;{en}&quot;", de), "such as &quot;"),
    "numbered entity": (lambda n, en, de: (en, f"{de} &#x21;"), "such as &#x21;"),
    **{
        f"key {key}": (lambda n, *pair, key=key: [key.format(n) + text for text in pair], "the same key")
        for key in ("[{}] ", "menu.item{}=", "s_{}: ", "3:{} ", "{}|")
    },
}


@pytest.mark.parametrize("fault", FAULTS)
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(count=st.integers(12, 120), seed=st.integers(0, 99))
def test_a_fault_is_named_with_its_count_and_a_line_that_has_it(read, caplog, fault, count, seed):
    (spoil, words), pairs = FAULTS[fault], toy_pairs()
    rows = set(Random(seed).sample(range(len(pairs)), count))
    pairs = [tuple(spoil(n, *pair)) if n in rows else pair for n, pair in enumerate(pairs)]
    caplog.clear()
    assert read("English\tGerman\n" + tsv(pairs)) == pairs
    (warning,) = warnings(caplog)
    found, line = re.search(r"in (\d+) of 400 pairs, .* For example, line (\d+): ", warning).groups()
    assert words in warning and 0.9 * count <= int(found) <= count and int(line) - 2 in rows


@pytest.mark.parametrize("key", ["{} ", "{}. ", "{}) "])
def test_numbers_are_keys_only_if_most_lines_have_one(read, caplog, key):
    numbered = [[key.format(n) + text for text in pair] for n, pair in enumerate(toy_pairs(), 1)]
    read(tsv(numbered[:60] + toy_pairs()[60:]))
    assert warnings(caplog) == []
    read(tsv(numbered))
    assert "the same key" in caplog.text


def test_a_few_swapped_rows_of_a_large_table_are_called_swapped(read, caplog):
    pairs = ToyLanguage("en-de", 1, ()).corpus(6600).train
    rows = [row for row, pair in enumerate(pairs) if len(pair.source.split()) > 12][::100][:14]
    read(tsv(pair[::-1] if row in rows else pair for row, pair in enumerate(pairs)))
    (warning,) = warnings(caplog)
    assert "14 of 6,600" in warning and "swapped" in warning


def test_a_large_corpus_is_sampled_and_says_so(read, caplog, monkeypatch):
    monkeypatch.setattr(messages, "_FIRST_SAMPLE", 50)
    monkeypatch.setattr(messages, "_FULL_SAMPLE", 200)
    read(tsv((FRENCH.format(n) if n % 4 == 0 else en, de) for n, (en, de) in enumerate(toy_pairs())))
    assert 80 <= int(re.search(r"in about (\d+) of 400", caplog.text)[1]) <= 120


THANKS = [f"Thank you {how} much{end}" for how in ("very", "so", "ever so", "all very") for end in ".!…"]
CLEAN = {
    "toy German": ("en", "de", toy_pairs),
    "toy Chinese": ("en", "zh", lambda: toy_pairs("en-zh")),
    "paraphrases": ("en", "de", lambda: [*toy_pairs(), *((en, "Vielen Dank.") for en in THANKS)]),
    "names": (
        "en",
        "de",
        lambda: [*toy_pairs(), *[("New York", "New York"), ("Tom: Hi!", "Tom: Hallo!")] * 9],
    ),
    "numbers": (
        "en",
        "de",
        lambda: [(f"{n} cats sleep in Bonn.", f"{n} Katzen schlafen in Bonn.") for n in range(30)],
    ),
    "dates": ("en", "de", lambda: [(f"{n} October 2020", f"{n} Oktober 2020") for n in range(1, 30)]),
    "correction": ("en", "en", lambda: [(en, en) for en, _ in toy_pairs()]),
    "labels": ("en", "mood", lambda: [(en, "glad") for en, _ in toy_pairs()[:40]]),
    "classical Chinese": (
        "lzh",
        "zh",
        lambda: [("学而时习之", "学了就按时温习它"), ("三人行", "三人行"), ("何也？", "为什么呢？")] * 9,
    ),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_gets_no_warning(read, caplog, kind):
    source, target, pairs = CLEAN[kind]
    read(tsv(pairs()), languages=Languages.named(source, target))
    assert warnings(caplog) == []


@pytest.mark.parametrize("key", ["{}\t", "{}. ", "line_{} ", "text{}: "])
def test_two_files_with_a_key_on_every_line_are_refused(read, key):
    sides = zip(*toy_pairs()[:30], strict=True)
    with pytest.raises(UserError, match="begin with the same keys or numbers"):
        read(*("".join(f"{key.format(n)}{text}\n" for n, text in enumerate(side)) for side in sides))


def swapped(pairs):
    return [pair[::-1] for pair in pairs]


@pytest.fixture
def load(cli, caplog):
    """Write the files and a config, and return the corpus's pairs and the warnings."""

    def load(data, **files):
        for name, content in files.items():
            Path(f"{name}.tsv").write_text(content, "utf-8")
        Path("my.yaml").write_text(f"data: {{source_lang: en, target_lang: de, {data}}}", "utf-8")
        caplog.clear()
        corpus = load_corpus(load_config("my.yaml").data)
        return sorted(corpus.train + corpus.dev + corpus.test), warnings(caplog)

    return load


LAYOUTS = {
    "plain": tsv,
    "numbered": lambda pairs: tsv((str(n), *pair) for n, pair in enumerate(pairs)),
    "a wrong header": lambda pairs: "Title\n" + tsv([("de", "en"), *swapped(pairs)]),
    "stray tabs": lambda pairs: tsv(pairs).replace("\t", "\t\t", 3),
    "languages in each row": lambda pairs: (
        "source_lang\ttarget_lang\tsource\ttarget\n" + tsv(("en", "de", *pair) for pair in pairs)
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_advice_for_tables_that_are_all_swapped_cures_them(load, layout):
    pairs, write = toy_pairs()[:80], LAYOUTS[layout]
    _, (warning,) = load("train: '*.tsv'", a=write(swapped(pairs[:40])), b=write(swapped(pairs[40:])))
    columns = re.search(r"Set data\.columns to (\S+)$", warning)[1]
    assert load(f"train: '*.tsv', columns: [{columns}]") == (sorted(pairs), [])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("data", ["train: [a.tsv, b.tsv]", "train: ['*.tsv']", "train: a.tsv, dev: [b.tsv]"])
def test_the_advice_for_one_swapped_table_cures_it_and_no_other(load, layout, data):
    pairs = toy_pairs()[:80]
    _, (warning,) = load(data, a=tsv(pairs[:40]), b=LAYOUTS[layout](swapped(pairs[40:])))
    entry, part = re.search(r"Add (\{.*\}) to the list in data\.(\w+)$", warning).groups()
    assert part == data.split(":")[-2].split()[-1]
    assert load(f"{data[:-1]}, {entry}]") == (sorted(pairs), [])


def test_the_advice_also_cures_a_wrong_entry_and_a_wrong_setting(load):
    pairs, wrong = toy_pairs()[:80], "{file: a.tsv, columns: [2, 1]}"
    for data in (f"train: [{wrong}]", "columns: [2, 1], train: [a.tsv, b.tsv]"):
        _, (warning,) = load(data, a=tsv(pairs[:40]), b=tsv(swapped(pairs[40:])))
        assert load(f"{data[:-1]}, {re.search('Add ({.*}) to', warning)[1]}]")[1] == []


def test_the_advice_for_aligned_files_and_for_a_test_cures_them(cli, load):
    sources, targets = ("\n".join(side) for side in zip(*toy_pairs()[:40], strict=True))
    _, (warning,) = load("train: {source: a.tsv, target: b.tsv}", a=targets, b=sources)
    assert "two files" in warning
    assert load("train: {source: b.tsv, target: a.tsv}", c=tsv(swapped(toy_pairs()[:40])))[1] == []
    command = ["eval", "--languages=en,de", "--pairs=c.tsv", "--hypotheses=a.tsv"]
    assert (
        "warning"
        not in cli(*command, *re.search(r"Set (--columns) to (\S+)", cli(*command).err).groups()).err
    )


@pytest.mark.parametrize("header", ["", "English\tFrench\tDutch\n"], ids=["a warning", "a refusal"])
def test_the_advice_to_choose_columns_cures_one_table_among_several(load, header):
    pairs = toy_pairs()[:80]
    wide = header + tsv((*pair, FRENCH.format(n)) for n, pair in enumerate(pairs[40:]))
    try:
        _, (message,) = load("train: [a.tsv, b.tsv]", a=tsv(pairs[:40]), b=wide)
    except UserError as error:
        message = str(error)
    assert load(f"train: [a.tsv, {re.search('such as ({.*})', message)[1]}]") == (sorted(pairs), [])


@pytest.mark.parametrize(
    ("entry", "message"),
    [("{file: a.tsv}", "as {file: FILE"), ("{file: a.tsv, columns: [1]}", "the source's column and then")],
)
def test_a_wrong_entry_is_refused(load, entry, message):
    with pytest.raises(UserError, match=message):
        load(f"train: [{entry}]")


def test_a_run_keeps_the_columns_of_an_entry(cli):
    Path("a.tsv").write_text(tsv(swapped(toy_pairs()[:40])), "utf-8")
    data = {"source_lang": "en", "target_lang": "de", "train": [{"file": "a.tsv", "columns": [2, 1]}]}
    run = mtattn.train({"data": data, "training": {"max_steps": 1}})
    assert (run / "test.source.txt").read_text("utf-8").splitlines()[0] in dict(toy_pairs())
    assert cli("train", "--config", run / "config.yaml", "--out", run, "--resume").code == 0


def test_many_files_get_one_line_of_each_kind_and_details_on_request(cli):
    for n in range(20):
        pairs = [(en, de, "CC-BY 2.0") for en, de in toy_pairs()[20 * n :][:20]]
        pairs += [(f"Half {n} {m}.", "", "CC-BY 2.0") for m in range(30 if n == 7 else 1)]
        Path(f"part{n}.tsv").write_text(tsv(pairs).replace(".\t", ".&nbsp;\t", 1), "utf-8")
    Path("my.yaml").write_text("data: {source_lang: en, target_lang: de, train: '*.tsv'}")
    said = cli("train", "--config=my.yaml", "--set=training.max_steps=1").err.partition("\ntraining ")[0]
    assert len(said.splitlines()) == 6
    assert "20 files: 449 units found, 400 pairs kept" in said and "20 files: in 20 of 400 pairs" in said
    assert "skipped 49 " in said and "30 of 50 in part7.tsv" in said
    brief, whole = (cli("data", "stats", "--config=my.yaml", *flag).out for flag in ([], ["--details"]))
    assert (brief.count("units found"), whole.count("units found"), whole.count("&nbsp;")) == (1, 20, 20)

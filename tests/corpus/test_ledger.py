"""Every unit of a file is kept, or counted under its true reason."""

import csv
import datetime
import io
import json
import zipfile
from collections import Counter
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mtattn
from mtattn.config.loading import load_config
from mtattn.config.schema import AlignedFiles, DataConfig
from mtattn.corpus.parts import load_corpus
from mtattn.errors import UserError
from mtattn.text.languages import Languages

PAIRS = [(f"The dog eats {n} bones.", f"Der Hund frisst {n} Knochen.") for n in range(6)]


def each(pattern, pairs=PAIRS):
    return "".join(pattern.format(en=en, de=de, n=n) for n, (en, de) in enumerate(pairs))


def tmx(*units):
    return f"<tmx><body>{''.join(units)}</body></tmx>"


def tu(source="en", target="de"):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'
    return f"<tu>{variant.format(source, '{en}')}{variant.format(target, '{de}')}</tu>"


def xliff(*units):
    return f'<xliff><file source-language="en-US" target-language="de">{"".join(units)}</file></xliff>'


def po(*entries):
    return 'msgid ""\nmsgstr ""\n"Language: de\\n"\n\n' + "".join(entries)


def subtitles(texts):
    return "".join(
        f"{n}\n00:{n:02}:00,000 --> 00:{n:02}:03,000\n{text}\n\n" for n, text in enumerate(texts) if text
    )


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    return saved(book.save)


def parquet(**columns):
    return saved(lambda file: pyarrow.parquet.write_table(pyarrow.table(columns), file))


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def sides(write):
    return lambda pairs: [write(side) for side in zip(*pairs, strict=True)]


TRANS_UNIT = "<trans-unit><source>{en}</source><target>{de}</target></trans-unit>"
ENTRY = 'msgid "{en}"\nmsgstr "{de}"\n\n'
WRITERS = {
    "tsv": lambda pairs: [each("{en}\t{de}\n", pairs)],
    "csv": lambda pairs: ["de,en\n" + each("{de},{en}\n", pairs)],
    "json": lambda pairs: [json.dumps([{"en": en, "de": de} for en, de in pairs])],
    "parquet": lambda pairs: [parquet(en=[en for en, _ in pairs], de=[de for _, de in pairs])],
    "xlsx": lambda pairs: [workbook([("English", "German"), *pairs])],
    "tmx": lambda pairs: [tmx(each(tu(), pairs))],
    "xliff": lambda pairs: [xliff(each(TRANS_UNIT, pairs))],
    "po": lambda pairs: [po(each(ENTRY, pairs))],
    "lines": sides(lambda texts: "".join(f"{text}\n" for text in texts)),
    "seg": sides(lambda texts: "<doc>" + "".join(f"<seg>{text}</seg>" for text in texts)),
    "catalogue": sides(lambda texts: json.dumps({f"m{n}": text for n, text in enumerate(texts) if text})),
    "subtitles": sides(subtitles),
}


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(fates=st.lists(st.sampled_from(["good", "blank", "long", "held out"]), max_size=12))
def test_the_counts_add_up_in_every_format(kind, fates, tmp_path):
    fates, pairs = ["good"] * 3 + fates, []
    for n, fate in enumerate(fates):
        target = {"blank": "", "long": "Wort " * 20 + "Ende."}.get(fate, f"Das ist Satz {n}.")
        pairs.append((f"This is {fate} sentence {n}.", target))
    paths = []
    for n, content in enumerate(WRITERS[kind](pairs)):
        paths.append(tmp_path / f"file{n}")
        paths[-1].write_bytes(content.encode() if isinstance(content, str) else content)
    test = tmp_path / "test.tsv"
    test.write_text("".join(f"This is held out sentence {n}.\tEin Test {n}.\n" for n in range(20)))
    train = AlignedFiles(source=paths[0], target=paths[1]) if paths[1:] else paths[0]
    config = DataConfig(source_lang="en", target_lang="de", train=train, dev=test, test=test, max_length=9)

    corpus = load_corpus(config)
    (ledger,), counts = corpus.ledgers["train"], Counter(fates)
    assert len(ledger.units) == len(fates) == len(corpus.train) + ledger.skipped.total()
    assert sorted(corpus.train) == sorted(
        pair for pair, fate in zip(pairs, fates, strict=True) if fate == "good"
    )
    assert ledger.skipped["longer than data.max_length (9)"] == counts["long"]
    assert ledger.skipped["the source is also in the dev or test part"] == counts["held out"]


def test_a_tmx_is_read_by_its_labels(ledger):
    assert ledger(tmx(each(tu("en-US"), PAIRS[:2]), each(tu("en-GB", "de-DE"), PAIRS[2:]))).kept == PAIRS
    mostly_french = ledger(tmx(each(tu("en", "fr"), [("Hello.", "Bonjour.")] * 40), each(tu())))
    assert (mostly_french.kept, mostly_french.skipped) == (PAIRS, {"it has other languages, but no de": 40})
    assert (
        ledger(tmx(each(tu("zh-TW", "zh-CN"))), languages=Languages.named("zh-CN", "zh-TW")).kept[0]
        == PAIRS[0][::-1]
    )


@pytest.mark.parametrize(
    ("unit", "reason"),
    [
        (TRANS_UNIT.replace("<target", '<target state="needs-translation"'), "needs-translation"),
        (TRANS_UNIT.replace("<target", '<target state="new"'), "new"),
        (TRANS_UNIT.replace("<target", '<target state-qualifier="fuzzy-match"'), "fuzzy"),
        (f'<group translate="no">{TRANS_UNIT}</group>', 'translate="no"'),
        (
            '<unit><segment state="initial"><source>{en}</source><target>{en}</target></segment></unit>',
            "initial",
        ),
    ],
)
def test_xliff_units_that_are_not_finished_are_counted(ledger, unit, reason):
    read = ledger(xliff(each(TRANS_UNIT, PAIRS[:4]), each(unit, PAIRS[4:])))
    ((named, count),) = read.skipped.items()
    assert (read.kept, reason in named, count) == (PAIRS[:4], True, 2)


def test_a_segmented_xliff_unit_gives_a_pair_for_each_segment(read):
    source, target = (each(f'<mrk mtype="seg" mid="{{n}}">{{{side}}}</mrk> ') for side in ("en", "de"))
    unit = f"<source>{each('{en} ')}</source><seg-source>{source}</seg-source><target>{target}</target>"
    assert read(xliff(f"<trans-unit>{unit}</trans-unit>")) == PAIRS


@pytest.mark.parametrize(
    "tag",
    ['<ph type="lb"/>', '<x ctype="lb"/>', '<ph subType="xlf:lb"/>', "<ph>&lt;br/></ph>", '<cp hex="000A"/>'],
)
def test_a_line_break_is_a_space_and_other_tags_are_nothing(read, tag):
    text = f'First line{tag}sec<x ctype="bold"/>ond line'
    assert read(xliff(each(TRANS_UNIT, [(text, "Zwei Zeilen")]))) == [
        ("First line second line", "Zwei Zeilen")
    ]


def test_a_po_file_loses_its_fuzzy_obsolete_and_untranslated_entries(ledger):
    plural = 'msgid "a dog"\nmsgid_plural "dogs"\nmsgstr[0] "ein Hund"\nmsgstr[1] "Hunde"\n\n'
    others = '#, fuzzy\nmsgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr ""\n\n#~ msgid "d"\n#~ msgstr "e"\n'
    read = ledger("# A comment\n" + po(each(ENTRY), plural, others))
    assert read.kept == [*PAIRS, ("a dog", "ein Hund"), ("dogs", "Hunde")]
    assert [*read.skipped] == ["it is marked as fuzzy", "it is not translated", "it is marked as obsolete"]
    assert ledger(po(each(ENTRY)), languages=Languages.named("de", "en")).kept[0] == PAIRS[0][::-1]
    with pytest.raises(UserError, match="no column of fr"):
        ledger(po(each(ENTRY)), languages=Languages.named("en", "fr"))


def shuffled(n, en, de):
    return [("en", en), ("de", de)][:: 1 if n % 2 else -1]


LABELLED = [shuffled(n, *pair) for n, pair in enumerate(PAIRS)]
TURNS = [{"no": n, "en_sentence": en, "de_sentence": de} for n, (en, de) in enumerate(PAIRS)]
NESTED = {
    "dialogues": [{"id": f"d{n}", "title": f"Scene {n}", "turns": TURNS[n : n + 3]} for n in (0, 3)],
    "lists of pairs": [{"title": f"Scene {n}", "pairs": PAIRS[n : n + 3]} for n in (0, 3)],
    "two lists": [
        {"translation": {"language": [tag for tag, _ in row], "translation": [text for _, text in row]}}
        for row in LABELLED
    ],
    "tagged texts": [{"texts": [{"lang": tag, "text": text} for tag, text in row]} for row in LABELLED],
    "rows": {"rows": [{"row_idx": 0, "row": {"translation": {"de": de, "en": en}}} for en, de in PAIRS]},
    "by language": {"de": {de: de for _, de in PAIRS}, "en": {de: en for en, de in PAIRS[::-1]}},
}


@pytest.mark.parametrize("kind", NESTED)
def test_nested_records_are_paired_by_their_labels(read, kind):
    assert read(json.dumps(NESTED[kind])) == PAIRS


def test_a_parquet_map_is_paired_by_its_keys(read):
    assert read(parquet(translation=pyarrow.array(LABELLED, pyarrow.map_("string", "string")))) == PAIRS


@pytest.mark.parametrize(
    "catalogue",
    [
        lambda tag, texts: texts,
        lambda tag, texts: {tag: {"menu": texts}},
        lambda tag, texts: {"lang": tag, "type": f"side {tag}", "text": texts},
        lambda tag, texts: {key: {"message": text, "description": "No text"} for key, text in texts.items()},
        lambda tag, texts: [{"id": key, "text": text} for key, text in texts.items()],
    ],
)
def test_two_catalogues_are_paired_by_id(ledger, catalogue):
    english = {f"m{n}": en for n, (en, _) in enumerate(PAIRS)} | {"alone": "Only here."}
    german = dict(reversed([(f"m{n}", de) for n, (_, de) in enumerate(PAIRS)]))
    read = ledger(json.dumps(catalogue("en", english), indent=1), json.dumps(catalogue("de", german)))
    assert (read.kept, read.skipped) == (PAIRS, {"the other file has no text with its id": 1})


def test_subtitles_are_paired_by_time(ledger):
    english = subtitles(["<i>Good morning.</i>", "It rains,\nso we stay.", "[music]"])
    german = (
        "WEBVTT\n\n00:00.100 --> 00:03.200 align:start\nGuten Morgen.\n\nNOTE no text\n\nsecond\n"
        "01:00.000 --> 01:01.400\nEs regnet,\n\n01:01.500 --> 01:03.000\nalso bleiben wir.\n"
    )
    read = ledger(english, german)
    assert read.kept == [
        ("Good morning.", "Guten Morgen."),
        ("It rains, so we stay.", "Es regnet, also bleiben wir."),
    ]
    assert read.skipped == {"the other file has no subtitle at its time": 1}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (
            [zipped(**{f"{part}.{tag}": "a\n" for part in ("train", "dev") for tag in ("en", "de")})],
            "train.en, dev.en",
        ),
        ([zipped(**{"dev.en": "a\n", "train.de": "b\n"})], "not one set"),
        (["version https://git-lfs.github.com/spec/v1\noid sha256:0\n"], "Git LFS pointer"),
        ([b"\xff\xff\xff\xff\x10\x02\0\0"], "Arrow file"),
        (['<?xml version="1.0"?><a/>'] * 2, "XML without"),
        ([tmx(each(tu("en", "ceb")))], "no column of de"),
        (["<!DOCTYPE html>\n<html>"], "web page"),
        ([subtitles(["Hello."])], "subtitles in one language"),
        ([subtitles(["Hello."]), "Hallo.\n"], "different formats"),
        (['{"de": {"a": "Hallo."}}', '{"en": {"a": "Hello."}}'], "says that it is de, not en"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_give_a_wrong_corpus_is_refused_by_name(read, contents, message):
    with pytest.raises(UserError, match=message):
        read(*contents)


def test_a_zip_member_may_start_with_a_dot_and_a_slash(read):
    assert read(zipped(**{"./pairs.tsv": each("{en}\t{de}\n"), "./.hidden": ""})) == PAIRS


def test_anki_quotes_a_cell_for_any_reason(read):
    assert read('#separator:tab\n"We are #1."\tWir siegen.\n') == [("We are #1.", "Wir siegen.")]


@pytest.mark.parametrize(
    ("value", "style"), [(0.5, "0%"), (1067, "00000"), (datetime.date(2020, 5, 3), "dd.mm.yyyy")]
)
def test_a_cell_that_excel_shows_otherwise_is_named(read, value, style, caplog):
    def format_cells(book):
        book.active["B7"].number_format = book.active["C7"].number_format = style

    read(workbook([*PAIRS, ("A number", "Eine Zahl", value)], format_cells))
    assert "is read as" not in caplog.text
    read(workbook([*PAIRS, ("A number", value)], format_cells))
    assert "cell B7 is read as" in caplog.text


def test_a_sheet_with_a_filter_is_read(read):
    """scripts/lowest.py runs this with the oldest openpyxl that is allowed."""
    with zipfile.ZipFile(io.BytesIO(workbook(PAIRS))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet1.xml"] = members["xl/worksheets/sheet1.xml"].replace(
        b"</sheetData>",
        b'</sheetData><autoFilter ref="A1:B6"><filterColumn colId="0"><customFilters>'
        b'<customFilter operator="notEqual" val=" "/></customFilters></filterColumn></autoFilter>',
    )
    assert read(zipped(**members)) == PAIRS


def test_pairs_on_two_sheets_are_refused(read):
    with pytest.raises(UserError, match="Sheet, Lesson 2"):
        read(workbook(PAIRS, lambda book: book.create_sheet("Lesson 2").append(["Yes.", "Ja."])))


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#N/A"])
def test_a_failed_formula_is_not_trained_on(error):
    rows = [*PAIRS, ("This failed.", error), ("A hashtag", "#WOW!")]
    Path("pairs.xlsx").write_bytes(workbook(rows))
    with Path("pairs.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    for name in ("pairs.xlsx", "pairs.csv"):
        corpus = load_corpus(DataConfig(source_lang="en", target_lang="de", train=Path(name)))
        assert {*corpus.train, *corpus.dev, *corpus.test} == {*PAIRS, rows[-1]}


def test_the_visible_sheet_with_pairs_is_read(read):
    def add_sheets(book):
        hidden, padded = book.create_sheet(), book.create_sheet()
        hidden.sheet_state = "hidden"
        padded.append(["A note on this workbook"])
        for row in range(1, 1000):
            hidden.append(["Not this one.", "Nicht dieses."])
            padded.cell(row, 1).font = openpyxl.styles.Font(bold=True)

    pairs = read(workbook([*PAIRS, ("Smile _xD83D__xDE00_", "Lächle")], add_sheets))
    assert pairs == [*PAIRS, ("Smile 😀", "Lächle")]


@pytest.fixture
def parts(cli):
    Path("my [data]").mkdir()
    for name, pattern, pairs in [
        ("a.tsv", "{en}\t{de}\n", PAIRS[:2]),
        ("b.tsv", "{en}\t{de}\n", [*PAIRS[2:4], ("Half.", "")]),
        ("c.en", "{en}\n", PAIRS[4:]),
        ("c.de", "{de}\n", PAIRS[4:]),
    ]:
        Path("my [data]", name).write_text(each(pattern, pairs))

    def config(train):
        Path("my [data]/my.yaml").write_text(f"data: {{source_lang: en, target_lang: de, train: {train}}}")
        return "my [data]/my.yaml"

    return config


@pytest.mark.parametrize(
    "train", ["[a.tsv, b.tsv, {source: c.en, target: c.de}]", "['*.tsv', {source: '*.en', target: '*.de'}]"]
)
def test_several_files_make_one_corpus_and_each_is_accounted_for(cli, parts, train):
    corpus = load_corpus(load_config(parts(train)).data)
    assert sorted(corpus.train + corpus.dev + corpus.test) == PAIRS
    stats = " ".join(cli("data", "stats", "--config", parts(train)).out.split())
    assert "b.tsv 3 units found 2 pairs kept 1 skipped: one side or both are blank" in stats
    command = ["train", "--config", parts(train), "--out=run", "--set=training.max_steps=1"]
    said = cli(*command).err
    assert "b.tsv: 3 units found, 2 pairs kept" in said and "c.de: 2 units found" in said
    assert cli("train", "--config=run/config.yaml", "--out=run", "--resume").code == 0


def test_a_list_can_come_from_set_or_from_python(cli, parts):
    files = [Path("my [data]/a.tsv"), {"source": "my [data]/c.en", "target": "my [data]/c.de"}]
    run = mtattn.train(parts("a.tsv"), settings={"data.train": files, "training.max_steps": 1})
    assert len(load_config(run / "config.yaml").data.paths) == 3


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ("'*.csv'", "no file matches"),
        ("[a.tsv, '*.tsv']", "named twice"),
        ("[{source: c.en}]", "or a list of those"),
    ],
)
def test_a_list_that_is_wrong_is_refused(cli, parts, train, message):
    assert message in cli("data", "stats", "--config", parts(train)).err


def test_languages_that_each_row_states_are_followed(ledger):
    rows = [("en", "de", *PAIRS[0]), ("de", "en", *PAIRS[1][::-1]), ("en", "fr", "Hello.", "Bonjour.")]
    read = ledger("source_lang,target_lang,source,target\n" + "".join(",".join(row) + "\n" for row in rows))
    assert (read.kept, read.skipped) == (PAIRS[:2], {"it has other languages, but no de": 1})


def test_a_region_in_some_units_costs_none_of_the_others(read):
    both = tu("en-US").replace("</tu>", '<tuv xml:lang="en-GB"><seg>Other.</seg></tuv></tu>')
    content = tmx(each(tu("en-US"), PAIRS[:5]), each(both.replace('"de"', '"de-DE"'), PAIRS[5:]))
    assert read(content, languages=Languages.named("en", "de-DE")) == PAIRS


def test_a_language_with_one_plural_form_pairs_it_with_the_plural(read):
    header = 'msgid ""\nmsgstr "Language: zh_CN\\nPlural-Forms: nplurals=1; plural=0;\\n"\n\n'
    entry = 'msgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] "%d 个文件"\n'
    assert read(header + entry, languages=Languages.named("en", "zh")) == [("%d files", "%d 个文件")]


def test_the_other_fields_of_a_record_are_no_sentences(read):
    english, german = (
        "".join(json.dumps({"id": n, "lang": tag, "text": pair[side]}) + "\n" for n, pair in enumerate(PAIRS))
        for side, tag in enumerate(["en", "de"])
    )
    assert read(english, german) == PAIRS
    assert read(json.dumps([{"source": "web", "original_language": "en", "turns": TURNS}])) == PAIRS
    assert read("Rain?\nSun?\n", '{"intent": "rain"}\n{"intent": "sun"}\n')[0] == (
        "Rain?",
        '{"intent": "rain"}',
    )

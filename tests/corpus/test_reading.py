import csv
import gzip
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.corpus.reading import ReadOptions, read_parts
from mtattn.errors import UserError
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding, stream_lines

EN_DE = Languages.named("en", "de")
PAIRS = [
    ("Hello, Tom.", "Grüß dich, Tom."),
    ('He said "no"; I left.', "Er sagte nein; ich ging."),
    ("Go.", "Geh."),
]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


def spreadsheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


SAVED = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank rows at the end": lambda text: text + "\n \n\t\n",
    "unicode text": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "odd spaces": lambda text: " " + text.replace(" ", "\xa0 \u3000").replace("\n", " \u200b\n"),
    "colour codes": lambda text: text.replace("Tom", "\x1b[1;32mTom\x1b[0m"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}
TABLES = {
    "empty cells": "".join(f"\t{source}\t\t{target}\t\n" for source, target in PAIRS),
    "a stray tab": TSV.replace("\t", "\t\t", 1),
    "row numbers": "".join(f"{row}\t{source}\t{target}\n" for row, (source, target) in enumerate(PAIRS)),
    "header": "English\tGerman\n" + TSV,
    "header of roles": "source\ttarget\n" + TSV,
    "header in the other order": "DE\tEN\n" + "".join(f"{target}\t{source}\n" for source, target in PAIRS),
    "tabs from a spreadsheet": spreadsheet(PAIRS, delimiter="\t"),
    "tabs, all quoted": spreadsheet(PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas": spreadsheet(PAIRS),
    "semicolons": spreadsheet(PAIRS, delimiter=";"),
    "commas, all quoted": spreadsheet([("en", "de"), *PAIRS], quoting=csv.QUOTE_ALL),
    "title and header": spreadsheet([("My sentences",), (), ("EN", "De"), *PAIRS]),
    "padded title": spreadsheet([("My sentences", ""), ("", ""), ("en", "de"), *PAIRS], delimiter=";"),
    "line break in a cell": spreadsheet([(source.replace(" ", "\n"), target) for source, target in PAIRS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_read_the_same_however_they_were_saved(read, way):
    assert read(SAVED[way](TSV)) == PAIRS
    sources, targets = ("".join(f"{text}\n" for text in side) for side in zip(*PAIRS, strict=True))
    assert read(SAVED[way](sources), targets) == PAIRS


@pytest.mark.parametrize("layout", TABLES)
def test_tables_read_the_same_however_they_are_laid_out(read, layout, caplog):
    assert read(TABLES[layout]) == PAIRS
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@given(
    pairs=st.lists(
        st.tuples(*[st.from_regex(r'[A-Z][a-zü,;"]{3,8} [a-z,;"]{1,5}\.', fullmatch=True)] * 2), min_size=1
    ),
    separator=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_saves_under_a_header_is_read_back(tmp_path_factory, pairs, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    path.write_bytes(spreadsheet([("en", "de"), *pairs], delimiter=separator, quoting=quoting).encode())
    assert read_parts({"train": path}, EN_DE, ReadOptions())["train"][0].kept == pairs


def test_gzip(read):
    assert read(gzip.compress(TSV.encode()), name="pairs.tsv.gz") == PAIRS
    with pytest.raises(UserError, match="not a whole gzip"):
        read(gzip.compress(TSV.encode())[:-12], name="pairs.tsv.gz")


def test_unequal_files_are_refused_with_both_counts(read):
    with pytest.raises(UserError, match=r"a\.en has 200 lines but .*a\.de has 199"):
        read("one\n" * 200, "eins\n" * 199)


def test_a_blank_line_keeps_its_place(read):
    assert read("one\n\nthree\n", "eins\nzwei\ndrei\n") == [("one", "eins"), ("", "zwei"), ("three", "drei")]


@pytest.mark.parametrize("character", "\u2028\u2029\x0b\x0c\x85\r\t")
def test_only_a_line_feed_ends_a_line(read, character):
    assert read(f"left{character}right\n", "eins\n") == [("left right", "eins")]


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "你好"), ("windows-1252", "Grüße")])
def test_another_encoding_must_be_named(read, encoding, word):
    content = f"one\teins\nhello\t{word}\n".encode(encoding)
    with pytest.raises(UserError, match=r"pairs\.tsv, line 2: this is not utf-8.*data\.encoding"):
        read(content)
    assert read(content, encoding=encoding) == [("one", "eins"), ("hello", word)]


def test_utf_16_without_a_mark_is_not_misread(read):
    with pytest.raises(UserError, match=r"line 1: .*utf-16-le"):
        read("one\teins\n".encode("utf-16-le"))


def test_quotation_marks_in_a_tsv_are_text(read):
    rows = [('"Wait, she said.', "„Warte, sagte sie."), ('Come."', "Komm."), ('"Go."', '"Geh."')]
    assert read("".join(f"{source}\t{target}\n" for source, target in rows)) == rows
    assert read('"Go."\t"Geh."\nYes.\tJa.\n') == [('"Go."', '"Geh."'), ("Yes.", "Ja.")]


def test_a_third_column_is_ignored_and_mentioned_once(read, caplog):
    caplog.set_level("INFO", "mtattn")
    assert read(TSV.replace("\n", "\tCC-BY 2.0\n") + "Hi.\t\tCC-BY 2.0\n") == [*PAIRS, ("Hi.", "")]
    assert caplog.text.count("using columns 1 and 2, ignoring 1 other") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TSV + "no separator here\n", "line 4: there is no tab"),
        ("one,eins\ntwo,zwei\nthree drei\n", "line 3: there is no comma"),
        ("one,eins\ntwo,zwei\nwell, yes,na ja\n", "line 3: this row has 3 cells and most have 2"),
        ('one,eins\n"two,zwei\nthree,drei\n', "line 2: a cell opens with a quotation mark"),
        ("Only one language.\nOn every line.\n", "give a source and a target file"),
        ("", "no sentence with a translation"),
        ("x" * 1_300_000, "line 1: the line is over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_table_is_refused_with_the_line_and_the_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@given(st.lists(st.text("aü猫 ")), st.sampled_from(["\n", "\r\n"]), st.integers(1, 7))
def test_lines_do_not_depend_on_how_the_bytes_arrive(lines, end, size):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    stream = Trickle("".join(line + end for line in lines).encode())
    assert [line for chunk in stream_lines(stream, "stdin", Encoding()) for line in chunk] == lines


def test_a_tab_inside_a_sentence_gets_a_warning(read, caplog):
    read(TSV + "half\tand half\thalbe-halbe\n")
    assert "line 4: this row has 3" in caplog.text


def test_sides_in_the_wrong_order_get_a_warning_where_the_script_shows_it(read, caplog):
    read("I am Tom.\t我是Tom。\n", languages=Languages.named("en", "zh"))
    assert caplog.text == ""
    read("I am Tom.\t我就是汤姆。\n", languages=Languages.named("zh", "en"))
    assert caplog.text.endswith("but the task is zh to en. Set data.columns to 2,1\n")
    read("I am Tom.\t我就是汤姆。\n")
    assert "target side" in caplog.text


def test_columns_can_be_chosen_by_number_or_by_header(read):
    swapped = [(target, source) for source, target in PAIRS]
    assert read(TSV, columns=("2", "1")) == read("en\tde\n" + TSV, columns=("2", "1")) == swapped
    table = spreadsheet([("Title",), ("Note", "Front", "Back"), *(("-", *pair) for pair in PAIRS)])
    assert read(table, columns=("back", "Front")) == swapped
    with pytest.raises(UserError, match="has no column 3"):
        read(TSV, columns=("1", "3"))
    with pytest.raises(UserError, match='no header with "Front" and "Rear"'):
        read(table, columns=("Front", "Rear"))


def test_a_pair_that_looks_like_language_tags_drops_nothing(read):
    assert read(TSV + "It\tEs\n") == [*PAIRS, ("It", "Es")]


def test_a_header_of_other_languages_is_refused_with_its_labels(read):
    with pytest.raises(UserError, match=r'no column of de\. Its labels are "en" and "fr"'):
        read("en\tfr\n" + TSV)
    assert read("en\tfr\n" + TSV, columns=("1", "2")) == PAIRS

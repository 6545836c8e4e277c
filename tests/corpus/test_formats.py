import gzip
import importlib.util
import io
import json
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.corpus.reading import ReadOptions, read_parts
from mtattn.errors import UserError
from mtattn.text.languages import Languages
from mtattn.text.lines import clean

PAIRS = [
    ("The dog & the cat are sleeping.", "Der Hund & die Katze schlafen."),
    ('She said: "3 < 4", and left.', "Sie sagte: „3 < 4“, und ging."),
    ("Greetings from the big city!", "Grüße aus der großen Stadt!"),
]


def records(pairs):
    return [{"id": number, "de": de, "en": en} for number, (en, de) in enumerate(pairs)]


def nested(pairs):
    return [{"translation": {"de": de, "en": en}} for en, de in pairs]


def json_lines(values):
    return "".join(f"{json.dumps(value)}\n" for value in values)


def parquet(values):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(values), file)
    return file.getvalue()


def xlsx(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def xml(frame, unit):
    def write(pairs):
        units = (unit.format(en=escape(en), de=escape(de), n=n) for n, (en, de) in enumerate(pairs))
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + frame.format("\n".join(units))

    return write


def rows(pairs, separator="\t"):
    return "".join(f"{en}{separator}{de}\n" for en, de in pairs)


TEXT = {
    "json": lambda pairs: json.dumps(records(pairs), indent=2),
    "json lines": lambda pairs: json_lines(records(pairs)),
    "nested json lines": lambda pairs: json_lines(nested(pairs)),
    "json under a key": lambda pairs: json.dumps({"version": 1, "data": nested(pairs)}, ensure_ascii=False),
    "json columns": lambda pairs: json.dumps({"de": [de for _, de in pairs], "en": [en for en, _ in pairs]}),
    "tmx": xml(
        '<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx version="1.4"><header/><body>{}</body></tmx>',
        '<tu><note>No sentence</note><tuv xml:lang="de-DE"><seg><bpt>&lt;b></bpt>{de}</seg></tuv>'
        '<tuv xml:lang="EN-US"><seg>{en}</seg></tuv></tu>',
    ),
    "xliff 1": xml(
        '<xliff xmlns="urn:x"><file source-language="de" target-language="en"><body>{}</body></file></xliff>',
        '<trans-unit id="{n}"><source>{de}</source><target><g>{en}</g></target></trans-unit>',
    ),
    "xliff 2": xml(
        '<xliff srcLang="en" trgLang="de"><file>{}</file></xliff>',
        "<unit><segment><source>{en}</source><target>{de}</target></segment></unit>",
    ),
}
OTHERS = {
    "json lists": json.dumps,
    "three bars": lambda pairs: rows(pairs, " ||| "),
    "anki": lambda pairs: "#separator:tab\n#html:false\n" + rows(pairs),
    "parquet": lambda pairs: parquet(records(pairs)),
    "nested parquet": lambda pairs: parquet(nested(pairs)),
    "xlsx": lambda pairs: xlsx(
        [("Sheet title",), ("Count", "German", "English")] + [(4, b, a) for a, b in pairs]
    ),
    "zip with a notice": lambda pairs: zipped({"_about.txt": "Terms\nof use", "deu.txt": rows(pairs)}),
    "zip of aligned files": lambda pairs: zipped(
        {
            f"Books.de-en.{tag}": "\n".join(pair[side] for pair in pairs)
            for side, tag in enumerate(["en", "de"])
        }
    ),
}


@pytest.mark.parametrize("kind", TEXT | OTHERS)
def test_every_format_gives_the_same_pairs_whatever_its_name(read, kind, caplog):
    assert read((TEXT | OTHERS)[kind](PAIRS), name="download") == PAIRS
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []


@pytest.mark.parametrize("kind", TEXT)
def test_a_text_format_may_be_gzipped_or_saved_by_windows(read, kind):
    text = TEXT[kind](PAIRS).replace("\n", "\r\n")
    for content in (
        gzip.compress(text.encode()),
        text.replace("\n", ""),
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
    ):
        assert read(content) == PAIRS


sentences = st.text("ab ü猫\"'\\<>&{}[],;:|").map(lambda text: clean(f"Some {text} words."))


@given(st.lists(st.tuples(sentences, sentences), min_size=2, max_size=5), st.sampled_from([*TEXT]))
def test_any_text_survives_a_format_with_names(tmp_path_factory, pairs, kind):
    path = tmp_path_factory.getbasetemp() / "generated"
    path.write_text(TEXT[kind](pairs), "utf-8")
    assert read_parts({"train": path}, Languages.named("en", "de"), ReadOptions())["train"][0].kept == pairs


@pytest.mark.parametrize("written", [escape, str], ids=["xml", "sgm"])
def test_the_sentences_of_a_seg_file_are_its_segs(read, written):
    def side(texts):
        segs = "".join(f'<seg id="{n}"> {written(text)} </seg>\n' for n, text in enumerate(texts))
        return (
            f'<srcset setid="news">\n<doc docid="1">\n<title>Not this</title>\n<p>\n{segs}</p></doc></srcset>'
        )

    assert read(*map(side, zip(*PAIRS, strict=True))) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "is a PDF, not text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is a binary file, not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "an old or password-protected Office file"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "not an Excel workbook"),
        (zipped({"a.tsv": "", "b.tsv": ""}), "holds a.tsv and b.tsv"),
        (parquet(records(PAIRS))[:-30], "not a whole Parquet file"),
        (json_lines(records(PAIRS))[:-9], "line 3: this is not valid JSON"),
        ("```json\n" + json_lines(records(PAIRS)), "line 1: this is not valid JSON"),
        (TEXT["tmx"](PAIRS)[:-9], "not valid XML"),
    ],
    ids=lambda value: value if len(value) < 45 and isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_for_what_it_is(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_missing_extra_is_named_with_its_command(read, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(UserError, match="pip install pyarrow"):
        read(parquet(records(PAIRS)))


def test_columns_for_a_zip_of_aligned_files_get_a_warning(tmp_path, caplog):
    (tmp_path / "books.zip").write_bytes(OTHERS["zip of aligned files"](PAIRS))
    read_parts(
        {"train": tmp_path / "books.zip"}, Languages.named("en", "de"), ReadOptions(columns=("2", "1"))
    )
    assert "columns has no effect" in caplog.text

"""A reader gives all of a file's text, or it refuses the file and names the cause."""

import csv
import gettext
import io
import shutil
import subprocess

import openpyxl
import pysubs2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mtattn.errors import UserError

with_fixtures = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


def srt(*texts):
    return "".join(f"{n}\n00:0{n}:00,000 --> 00:0{n}:02,000\n{text}\n\n" for n, text in enumerate(texts, 1))


def vtt(*texts):
    cues = (f"\ncue-{n}\n0{n}:00.000 --> 0{n}:02.000 line:0\n{text}\n" for n, text in enumerate(texts, 1))
    return "WEBVTT - a title\n\nSTYLE\n::cue { color: red }\n" + "".join(cues).replace("\n\n\n", "\n\n")


def ass(*texts):
    file = pysubs2.SSAFile()
    file.extend(pysubs2.SSAEvent(n * 60_000, n * 60_000 + 2000, text) for n, text in enumerate(texts, 1))
    return file.to_string("ass")


@pytest.mark.parametrize(
    ("write", "written", "meant"),
    [
        (vtt, "Up <01:00.300>and <00:01:00.600><c>away</c>", "Up and away"),
        (vtt, "Take {4, 5} from C:\\new\\home", "Take {4, 5} from C:\\new\\home"),
        (vtt, "a &lt;b&gt; &amp;amp; c", "a <b> &amp; c"),
        (vtt, "<v.loud Ann>Stop!</v><v Joe>Why?</v>", "Stop! Why?"),
        (vtt, "Mount <ruby>富士<rt>fuji</rt></ruby> <lang ja>san</lang>", "Mount 富士 san"),
        (vtt, " \nA line below a space", "A line below a space"),
        (vtt, "Hello\n \nNOTE no text", "Hello"),
        (vtt, "Hello\n\nNOTE it was\n00:01.000 --> 00:02.000\nOld text\n00:05 --> ?", "Hello"),
        (vtt, "The set {b} and {x:y}", "The set {b} and {x:y}"),
        (srt, "{b}Bold{/b}", "Bold"),
        (srt, "10:30 - 11:30\n1990 --> 2000", "10:30 - 11:30 1990 --> 2000"),
        (srt, "She was born in\n1961", "She was born in 1961"),
        (srt, "1961", "1961"),
        (srt, "So a < b and b > c, or a <b and c> d.", "So a < b and b > c, or a <b and c> d."),
        (srt, "Up<br>down<BR />left", "Up down left"),
        (srt, "Q&A &copy P&notes; &amp; <inaudible>", "Q&A &copy P&notes; & <inaudible>"),
        (srt, '{\\an8}<font color="red"><i>Red</i></font>\\NSky', "Red Sky"),
        (srt, "First part.\n\nSecond part.", "First part. Second part."),
        (srt, "From 00:00:01,000 to 00:00:02,000", "From 00:00:01,000 to 00:00:02,000"),
        (ass, "\\N\\NOne.\\N\\N{\\i1}Two,\\hthree.", "One. Two, three."),
        (ass, "{\\p1}m 0 0 l 9 9{\\p0}A sign", "A sign"),
    ],
)
def test_a_subtitle_keeps_its_whole_text_wherever_it_stands(read, write, written, meant):
    pairs = read(write(written, "Middle.", written), srt("Eins.", "Zwei.", "Drei."))
    assert pairs == [(meant, "Eins."), ("Middle.", "Zwei."), (meant, "Drei.")]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"My Film (2020)\nSubtitles by volunteers\n\n{text}",
        lambda text: f"My Film\n{text}",
        lambda text: text.replace("-->", "->", 1),
    ],
)
def test_subtitles_are_known_by_their_times_whatever_comes_first(read, change):
    assert read(change(srt("One.", "Two.")), change(srt("Eins.", "Zwei."))) == [
        ("One.", "Eins."),
        ("Two.", "Zwei."),
    ]


@pytest.mark.parametrize("cue", [1, 2])
@pytest.mark.parametrize(
    "times",
    [
        "00: 00: 03,000 --> 00: 00: 04,000",
        "00：00：03，000 -> 00：00：04，000",
        "00:00:O3,000 --> 00:00:04,000",
        "00.00.03,000 --> 00.00.04,000 align:start",
        "00:00:03,000 00:00:04,000",
        "--> 00:00:04,000",
    ],
)
def test_a_damaged_time_is_refused_with_its_line(read, times, cue):
    text = srt("One.", "Two.", "Three.").replace(f"00:0{cue}:00,000 --> 00:0{cue}:02,000", times)
    with pytest.raises(UserError, match=f"line {4 * cue - 2}:"):
        read(text, text)


def test_a_table_with_columns_of_times_is_not_taken_for_subtitles(read):
    rows = "".join(f"00:00:0{n}.000,00:00:0{n}.500,The cat sleeps.,Die Katze schläft.\n" for n in range(9))
    assert read(f"start,end,en,de\n{rows}") == [("The cat sleeps.", "Die Katze schläft.")] * 9


@pytest.mark.parametrize("write", [srt, vtt])
def test_an_empty_subtitle_does_not_take_the_name_of_the_next(read, write):
    assert read(write("", "Hello.", ""), srt("Eins.", "Hallo.", "Drei.")) == [("Hello.", "Hallo.")]


@pytest.mark.parametrize("kind", ["srt", "vtt", "ass"])
@with_fixtures
@given(
    texts=st.lists(
        st.from_regex(r"[A-Z0-9][a-zü0-9,:]{0,6}( [a-z0-9]{1,4}){0,2}", fullmatch=True), min_size=1
    )
)
def test_what_a_subtitle_library_writes_is_read_back(read, kind, texts):
    written = pysubs2.SSAFile.from_string(ass(*texts)).to_string(kind)
    assert read(written, ass(*texts)) == list(zip(texts, texts, strict=True))


ENTRIES = 'msgid "Open"\nmsgstr "Öffnen"\n'
ANDROID = '<?xml version="1.0"?>\n<!-- a > b -->\n<resources>\n<string name="a">Open</string>\n</resources>\n'
QT = '<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS version="2.1" language="de"></TS>\n'
ROWS = [f"Cat number {n} sleeps.,Katze Nummer {n} schläft.\n" for n in range(9)]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (["", srt("Hallo.")], r"a\.en is empty"),
        ([srt("Hello."), "\ufeff\r\n"], r"a\.de is empty"),
        (["WEBVTT\n", srt("Hallo.")], r"a\.en is empty"),
        ([vtt("One.\n\nLost.", "Two."), srt("Eins.")], "line 10: this text belongs to no subtitle"),
        ([srt("One.", "Two.").replace("02:00,000", "02"), srt("Eins.")], "line 6: these are not two times"),
        ([srt("One.", "Two.").replace("--> 00:02", "- 00:02"), srt("Eins.")], "line 6: these are not two"),
        ([ass("One.").replace("Effect, ", ""), srt("Eins.")], "ten fields"),
        ([ANDROID], "Android strings.xml.*android2po"),
        ([ANDROID, ANDROID], "Android strings.xml.*android2po"),
        ([QT], r"Qt \.ts file.*ts2po"),
        ([QT, QT], r"Qt \.ts file.*ts2po"),
        (["# Menu\nopen=Open\nquit = Quit\n", "quit=Ende\nopen=Auf\n"], "key=value.*prop2po"),
        (['"open" = "Open";\n"quit" = "Quit";\n', "Auf\nEnde\n"], "key=value"),
        ([ENTRIES + 'msgid "Quit\nmsgstr "Ende"\n'], "line 3: .*quotation mark is not closed"),
        ([ENTRIES + 'msgid "Quit"\nmsgid "Save"\nmsgstr "Ende"\n'], "line 4: .*needs one msgstr"),
        ([ENTRIES + 'msgid "Quit"\n'], "the last msgid has no msgstr"),
        ([f'{ROWS[0]}"{"".join(ROWS)}The end.",Das Ende.\n'], "line 2: .* on line 11"),
        ([f'{ROWS[0]}"{ROWS[1]}The end.",Das Ende.\n'], "line 2: .* on line 3"),
        ([f'{ROWS[0]}Go.,"Geh.\n{ROWS[1]}The end.,Das Ende."\n'], "line 2: .* on line 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_whole_is_refused(read, contents, message):
    with pytest.raises(UserError, match=message):
        read(*contents)


def test_a_cell_may_have_several_lines_with_commas(read):
    poem = '"Sleep, my child,\nsleep, for 1,000 years.",Schlaf.\n'
    assert read("".join(ROWS) + poem)[-1] == ("Sleep, my child, sleep, for 1,000 years.", "Schlaf.")


def test_a_quoted_cell_may_hold_a_tab(read, caplog):
    rows = [("Name:\tTom", "Name:\tThomas"), ("Go.", "Geh."), ("Yes\tor no", "Ja oder nein")]
    csv.writer(text := io.StringIO(), delimiter="\t").writerows(rows)
    assert read(text.getvalue()) == [tuple(cell.replace("\t", " ") for cell in row) for row in rows]
    assert caplog.text == ""


@pytest.mark.parametrize("rows", [[('"Wait.', 'Warte."')], [('"Wait.', "Warte."), ('Come."', "Komm.")]])
def test_two_quotation_marks_in_different_cells_are_text(read, rows):
    rows = [("Go.", "Geh."), *rows]
    assert read("".join(f"{source}\t{target}\n" for source, target in rows)) == rows


PO = {
    "comments without a space": '#note\n#:a.c:1\n#.more\n#|msgid "Old"\nmsgid "Open it"\nmsgstr "Öffne es"\n',
    "several strings": 'msgid "Open" " it"\nmsgstr "Öff""ne" \n" es"\n',
    "one line": 'msgid"Open it" msgstr"Öffne es"',
    "keywords alone": '  msgctxt "menu"\n\tmsgid\n"Open it"\nmsgstr\n"Öffne es"\n',
    "escapes": 'msgid "Op\\x65n\\040\\\nit"\nmsgstr "\\303\\226ffne es"\n',
    "a fuzzy one first": '#,fuzzy\nmsgid "a"\nmsgstr "b"\nmsgid "Open it"\nmsgstr "Öffne es"\n',
    "an obsolete one first": '#~msgid "a"\n#~ msgstr ""\n#~ "b"\nmsgid "Open it"\nmsgstr "Öffne es"\n',
}
PO_HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'


@pytest.mark.parametrize("layout", PO)
def test_a_po_file_may_be_laid_out_in_any_way(read, layout):
    for content in (PO[layout], PO_HEADER + PO[layout], PO[layout].replace("\n", "\r")):
        assert read(content) == [("Open it", "Öffne es")]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext's tools are not installed")
@pytest.mark.parametrize("layout", PO)
def test_msgfmt_reads_those_layouts_in_the_same_way(layout):
    compiled = subprocess.check_output(["msgfmt", "-o", "-", "-"], input=(PO_HEADER + PO[layout]).encode())
    catalogue = gettext.GNUTranslations(io.BytesIO(compiled))
    assert "Öffne es" in (catalogue.gettext("Open it"), catalogue.pgettext("menu", "Open it"))
    assert catalogue.gettext("a") == "a"


def test_empty_styled_cells_far_to_the_right_cost_no_work(read, monkeypatch):
    from mtattn.corpus.formats import binary

    book, looked_at, text_of = openpyxl.Workbook(), [], binary._text_of
    pairs = [(f"Cat {n} sleeps.", f"Katze {n} schläft.") for n in range(20)]
    for row, pair in enumerate(pairs, 1):
        book.active.append(pair)
        book.active[f"XFD{row}"].font = openpyxl.styles.Font(bold=True)
    book.save(file := io.BytesIO())
    monkeypatch.setattr(binary, "_text_of", lambda cell: looked_at.append(cell) or text_of(cell))
    assert (read(file.getvalue()), len(looked_at)) == (pairs, 3 * len(pairs))

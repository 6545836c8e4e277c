import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.text.languages import Language
from mtattn.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("tag", "marked"),
    [
        ("de", "Ein Hund läuft.| Ein Kind liest.| Zwei Männer essen."),
        ("de", "ein hund läuft.| ein kind liest.| zwei männer essen im park."),
        ("de", "EIN HUND LÄUFT.| EIN KIND LIEST."),
        ("de", "Ein Hund läuft.|Ein Kind liest."),
        ("de", "Ein Hund läuft.| 12 Kinder lesen."),
        ("de", "„Ein Hund läuft.| Ein Kind liest.“"),
        ("de", "<p>Ein Hund läuft.</p>| <p>Ein Kind liest.</p>"),
        ("de", "Ein Hund läuft. 🙂| Ein Kind liest."),
        ("de", "Er hat die Nummer 45.| Sie wartet."),
        ("de", "1. Ein Kind isst ein Eis."),
        ("de", "1. Ein Kind isst.| 2. Ein Hund läuft."),
        ("de", "Eine Frau wohnt im 2. Stock."),
        ("de", "Am 3. Mai kam er, z. B. mit dem Zug."),
        ("de", "Die Stadt hat 2 Mio. Einwohner, evtl. Tausende mehr."),
        ("de", "\u200eEin Hund läuft.\u200f"),
        ("en", 'He said "Go."| She left!| Why?'),
        ("de", 'Er sagt: "Ein Hund läuft im Park.| Ein Kind liest."'),
        ("en", '"Stop!" he said.'),
        ("en", "Mr. Smith met Dr. J. Jones at 3.30 p.m. in St. Louis."),
        ("en", "See https://example.org/A.Html?x=1 or notes.txt for more."),
        ("zh", "狗在跑。|孩子在读书！"),
        ("zh", "他说：“走吧。”|她走了。"),
        ("phones", "a b c"),
    ],
)
def test_a_line_is_split_at_the_bars(tag, marked):
    expected = [sentence.strip() for sentence in marked.split("|")]
    assert split_sentences(marked.replace("|", ""), Language(tag)) == expected


@given(st.text("aZ3 .!?\"'()。猫…»<>/🙂", min_size=1), st.sampled_from(["de", "en", "zh"]))
def test_splitting_loses_nothing(line, tag):
    assert "".join(split_sentences(line, Language(tag))).replace(" ", "") == line.replace(" ", "")

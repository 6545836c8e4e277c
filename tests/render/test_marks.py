from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.render.marks import marked_words, marks
from mtattn.text.words import words


def marked(translation, reference):
    found = marks(translation, reference)
    return [(kind, text.strip()) for kind, text in found.translation + found.reference if kind != "equal"]


@pytest.mark.parametrize(
    ("translation", "reference", "expected"),
    [
        ("Der Hund laut schläft.", "Der Hund schläft.", [("extra", "laut")]),
        ("Der Hund schläft.", "Der alte Hund schläft.", [("missing", "alte")]),
        ("Dann der Hund schläft.", "Dann schläft der Hund.", [("moved", "schläft")]),
        ("我有猫。", "我有狗。", [("extra", "猫"), ("missing", "狗")]),
        (
            "weil sie heute im Garten isst den kleinen Pfirsich nicht",
            "den Pfirsich nicht weil sie heute im Garten isst",
            [("moved", "den"), ("extra", "kleinen"), ("moved", "Pfirsich nicht")],
        ),
        ("Python", "“Python”", [("missing", "“"), ("missing", "”")]),
        ("أين المحطة", "\u200fأين المحطة؟", [("missing", "؟")]),
        ("شربت الشاي ثم نمت.", "شربت الشاي؛ ثم نمت.", [("missing", "؛")]),
    ],
)
def test_a_word_is_extra_missing_or_out_of_place(translation, reference, expected):
    assert marked(translation, reference) == expected


@given(*[st.lists(st.sampled_from(["der", "Hund", "sieht", "die", "Katze", "."]), max_size=12)] * 2)
def test_marks_follow_the_counts_of_the_words(ours, theirs):
    found = {kind: Counter() for kind in ("extra", "moved", "missing")}
    for kind, text in marked(" ".join(ours), " ".join(theirs)):
        found[kind].update(text.split())
    assert found["extra"] == Counter(ours) - Counter(theirs)
    assert found["missing"] == Counter(theirs) - Counter(ours)
    assert any(found.values()) == (ours != theirs)
    assert "".join(text for _, text in marks(" ".join(ours), "der").translation).split() == ours


def test_given_words_are_marked_in_any_script():
    found = marked_words("cat狗 catch", {"cat": "rare", "狗": "unknown"})
    assert found == [("rare", "cat"), ("unknown", "狗"), ("equal", " catch")]


def test_a_word_is_the_same_in_every_script():
    assert words("Don’t «नमस्ते», 狗跑。MP3 น้ำ") == ["don", "t", "नमस्ते", "狗", "跑", "mp3", "น้", "ำ"]

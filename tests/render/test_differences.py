import re
from collections import Counter
from functools import cache
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtattn.render.differences import differences, marking
from mtattn.toy.language import ToyLanguage


def marks(translation, reference):
    found = differences(translation, reference)
    return [(kind, text.strip()) for kind, text in found.translation + found.reference if kind != "equal"]


@pytest.mark.parametrize(
    ("translation", "reference", "expected"),
    [
        ("Der Hund laut schläft.", "Der Hund schläft.", [("added", "laut")]),
        ("Der Hund schläft.", "Der alte Hund schläft.", [("missing", "alte")]),
        ("Dann der Hund schläft.", "Dann schläft der Hund.", [("moved", "schläft")]),
        ("我有猫。", "我有狗。", [("wrong", "猫"), ("instead", "狗")]),
        (
            "ein sehr rotes Haus",
            "ein roter Haus",
            [("added", "sehr"), ("wrong", "rotes"), ("instead", "roter")],
        ),
        (
            "Der alte Fahrrad hat.",
            "Der alte Mann hat ein Fahrrad gekauft.",
            [("moved", "Fahrrad"), ("missing", "Mann"), ("missing", "ein"), ("missing", "gekauft")],
        ),
    ],
)
def test_words_are_replaced_added_moved_or_left_out(translation, reference, expected):
    assert marks(translation, reference) == expected


@cache
def references():
    return [
        re.findall(r"\w+|\S", each.target) for each in ToyLanguage("en-de", seed=1).test_sentences()[:300]
    ]


def counted_marks(ours, theirs):
    found, words = differences(" ".join(ours), " ".join(theirs)), {}
    for kind, text in found.translation + found.reference:
        words.setdefault(kind, Counter()).update(text.split())
    assert "".join(text for _, text in found.translation).split() == ours
    return {kind: words.get(kind, Counter()) for kind in ("wrong", "added", "moved", "missing")}


@settings(max_examples=400)
@given(st.integers(0, 10**6), st.lists(st.sampled_from(["wrong", "added", "moved", "missing"]), max_size=4))
def test_known_edits_get_marks_and_never_more_marks_than_edits(seed, edits):
    rng = Random(seed)
    theirs = rng.choice([words for words in references() if len(words) > 4])
    ours, new = list(theirs), [f"neu{n}" for n in range(len(edits))]
    for edit, word in zip(edits, new, strict=True):
        place = rng.randrange(len(ours))
        if edit in ("moved", "missing"):
            word = ours.pop(place)
            place = rng.randrange(len(ours) + 1)
        if edit != "missing":
            ours[place : place + (edit == "wrong")] = [word]
    found = counted_marks(ours, theirs)
    assert sum(words.total() for words in found.values()) <= len(edits)
    assert not (found["wrong"] + found["added"]) & found["missing"]
    # Every new word is marked, and so is every loss of a word that nothing took the place of.
    assert Counter(ours) - Counter(theirs) <= found["wrong"] + found["added"]
    assert (found["missing"] + found["wrong"]).total() >= (Counter(theirs) - Counter(ours)).total()
    assert any(found.values()) == (ours != theirs)
    if len(edits) == 1 and ours != theirs:
        assert found[edits[0]].total() == 1


def test_given_words_are_marked_in_any_script():
    assert marking("cat狗 catch", {"cat": "rare", "狗": "unknown"}) == [
        ("rare", "cat"),
        ("unknown", "狗"),
        ("equal", " catch"),
    ]

"""The step around the model, with no model."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtattn.text.items import ALL_PLACEHOLDERS, PLACEHOLDERS
from mtattn.text.languages import Language
from mtattn.text.pairs import Pair
from mtattn.text.restoring import restore
from mtattn.text.spelling import Speller
from mtattn.text.tokenizers import Subwords
from mtattn.text.typed import prepare, prepare_reference
from mtattn.training.dictionary import learn_dictionary
from mtattn.training.placeholders import with_placeholders

NAME, NUMBER = PLACEHOLDERS["name"][0], PLACEHOLDERS["number"][0]
NOUNS = {"Hund": "dog", "Strand": "beach", "Ball": "ball", "Affe": "monkey", "Mann": "man", "Park": "park"}
VERBS = {"sieht": "sees", "sucht": "seeks", "mag": "likes", "findet": "finds"}
PAIRS = [
    Pair(f"Ein {one} {verb} den {other}.", f"A {NOUNS[one]} {VERBS[verb]} the {NOUNS[other]}.")
    for one in NOUNS
    for verb in VERBS
    for other in NOUNS
]
# No item is a part of another.
ITEMS = ["Xaver Quoll", "Łódź", "4711", "3.400.115", "10:30", "https://example.org/a?b=c", "post@example.net"]
ITEMS += ["<b>", "</i>", "{name}", "%d", "%(who)s", "[2]", "🙂", "👩‍🔬", "Москва"]


def speller(pairs=PAIRS, placeholders=ALL_PLACEHOLDERS):
    lexicon = replace(with_placeholders(pairs, Language("de"), True)[1], placeholders=placeholders)
    tokenizer = Subwords.learn([*(pair.source for pair in pairs), " ".join(ALL_PLACEHOLDERS)], 100)
    return Speller(lexicon, tokenizer, Language("de"))


TAUGHT, UNTAUGHT = speller(), speller(placeholders="")


@pytest.mark.parametrize(
    ("typed", "read", "written", "shown"),
    [
        ("Ein Hund sieht den Ball.", "Ein Hund sieht den Ball.", "A dog.", "A dog."),
        ("ein hund sieht den ball", "Ein Hund sieht den Ball.", "A dog.", "A dog"),
        ("Ein hund Sieht den ball.", "Ein Hund sieht den Ball.", "A dog.", "A dog."),
        ("EIN HUND SIEHT DEN BALL.", "Ein Hund sieht den Ball.", "A dog.", "A DOG."),
        ("- „Ein Aﬀe sieht den Ball.“", "Ein Affe sieht den Ball.", "A monkey.", "- „A monkey.“"),
        ("3. Ein Hund sieht den Ball!", "Ein Hund sieht den Ball.", "A dog.", "3. A dog!"),
        ("Xaver Quoll mag ４７.", f"{NAME} mag {NUMBER}.", f"{NUMBER} by {NAME}.", "47 by Xaver Quoll."),
        ("Ein <b>Hund</b> mag den Ball.", "Ein Hund mag den Ball.", "Look, a dog.", "Look, a <b>dog</b>."),
        (
            "Ein Mann mag 47 Ball.",
            f"Ein Mann mag {NUMBER} Ball.",
            "A man likes ball.",
            "A man likes 47 ball.",
        ),
        ("Ein Hund 🙂. Ein Ball.", "Ein Hund. Ein Ball.", "A dog and a ball.", "A dog 🙂 and a ball."),
        ("Ein Mann mag den Strandhund.", "Ein Mann mag den Strandhund.", "A beach dog.", "A beach dog."),
    ],
)
def test_what_the_model_reads_and_what_the_user_gets(typed, read, written, shown):
    prepared = prepare(typed, TAUGHT)
    assert (prepared.text, restore(written, prepared, TAUGHT.lexicon)) == (read, shown)


@pytest.mark.parametrize(
    ("typed", "answer"), [("Hund", "Dog"), ("strand", "beach"), ("10:30", "10:30"), ("Привет!", "Привет!")]
)
def test_what_needs_no_model(typed, answer):
    assert prepare(typed, TAUGHT).answer == answer


def test_a_corpus_in_lower_case_without_stops_gets_such_text():
    plain = speller([Pair(*(side.lower().rstrip(".") for side in pair)) for pair in PAIRS])
    assert prepare("Ein Hund sieht den Ball", plain).text == "ein hund sieht den ball"


def test_a_reference_gets_the_placeholders_of_its_source():
    prepared = prepare("Xaver mag 47", TAUGHT)
    assert prepare_reference("47 please Xaver", prepared, TAUGHT.lexicon) == f"{NUMBER} please {NAME}."


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(ITEMS), max_size=6, unique=True),
    st.lists(st.sampled_from([*ITEMS, *ALL_PLACEHOLDERS, "a", "dog", "狗", ".", "\U000f0000"]), max_size=12),
    st.sampled_from([TAUGHT, UNTAUGHT]),
    st.randoms(),
)
def test_whatever_the_model_writes_each_item_comes_back_exactly_once(items, written, speller, rng):
    words = ["Ein", "Hund", "sieht", "den", "Ball", "."]
    for item in items:
        is_name = item[0].isupper()  # Two names in a row would be one.
        words.insert(rng.randint(0, len(words)), f"den {item}" if is_name else item)
    prepared = prepare(" ".join(words), speller)
    restored = restore(" ".join(written), prepared, speller.lexicon)
    assert [restored.count(item) for item in items] == [1] * len(items)
    assert not set(restored) & {*ALL_PLACEHOLDERS, "\U000f0000"}


def test_counting_finds_the_dictionary_that_made_the_pairs():
    found = learn_dictionary(PAIRS).forward
    assert {word: found[word.lower()] for word in NOUNS} == NOUNS


def test_the_dictionary_prefers_a_whole_chinese_word_to_its_half():
    words = {"teacher": "老师", "dog": "狗", "cat": "猫", "book": "书"}
    pairs = [Pair(word, chinese) for word, chinese in words.items()] * 9 + [Pair("teacher", "教师")]
    assert learn_dictionary(pairs).forward == words

from random import Random

import pytest

from mtattn.render.marks import marks
from mtattn.toy.language import ToyLanguage


@pytest.mark.parametrize("name", ["en-de", "en-zh"])
def test_the_parsed_reference_is_the_corpuss_and_gets_no_mark(name):
    toy = ToyLanguage(name, seed=1)
    for sentence in toy.test_sentences()[:200]:
        assert toy.translations(sentence.source) == [sentence.target]
        assert marks(sentence.target, sentence.target).translation == [("equal", sentence.target)]


def test_case_and_punctuation_do_not_matter_but_grammar_does():
    toy = ToyLanguage("en-de", seed=1)
    assert toy.translations("the DOG sleeps") == ["Der Hund schläft."]
    assert (
        toy.translations("The dogs slept.")
        == toy.translations("Thedog sleeps.")
        == toy.translations("")
        == []
    )


@pytest.mark.parametrize("name", ["en-de", "en-zh"])
def test_a_sentence_grows_inside_the_grammar(name):
    toy, rng = ToyLanguage(name, seed=1), Random(0)
    sentence = toy.test_sentences()[0].source
    for _ in range(5):
        longer = toy.lengthened(sentence, rng)
        assert longer.startswith(sentence[:-1]) and len(longer) > len(sentence) and toy.translations(longer)
        sentence = longer
    assert toy.lengthened("no such sentence", rng) is None
    assert toy.translations(toy.longer_than("no such sentence", rng))


@pytest.mark.parametrize(
    ("typed", "near"),
    [
        ("The dogs slept.", "The dogs sleep."),
        ("The techer sleeps", "The teacher sleeps."),
        ("The dog dog sees the cat.", "The dog sees the cat."),
        ("The dog sleeps. The cat sleeps.", "The dog sleeps."),
    ],
)
def test_a_sentence_outside_the_grammar_gets_a_near_one_inside(typed, near):
    toy = ToyLanguage("en-de", seed=1)
    examples = [sentence.source for sentence in toy.test_sentences()[:300]]
    assert toy.nearest(typed, examples) == near
    assert toy.translations(toy.nearest("狗在睡觉", examples))


def test_a_rule_may_start_with_its_own_symbol_or_write_an_ending(tmp_path):
    sentence = "[<Animal> => <Animal>, <Sentence> and <Animal>s => <Animal>e und <Sentence>]"
    rules = f"{{Sentence: {sentence}, Animal: [dog => Hund]}}"
    (tmp_path / "g.yaml").write_text(f"source_lang: en\ntarget_lang: de\nrules: {rules}")
    assert ToyLanguage(tmp_path / "g.yaml", 1).translations("Dog and dogs and dogs") == [
        "Hunde und Hunde und Hund"
    ]

import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.files import shipped
from mtattn.text.tokenizers import ToyWords
from mtattn.toy.grammar import read_grammar
from mtattn.toy.language import ToyLanguage
from mtattn.toy.sampler import Sampler

SMALL = """\
source_lang: en
target_lang: de
features:
  gender: {m: 1, f: 1}
rules:
  Sentence:
    - <Noun.$gender> sleeps. => <Article.$gender> <Noun> schläft. @3
    - because the <Size> <Noun.$gender> sleeps. => weil <Article.$gender> <Size>e <Noun> schläft.
  Article.m | Article.f:
    - => der | die
  Size:
    - small => klein @3
    - big => groß
    - very <Size> => sehr <Size>
words:
  Noun.m: [Rex => Hund]
  Noun.f: [guinea pig => Sau]
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "small.yaml"
    path.write_text(SMALL, encoding="utf-8")
    return Sampler(read_grammar(path), longest=8)


@pytest.fixture(scope="module")
def sampler():
    return Sampler(read_grammar(shipped("data")["en-de"]), longest=70)


@pytest.fixture(scope="module")
def corpus():
    return ToyLanguage("en-de", seed=1).corpus(4000)


def test_sentences_come_with_the_chances_that_the_weights_give_at_that_length(small):
    rng = Random(0)
    drawn = Counter((s.source, s.target) for s in (small.draw(6, rng) for _ in range(6000)))
    # Six words: "guinea pig" and a bare adjective (3/5 or 1/5), or "Rex" and one "very" (a fifth of those).
    expected = {
        ("Because the small guinea pig sleeps.", "Weil die kleine Sau schläft."): 15 / 24,
        ("Because the big guinea pig sleeps.", "Weil die große Sau schläft."): 5 / 24,
        ("Because the very small Rex sleeps.", "Weil der sehr kleine Hund schläft."): 3 / 24,
        ("Because the very big Rex sleeps.", "Weil der sehr große Hund schläft."): 1 / 24,
    }
    assert {pair: count / 6000 for pair, count in drawn.items()} == pytest.approx(expected, abs=0.02)
    assert small.lengths == [2, 3, 5, 6, 7, 8]


def test_words_may_have_two_partners_or_none(small):
    sentence = small.draw(3, Random(0))
    assert (sentence.source, sentence.target) == ("Guinea pig sleeps.", "Die Sau schläft.")
    assert sentence.alignment == {(0, 1), (1, 1), (2, 2)}


@given(length=st.integers(3, 70), seed=st.integers())
def test_a_sentence_has_the_length_asked_for_and_every_german_word_has_a_source(sampler, length, seed):
    sentence = sampler.draw(length, Random(seed))
    english, german = (re.findall(r"\w+", text.lower()) for text in (sentence.source, sentence.target))
    assert len(sentence.source.split()) == len(english) == length
    assert {j for _, j in sentence.alignment} == set(range(len(german)))
    assert {english[i] for i in set(range(length)) - {i for i, _ in sentence.alignment}} <= {"do", "does"}
    dictionary = {
        "because": "weil",
        "dog": "hund",
        "not": "nicht",
        "has": "hat",
        "small": "klein",
        "my": "mein",
    }
    for i, j in sentence.alignment:
        assert german[j].startswith(dictionary.get(english[i], ""))


def test_the_german_is_grammatical(corpus):
    german = "\n".join(pair.target for pair in corpus.train)
    assert set(re.findall(r"(?i)\b(\w+) klein(\w*) Hund\b", german.lower())) <= {
        *((article, "e") for article in ("der", "dieser")),
        *((article, "er") for article in ("ein", "mein", "unser")),
        *((article, "en") for article in ("den", "diesen", "einen", "meinen", "unseren")),
    }
    last_words = set(re.findall(r", (?:weil|dass) [^,.]* (\w+)\.", german))
    assert len(last_words) > 30
    assert all(word.islower() and word != "nicht" for word in last_words)  # verbs; nouns have capitals
    assert not re.search(
        r",[,.]|\b[Aa] [aeiou]|\b[Aa]n [^aeiou]", german + "\n".join(s for s, _ in corpus.train)
    )


def test_the_english_words_alone_decide_the_german(sampler):
    rng, translations = Random(0), {}
    for _ in range(6000):
        sentence = sampler.draw(rng.choice([3, 4]), rng)
        assert translations.setdefault(sentence.source, sentence.target) == sentence.target
    assert len(translations) < 5500  # so sources did recur


def test_the_parts_are_disjoint_and_have_the_promised_lengths(corpus):
    train, dev, test = ({pair.source for pair in part} for part in (corpus.train, corpus.dev, corpus.test))
    assert not train & dev and not train & test and not dev & test
    assert Counter((len(source.split()) - 1) // 10 for source in test) == dict.fromkeys(range(7), 200)
    lengths = sorted(len(pair.source.split()) for pair in corpus.train)
    assert lengths[-1] == 50
    assert lengths[len(lengths) // 2] <= 14


def test_long_sentences_keep_bringing_new_words(corpus):
    sentences = [re.findall(r"\w+", pair.source.lower()) for pair in corpus.test]
    assert len({word for words in sentences for word in words}) >= 150
    long = [words for words in sentences if len(words) > 50]
    assert min(len(set(words)) / len(words) for words in long) > 0.55
    assert sum(words.count("and") for words in long) < 2 * len(long)


def test_the_seed_decides_the_data_and_the_size_leaves_the_test_alone(corpus):
    again = ToyLanguage("en-de", seed=1).corpus(50)
    assert (again.train, again.test) == (corpus.train[:50], corpus.test)
    assert ToyLanguage("en-de", seed=2).corpus(50).train != again.train


def test_the_chinese_grammar_reorders_agrees_and_writes_no_spaces():
    corpus = ToyLanguage("en-zh", seed=1).corpus(2000)
    chinese = "\n".join(pair.target for pair in corpus.train)
    assert not re.search(r"[ a-zA-Z,.]", chinese)
    assert set(re.findall(r"[一这三](.)自行车", chinese)) == {"辆", "些"}
    assert set(re.findall(r"[一两三](.)熊猫", chinese)) == {"只"}
    placed = [pair.target for pair in corpus.train if pair.source.endswith(" in the park.")]
    assert placed and all(re.search("在公园里[^，]+。$", target) for target in placed)
    assert Counter((len(pair.source.split()) - 1) // 10 for pair in corpus.test) == dict.fromkeys(
        range(7), 200
    )
    words = ToyWords.learn((pair.target for pair in corpus.train), punctuation=True)
    assert all(words.decode(words.encode(pair.target)) == pair.target for pair in corpus.test)

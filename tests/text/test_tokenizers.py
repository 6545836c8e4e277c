import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtattn.text import tokenizers
from mtattn.text.languages import remove_cjk_spaces
from mtattn.text.lines import clean
from mtattn.text.tokenizers import END, UNKNOWN, Characters, Subwords, ToyWords, Words

TEXTS = ["你好，世界！", "use <unk> here, or <s> </s> <pad>", "Größe: ½ ﬁ ①"]


@pytest.fixture(scope="module")
def subwords():
    return Subwords(Subwords.learn(TEXTS, 4000).save())


@pytest.mark.parametrize("text", TEXTS)
def test_text_survives_and_is_never_a_control_token(subwords, text):
    ids = subwords.encode(text)
    assert min(ids) > END
    assert subwords.decode(ids) == text


@given(st.text(sorted(set("".join(TEXTS)))).map(clean))
def test_any_text_of_known_characters_survives(subwords, text):
    assert subwords.decode(subwords.encode(text)) == remove_cjk_spaces(text)
    assert subwords.unknown(text) == []


def test_the_vocabulary_shrinks_to_fit_a_small_corpus(subwords):
    assert len(subwords) < 200


def test_the_vocabulary_grows_to_hold_every_character():
    texts = ["".join(chr(0x4E00 + 10 * row + column) for column in range(10)) for row in range(60)]
    subwords = Subwords.learn(texts, 50)
    assert [subwords.decode(subwords.encode(text)) for text in texts] == texts


def test_unknown_characters_are_named(subwords):
    assert subwords.unknown("use 猫 猫 z") == ["猫", "z"]
    assert UNKNOWN in subwords.encode("猫")
    assert (subwords.without_unknown("use 猫 he猫re"), subwords.without_unknown("猫")) == ("use here", "猫")


def test_toy_sources_ignore_case_and_punctuation():
    words = ToyWords.learn(["If the dog sleeps, the cat sings."], punctuation=False)
    expected = words.encode("If the dog sleeps, the cat sings.")
    assert len(expected) == 7
    assert words.encode('"if THE Dog sleeps the cat sings" ') == expected
    assert words.unknown("The Zebra sleeps!") == ["Zebra"]


def test_toy_targets_get_their_capitals_and_punctuation_back():
    texts = ["Der Hund schläft, weil die Katze singt.", "Die Katze singt, weil der Hund schläft."]
    words = ToyWords(ToyWords.learn(texts, punctuation=True).save())
    assert [words.decode(words.encode(text)) for text in texts] == texts


def test_chinese_comes_out_without_stray_spaces_but_latin_words_keep_theirs():
    subwords = Subwords.learn(["我 爱 New York 。", "你 好 ， 世界"], 100)
    assert subwords.encode("你 好 ， 世界") == subwords.encode("你好，世界")
    assert subwords.decode(subwords.encode("你好") + subwords.encode("世界 New York")) == "你好世界 New York"


def test_subwords_learnt_from_a_sample_keep_every_character(monkeypatch):
    monkeypatch.setattr(tokenizers, "_SAMPLE", 5)
    texts = [f"word {chr(0x4E00 + number)}" for number in range(50)]
    subwords = Subwords.learn(texts, 100)
    assert [subwords.decode(subwords.encode(text)) for text in texts] == texts
    assert len(subwords.encode("word")) == 1


@pytest.mark.parametrize("kind", [Characters, Words])
@given(st.lists(st.text("ab ü猫한국<>s/▁").map(clean), min_size=1))
def test_characters_and_words_give_the_text_back_with_its_spaces(kind, texts):
    tokenizer = kind(kind.learn(texts).save())
    assert [tokenizer.decode(tokenizer.encode(text)) for text in texts] == texts
    assert all(token > END for text in texts for token in tokenizer.encode(text))

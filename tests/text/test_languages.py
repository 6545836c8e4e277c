import pytest

from mtattn.text.languages import Language


@pytest.mark.parametrize(
    "tag", ["zh", "ZH", "ｚｈ", "zh-CN", "zh_TW", "zh-Hans", "cmn", "zho_Hant", "Simplified Chinese", "中文"]
)
def test_chinese_is_scored_as_chinese_and_counted_in_characters(tag):
    language = Language.named(tag)
    assert (language.bleu_tokenizer, language.unit, language.length("我 爱你。")) == ("zh", "characters", 4)


@pytest.mark.parametrize(
    ("tag", "tokenizer", "length"),
    [
        ("en-US", "13a", 2),
        ("no", "13a", 2),
        ("ja", "char", 5),
        ("ko", "char", 2),
        ("ja-Latn", "13a", 2),
        ("zh-Latn-pinyin", "13a", 2),
    ],
)
def test_other_languages(tag, tokenizer, length):
    language = Language.named(tag)
    assert (language.bleu_tokenizer, language.length("ab cd.")) == (tokenizer, length)

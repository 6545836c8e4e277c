import pytest

from mtattn.config.schema import DataConfig
from mtattn.corpus.parts import load_corpus
from mtattn.errors import UserError


@pytest.fixture
def load(tmp_path):
    def load(seed=1, **parts):
        for name, rows in parts.items():
            (tmp_path / name).write_text(
                "".join(f"{source}\t{target}\n" for source, target in rows), encoding="utf-8"
            )
        files = {name: tmp_path / name for name in parts}
        return load_corpus(DataConfig(source_lang="en", target_lang="de", seed=seed, **files))

    return load


def test_the_split_is_shuffled_and_keeps_a_source_in_one_part(load):
    rows = [(f"{'word ' * (1 + n // 20)}{n}", f"Wort {n} {copy}") for n in range(400) for copy in "ab"]
    corpus = load(train=rows)
    assert sorted(corpus.train + corpus.dev + corpus.test) == sorted(rows)
    train, dev, test = ({pair.source for pair in part} for part in (corpus.train, corpus.dev, corpus.test))
    assert (len(train), len(dev), len(test)) == (360, 20, 20)
    assert len(train | dev | test) == 400
    assert len({len(source.split()) for source in test}) > 8
    assert load(train=rows) == corpus != load(train=rows, seed=2)


def test_sources_that_differ_only_in_case_or_punctuation_stay_in_one_part(load):
    rows = [
        (form.format(n), f"Wort {n}") for n in range(200) for form in ("Word {}.", "word {}", '"Word, {}!"')
    ]
    corpus = load(train=rows)
    assert sum(len({pair.target for pair in part}) for part in (corpus.train, corpus.dev, corpus.test)) == 200
    assert len(corpus.test) == 30


def test_unusable_training_pairs_are_skipped_and_counted(load, caplog):
    good = [("one", "eins"), ("three", "drei"), ("four", "vier")]
    bad = [("", "zwei"), ("long " * 101, "lang"), ("Five", "fünf"), ("six", "sechs")]
    corpus = load(train=bad + good, dev=[("", "null"), ("five", "fuenf")], test=[("six", "sechs")])
    assert sorted(corpus.train) == sorted(good)
    assert corpus.dev == [("", "null"), ("five", "fuenf")]
    assert "one side is blank in 1 pair, first in line 1" in caplog.messages[0]
    assert corpus.ledgers["train"][0].skipped == {
        "one side or both are blank": 1,
        "longer than data.max_length (100)": 1,
        "the source is also in the dev or test part": 2,
    }


def test_a_corpus_too_small_to_split_is_refused(load):
    with pytest.raises(UserError, match="2 usable sentences"):
        load(train=[("one", "eins"), ("two", "zwei")])

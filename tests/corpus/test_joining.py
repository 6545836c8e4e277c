import json
from collections import Counter

import pytest

from mtattn.config.schema import DataConfig
from mtattn.corpus.parts import join_corpus
from mtattn.errors import UserError
from mtattn.text.languages import Languages
from mtattn.text.pairs import Corpus, Pair


def joined(test_pairs, **keys):
    sizes = {"a": 300, "b": 30, "c": test_pairs}
    parts = ([Pair(f"{name}{n}", f"{name}{n}。") for n in range(size)] for name, size in sizes.items())
    return join_corpus(Corpus(Languages.named("en", "zh"), *parts, {}), DataConfig(toy="any", **keys))


def test_every_size_gets_the_same_996_test_sentences():
    corpus = joined(1000, join_test=(1, 2, 3, 4, 6))
    assert Counter(corpus.test_joins) == {1: 996, 2: 498, 3: 332, 4: 249, 6: 166}
    for size in (1, 2, 3, 4, 6):
        bucket = [pair for pair, joins in zip(corpus.test, corpus.test_joins, strict=True) if joins == size]
        assert {len(pair.source.split()) for pair in bucket} == {size}
        assert " ".join(pair.source for pair in bucket) == " ".join(f"c{n}" for n in range(996))


def test_training_meets_each_pair_alone_and_in_a_join_with_its_translation_in_step():
    corpus = joined(1, join_train=4)
    assert set(corpus.train_joins) == {1, 2, 3, 4}
    assert all(pair.target == pair.source.replace(" ", "。") + "。" for pair in corpus.train + corpus.dev)
    seen = Counter(word for pair in corpus.train for word in pair.source.split())
    assert seen.keys() == {f"a{n}" for n in range(300)}
    assert sum(count == 2 for count in seen.values()) >= 299


def test_too_few_test_pairs():
    with pytest.raises(UserError, match="needs 12 test pairs"):
        joined(11, join_test=(3, 4))


def test_eval_buckets_a_joined_run_by_sentences(cli, numbers_config):
    keys = ["data.join_train=2", "data.join_test=1,2,3", "training.max_steps=2"]
    cli("train", "--config", numbers_config, *(word for key in keys for word in ("--set", key)))
    result = json.loads(cli("eval", "--json").out)
    assert result["unit"] == "sentences joined"
    assert [(bucket["max"], bucket["unseen"]) for bucket in result["buckets"]] == [
        (1, False),
        (2, False),
        (3, True),
    ]
    assert len({bucket["max"] * bucket["sentences"] for bucket in result["buckets"]}) == 1

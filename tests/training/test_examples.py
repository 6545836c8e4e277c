import itertools
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from mtattn.training.data import Examples, Sentences

sentence = st.lists(st.integers(4, 99_999), min_size=1, max_size=30)
pairs = st.lists(st.tuples(sentence, sentence), min_size=1, max_size=40)


def examples(pairs):
    made = Examples(Sentences(), Sentences())
    for source, target in pairs:
        made.sources.append(source)
        made.targets.append(target)
    return made


@given(pairs)
def test_the_arrays_give_back_each_sentence(pairs):
    made, rows = examples(pairs), list(range(len(pairs)))
    assert [(list(made.sources[row]), list(made.targets[row])) for row in rows] == pairs
    assert made.target_tokens == made.tokens_in(rows) == sum(len(target) + 1 for _, target in pairs)


@given(pairs, st.integers(1, 100), st.integers())
def test_each_epoch_has_every_row_once_in_as_many_batches(pairs, batch_tokens, seed):
    epoch, other = (examples(pairs).epoch(batch_tokens, Random(seed + number)) for number in range(2))
    assert sorted(row for rows in epoch for row in rows) == list(range(len(pairs)))
    assert len(epoch) == len(other)
    for rows in epoch:
        assert len(rows) == 1 or len(rows) * max(len(pairs[row][1]) + 1 for row in rows) <= batch_tokens


def test_each_epoch_is_a_new_order_with_little_padding():
    rng = Random(0)
    targets = [[5] * rng.randint(1, 30) for _ in range(2000)]
    made = examples(zip(targets, targets, strict=True))
    epoch = made.epoch(300, Random(1))
    assert epoch != made.epoch(300, Random(2))
    padded = sum(len(rows) * max(len(targets[row]) + 1 for row in rows) for rows in epoch)
    assert padded < 1.02 * made.target_tokens


def test_a_curriculum_starts_short_and_lets_every_length_in_by_its_step():
    data = Examples(Sentences(), Sentences())
    for length in [*range(1, 6)] * 20 + [*range(6, 41)]:
        data.sources.append([4] * length)
        data.targets.append([4] * length)

    def longest(curriculum):
        batches = itertools.islice(data.batches(45, 1, curriculum), 300)
        return [max(len(data.targets[row]) for row in rows) for rows in batches]

    assert max(longest(100)[:25]) < 10 < max(longest(0)[:25])
    assert max(longest(100)[:99]) < 40 == max(longest(100)[99:])

from itertools import pairwise
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from mtattn.grouping import group
from mtattn.training.examples import Examples


@given(st.lists(st.integers(1, 30)), st.integers(1, 100), st.none() | st.integers(1, 5))
def test_batches_keep_the_order_and_the_limits_and_are_full(lengths, max_tokens, max_rows):
    batches = group(range(len(lengths)), lengths, max_tokens, max_rows)

    def fits(rows):
        return len(rows) * max(lengths[row] for row in rows) <= max_tokens and len(rows) <= (
            max_rows or len(rows)
        )

    assert [row for batch in batches for row in batch] == list(range(len(lengths)))
    assert all(fits(batch) or len(batch) == 1 for batch in batches)
    assert not any(fits([*batch, following[0]]) for batch, following in pairwise(batches))


def test_each_epoch_is_a_new_order_of_all_pairs_with_little_padding():
    rng = Random(0)
    targets = [[5] * rng.randint(1, 30) for _ in range(2000)]
    examples = Examples(sources=targets, targets=targets)
    first, second = examples.epoch(300, Random(1)), examples.epoch(300, Random(2))
    assert first != second
    assert len(first) == len(second)
    assert sorted(row for batch in first for row in batch) == list(range(2000))
    padded = sum(len(batch) * max(len(targets[row]) + 1 for row in batch) for batch in first)
    assert padded < 1.02 * examples.target_tokens

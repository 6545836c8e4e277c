from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from mtattn.text.tokenizers import batches_by_length


@given(st.lists(st.integers(1, 30)), st.integers(1, 100), st.none() | st.integers(1, 5))
def test_batches_keep_the_order_and_the_limits_and_are_full(lengths, max_tokens, max_rows):
    batches = batches_by_length(lengths, max_tokens, max_rows, range(len(lengths)))

    def fits(rows):
        return len(rows) * max(lengths[row] for row in rows) <= max_tokens and len(rows) <= (
            max_rows or len(rows)
        )

    assert [row for batch in batches for row in batch] == list(range(len(lengths)))
    assert all(fits(batch) or len(batch) == 1 for batch in batches)
    assert not any(fits([*batch, following[0]]) for batch, following in pairwise(batches))

from hypothesis import given
from hypothesis import strategies as st

from mtattn.evaluation.test_set import even_edges, fill_buckets, suitable_edges


@given(st.lists(st.integers(0, 300), min_size=1, max_size=300))
def test_every_sentence_is_in_exactly_one_bucket(lengths):
    for edges in (suitable_edges(lengths), even_edges(max(lengths), 10)):
        buckets = fill_buckets(lengths, edges)
        assert sorted(row for bucket in buckets for row in bucket.rows) == list(range(len(lengths)))
        assert all(bucket.min <= lengths[row] <= bucket.max for bucket in buckets for row in bucket.rows)


def test_even_buckets():
    buckets = fill_buckets([3, 10, 11, 31], even_edges(31, 10))
    assert [(b.label, b.rows) for b in buckets] == [
        ("1-10", [0, 1]),
        ("11-20", [2]),
        ("21-30", []),
        ("31-40", [3]),
    ]


def test_thin_ends_are_merged():
    lengths = [4, *[8, 12, 17, 22] * 100, 27, 90]
    assert [b.label for b in fill_buckets(lengths, suitable_edges(lengths))] == [
        "1-10",
        "11-15",
        "16-20",
        "21-90",
    ]


def test_a_large_test_needs_more_in_its_first_bucket_than_in_its_last():
    lengths = [4] * 35 + [8, 12, 17, 22] * 230 + [27] * 35
    labels = [bucket.label for bucket in fill_buckets(lengths, suitable_edges(lengths))]
    assert (labels[0], labels[-1]) == ("1-10", "26-27")


def test_buckets_spread_over_inputs_of_very_different_lengths():
    lengths = [*range(7, 19)] * 4 + [48] * 12 + [150] * 4 + [280, 293]
    labels = [bucket.label for bucket in fill_buckets(lengths, suitable_edges(lengths))]
    assert labels == ["1-10", "11-20", "21-50", "51-200", "201-293"]

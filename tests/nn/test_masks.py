import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mtattn.nn import masked_softmax


def test_without_lengths_it_is_a_softmax():
    assert masked_softmax(torch.tensor([1.0, 2, 3])).tolist() == pytest.approx(
        [0.0900, 0.2447, 0.6652], abs=5e-5
    )


@given(
    st.lists(st.lists(st.integers(0, 6), min_size=3, max_size=3), min_size=1, max_size=4), st.integers(0, 99)
)
def test_each_query_gets_a_softmax_over_its_own_keys(lengths, seed):
    scores = 20 * torch.randn(len(lengths), 3, 5, generator=torch.Generator().manual_seed(seed))
    weights = masked_softmax(scores, torch.tensor(lengths))
    for b, row in enumerate(lengths):
        for q, length in enumerate(row):
            powers = [math.exp(score) for score in scores[b, q, :length].tolist()]
            assert weights[b, q, :length].tolist() == pytest.approx(
                [p / sum(powers) for p in powers], abs=1e-6
            )
            assert not weights[b, q, length:].any()


def test_one_length_a_sentence_serves_all_its_queries_and_heads():
    scores = torch.zeros(2, 2, 3, 4)
    weights = masked_softmax(scores, torch.tensor([1, 4]))
    assert (weights[0] == torch.tensor([1.0, 0, 0, 0])).all()
    assert (weights[1] == 0.25).all()


def test_a_query_without_keys_has_finite_gradients():
    scores = torch.ones(1, 2, 3, requires_grad=True)
    (masked_softmax(scores, torch.tensor([[0, 2]])) * torch.arange(3)).sum().backward()
    assert scores.grad.tolist() == [[[0, 0, 0], [-0.25, 0.25, 0]]]


@pytest.mark.parametrize(("scores", "lengths"), [((2, 3), (2,)), ((2, 3, 4), ()), ((2, 3, 4), (2, 3, 1))])
def test_shapes_that_would_broadcast_wrongly_are_refused(scores, lengths):
    with pytest.raises(ValueError, match="must have the shape"):
        masked_softmax(torch.zeros(scores), torch.ones(lengths))

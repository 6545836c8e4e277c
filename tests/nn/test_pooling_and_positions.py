import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from mtattn.nn import AttentionPooling, RelativeSelfAttention, sinusoidal_positions


@given(st.lists(st.integers(0, 4), min_size=1, max_size=3))
def test_pooling_is_a_softmax_over_positions_and_then_the_weighted_sum(lengths):
    torch.manual_seed(0)
    layer, inputs = AttentionPooling(5, 3).requires_grad_(False), torch.randn(len(lengths), 4, 5)
    pooled, weights = layer(inputs, torch.tensor(lengths))
    for row, length in enumerate(lengths):
        powers = [
            math.exp(layer.w.weight[0] @ torch.tanh(layer.W.weight @ h + layer.W.bias))
            for h in inputs[row, :length]
        ]
        expected = torch.tensor([power / sum(powers) for power in powers] + [0.0] * (4 - length))
        assert_close(weights[row], expected)
        assert_close(pooled[row], expected @ inputs[row])


@pytest.mark.parametrize("width", [1, 6, 7])
def test_sinusoidal_positions_follow_the_papers_formula(width):
    expected = [
        [(math.cos if d % 2 else math.sin)(i / 10_000 ** (2 * (d // 2) / width)) for d in range(width)]
        for i in range(50)
    ]
    assert_close(sinusoidal_positions(50, width), torch.tensor(expected))


def test_relative_attention_adds_a_number_for_each_offset_and_head():
    torch.manual_seed(0)
    layer, x = RelativeSelfAttention(6, heads=2, reach=2), torch.randn(1, 7, 6)
    bias = torch.stack(
        [torch.stack([layer.b.weight[min(max(i - j, -2), 2) + 2] for j in range(7)]) for i in range(7)]
    )
    q, k, v = (W(x).view(1, 7, 2, 3).transpose(1, 2) for W in (layer.W_q, layer.W_k, layer.W_v))
    heads = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias.permute(2, 0, 1))
    assert_close(layer(x, x, x)[0], layer.W_o(heads.transpose(1, 2).flatten(2)))

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from mtattn.nn import AdditiveAttention, DotAttention, MultiHeadAttention

QUERY, KEY, VALUE, HIDDEN, QUERIES, KEYS = 4, 5, 3, 6, 2, 4
LAYERS = {
    "additive": lambda: AdditiveAttention(query_size=QUERY, key_size=KEY, hidden_size=HIDDEN),
    "dot": lambda: DotAttention(QUERY, KEY, HIDDEN),
    "unscaled": lambda: DotAttention(QUERY, KEY, HIDDEN, scaled=False),
    "multi-head": lambda: MultiHeadAttention(QUERY, KEY, VALUE, HIDDEN, heads=3, output_size=7),
}
lengths_per_query = st.lists(st.lists(st.integers(0, KEYS), min_size=2, max_size=2), min_size=1, max_size=3)


def inputs(batch, query=QUERY):
    return torch.randn(batch, QUERIES, query), torch.randn(batch, KEYS, KEY), torch.randn(batch, KEYS, VALUE)


def formula(kind, layer, query, key, head):
    """The score of one query and one key, as the papers write it."""
    q, k = layer.W_q.weight @ query, layer.W_k.weight @ key
    if kind == "additive":
        return float(layer.w_v.weight[0] @ torch.tanh(q + k))
    if kind == "multi-head":
        return float(q[2 * head : 2 * head + 2] @ k[2 * head : 2 * head + 2]) / math.sqrt(2)
    return float(q @ k) / (math.sqrt(HIDDEN) if kind == "dot" else 1)


@pytest.mark.parametrize("kind", LAYERS)
@given(lengths=lengths_per_query, seed=st.integers(0, 999))
def test_a_layer_equals_a_plain_loop_over_its_formula(kind, lengths, seed):
    torch.manual_seed(seed)
    layer = LAYERS[kind]().requires_grad_(False)
    queries, keys, values = inputs(len(lengths))
    output, weights = layer(queries, keys, values, valid_lens=torch.tensor(lengths))

    heads = 3 if kind == "multi-head" else 1
    assert weights.shape == (len(lengths), heads, QUERIES, KEYS)
    for b, row in enumerate(lengths):
        for q, length in enumerate(row):
            averages = []
            for head in range(heads):
                powers = [
                    math.exp(formula(kind, layer, queries[b, q], key, head)) for key in keys[b, :length]
                ]
                expected = torch.tensor([p / sum(powers) for p in powers] + [0.0] * (KEYS - length))
                assert_close(weights[b, head, q], expected)
                assert not weights[b, head, q, length:].any()
                seen = values[b] if heads == 1 else values[b] @ layer.W_v.weight[2 * head : 2 * head + 2].T
                averages.append(sum(weight * value for weight, value in zip(expected, seen, strict=True)))
            joined = torch.cat(averages)
            assert_close(output[b, q], joined if heads == 1 else layer.W_o.weight @ joined)


@pytest.mark.parametrize("heads", [1, 2, 4])
def test_multi_head_equals_torch(heads):
    torch.manual_seed(heads)
    ours = MultiHeadAttention(8, KEY, VALUE, 8, heads)
    theirs = torch.nn.MultiheadAttention(8, heads, bias=False, kdim=KEY, vdim=VALUE, batch_first=True)
    theirs.q_proj_weight, theirs.k_proj_weight = ours.W_q.weight, ours.W_k.weight
    theirs.v_proj_weight, theirs.out_proj.weight = ours.W_v.weight, ours.W_o.weight
    arguments, lengths = inputs(3, query=8), torch.tensor([4, 1, 3])
    padding = torch.arange(KEYS) >= lengths[:, None]
    assert_close(
        ours(*arguments, lengths), theirs(*arguments, key_padding_mask=padding, average_attn_weights=False)
    )


@pytest.mark.parametrize("kind", LAYERS)
def test_gradients_match_finite_differences(kind):
    torch.manual_seed(0)
    layer = LAYERS[kind]().double()
    arguments = [tensor.double().requires_grad_() for tensor in inputs(2)]
    assert torch.autograd.gradcheck(lambda *a: layer(*a, torch.tensor([[3, 0], [4, 1]])), arguments)


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match=r"\(100\) must divide by heads \(8\)"):
        MultiHeadAttention(4, 4, 4, 100, 8)


def test_one_matrix_over_the_joined_vectors_gives_the_additive_score():
    torch.manual_seed(0)
    layer, (queries, keys, values) = LAYERS["additive"](), inputs(1)
    W = torch.cat([layer.W_k.weight, layer.W_q.weight], dim=1)
    scores = torch.cat([layer.w_v(torch.tanh(W @ torch.cat([h, queries[0, 0]]))) for h in keys[0]])
    assert_close(layer(queries, keys, values)[1][0, 0, 0], scores.softmax(0))

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import elu, scaled_dot_product_attention
from torch.testing import assert_close

from mtattn.nn import AlibiSelfAttention, LinearAttention, RotarySelfAttention, check_attention


@given(st.integers(0, 99), st.lists(st.integers(1, 6), min_size=1, max_size=3))
def test_linear_attention_equals_its_quadratic_form(seed, lengths):
    torch.manual_seed(seed)
    layer, size = LinearAttention(3, 4, 5).double(), len(lengths)
    queries, keys, values = (torch.randn(size, n, width).double() for n, width in ((2, 3), (6, 4), (6, 7)))
    memory, rows = layer.remember(keys, values, torch.tensor(lengths)), torch.arange(size).flip(0)
    folded = layer.attend_without_weights(queries[rows], memory.select(rows))[rows]
    assert_close(folded, layer.attend(queries, memory)[0])
    for b, length in enumerate(lengths):
        scores = (elu(layer.W_q(queries[b])) + 1) @ (elu(layer.W_k(keys[b, :length])) + 1).T
        assert_close(folded[b], scores / scores.sum(1, keepdim=True) @ values[b, :length])


def test_linear_attention_passes_the_checks(capsys):
    check_attention(LinearAttention(3, 4, 5), 3, 4)
    assert "passed" in capsys.readouterr().err


def reference(layer, inputs, turn=lambda vectors: vectors, bias=None):
    q, k, v = (
        W(inputs).unflatten(2, (layer.heads, -1)).transpose(1, 2) for W in (layer.W_q, layer.W_k, layer.W_v)
    )
    return layer.W_o(scaled_dot_product_attention(turn(q), turn(k), v, bias).transpose(1, 2).flatten(2))


def test_rotary_equals_a_multiplication_of_complex_numbers():
    def turn(vectors):
        angles = torch.outer(torch.arange(9.0), 10_000 ** -(torch.arange(3) / 3))
        numbers = torch.view_as_complex(vectors.unflatten(3, (3, 2)).contiguous())
        return torch.view_as_real(numbers * torch.exp(1j * angles)).flatten(3)

    layer, inputs = RotarySelfAttention(12, 2), torch.randn(2, 9, 12)
    assert_close(layer(inputs, inputs, inputs)[0], reference(layer, inputs, turn))


@pytest.mark.parametrize("heads", [1, 4, 6])
def test_alibi_has_the_slopes_of_blooms_implementation(heads):
    bloom = pytest.importorskip("transformers.models.bloom.modeling_bloom")
    slopes = bloom.build_alibi_tensor(torch.ones(1, 2), heads, torch.float32)[:, :, 1:]
    bias = -slopes * torch.cdist(*[torch.arange(7.0)[:, None]] * 2)
    layer, inputs = AlibiSelfAttention(12, heads), torch.randn(2, 7, 12)
    assert_close(layer(inputs, inputs, inputs)[0], reference(layer, inputs, bias=bias))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_features_of_linear_attention_stay_positive_in_16_bits(dtype):
    inputs = torch.arange(-12.0, 5.0)
    features = LinearAttention(2, 2, 2).phi(inputs.to(dtype)).double()
    assert torch.allclose(features, torch.nn.functional.elu(inputs.double()) + 1, rtol=0.01, atol=0)

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from mtattn.nn import LocalAttention, check_attention


def test_it_passes_the_checks_for_any_layer(capsys):
    check_attention(LocalAttention(4, 6, 8), 4, 6)
    assert "passed" in capsys.readouterr().err


@given(st.lists(st.integers(1, 120), min_size=1, max_size=3), st.integers(1, 20), st.integers(0, 9))
def test_reading_only_the_window_equals_masking_everything_else(lengths, window, seed):
    torch.manual_seed(seed)
    layer, lengths = LocalAttention(4, 6, 8, window=window).double(), torch.tensor(lengths)
    states = torch.randn(len(lengths), int(lengths.max()), 6).double()
    memory, centres = layer.remember(states, states, lengths), torch.zeros_like(lengths)
    for _ in range(4):
        queries = torch.randn(len(lengths), 1, 4).double()
        everywhere = layer.train().attend(queries, memory)[1]
        near = everywhere * ((torch.arange(states.shape[1]) - centres.view(-1, 1, 1, 1)).abs() <= window)
        expected = near / near.sum(-1, keepdim=True)
        assert_close(layer.eval().attend(queries, memory), (expected[:, 0] @ states, expected))
        centres = (torch.rand(len(lengths)) * lengths).long()  # the next step goes on from anywhere
        jump = torch.nn.functional.one_hot(centres, states.shape[1])[:, None, None]
        memory = memory.after(0.7 * jump.double() + 0.3 * expected)


def test_a_step_of_decoding_takes_as_many_operations_at_any_length():
    layer, counts = LocalAttention(4, 6, 8).eval(), []
    for length in (100, 1000):
        memory = layer.remember(torch.randn(1, length, 6), torch.randn(1, length, 6))
        with FlopCounterMode(display=False) as counter:
            layer.attend(torch.randn(1, 1, 4), memory)
        counts.append(counter.get_total_flops())
    assert counts[0] == pytest.approx(counts[1], abs=0) != 0

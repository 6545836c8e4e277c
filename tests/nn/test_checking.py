import pytest
import torch

from mtattn import UserError
from mtattn.nn import AdditiveAttention, DotAttention, MultiHeadAttention, check_attention, masked_softmax


class Faulty(torch.nn.Module):
    def __init__(self, fault=None):
        super().__init__()
        self.W, self.fault = torch.nn.Linear(4, 6), fault
        self.spare = torch.nn.Linear(1, 1) if fault == "unused" else None

    def forward(self, queries, keys, values, valid_lens=None, history=None):
        if self.fault == "leak":
            keys = keys * keys.mean(1, keepdim=True)
        if self.fault == "mixed":
            queries = queries.cumsum(1)
        scores = self.W(queries) @ (keys.detach() if self.fault == "detached" else keys).mT
        if self.fault == "deaf":
            scores = self.W(queries).sum(-1, keepdim=True) + keys.sum(-1)[:, None]
        if self.fault == "stateful":
            self.calls = getattr(self, "calls", 0) + 1
            scores = scores * self.calls
        if self.fault == "history" and history:
            scores = scores * (1 + history.total[:, 0].mean(-1, keepdim=True))
        weights = masked_softmax(scores, None if self.fault == "unmasked" else valid_lens)
        if self.fault == "late mask":
            weights = scores.softmax(-1) * (weights > 0)
        if self.fault == "nan":
            weights = weights / weights.sum(-1, keepdim=True)
        output = weights @ values
        results = {"alone": output, "headless": (output, weights), "swapped": (output.mT, weights[:, None])}
        return results.get(self.fault, (output, weights[:, None]))


@pytest.mark.parametrize(
    "layer", [AdditiveAttention(4, 6, 8), DotAttention(4, 6, 8), MultiHeadAttention(4, 6, 7, 8, 2), Faulty()]
)
def test_a_sound_layer_passes_and_is_left_as_it_was(layer, capsys):
    check_attention(layer, query_size=4, key_size=6, value_size=7)
    assert "the weights depend on the query" in capsys.readouterr().err
    assert layer.training
    assert all(
        parameter.grad is None and parameter.dtype == torch.float32 for parameter in layer.parameters()
    )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("alone", "must return two tensors"),
        ("headless", "the weights have the shape"),
        ("swapped", "the output has the shape"),
        ("unmasked", "must weigh exactly 0"),
        ("late mask", "must sum to one"),
        ("nan", "NaN"),
        ("leak", "changes with its padding"),
        ("mixed", "changes with the other queries"),
        ("deaf", "the same for every query"),
        ("stateful", "keeps something from step to step"),
        ("history", "after the first step"),
        ("detached", "differ from finite differences"),
        ("unused", "spare.weight gets no finite gradient"),
    ],
)
def test_each_fault_is_named(fault, message):
    torch.manual_seed(0)
    with pytest.raises(UserError, match=message):
        check_attention(Faulty(fault), 4, 6)

"""Layers as users wrote them for the releases of format 1. Like the runs, this is never edited."""

import torch
from torch import nn

from mtattn.nn import Attention, masked_softmax


class Cosine(Attention):
    """Scores by the angle between a query and a key, times a learnt sharpness."""

    def __init__(self, query_size, key_size, hidden_size):
        super().__init__()
        self.W_q = nn.Linear(query_size, hidden_size, bias=False)
        self.W_k = nn.Linear(key_size, hidden_size, bias=False)
        self.sharpness = nn.Parameter(torch.tensor(10.0))

    def score(self, queries, keys):  # (B, 1, Q, H) and (B, 1, K, H), both projected already
        queries, keys = (nn.functional.normalize(each, dim=-1) for each in (queries, keys))
        return self.sharpness * queries @ keys.mT  # (B, 1, Q, K)


class Whole(nn.Module):
    """A plain module, with nothing but `forward`."""

    def __init__(self, query_size, key_size, hidden_size):
        super().__init__()
        self.W = nn.Linear(query_size, key_size, bias=False)

    def forward(self, queries, keys, values, valid_lens=None):
        weights = masked_softmax(self.W(queries) @ keys.mT, valid_lens)
        return weights @ values, weights[:, None]

"""Attention that uses where it looked before, and so works at any length (after Chorowski et al. 2015)."""

import torch
from torch import Tensor, nn

from mtattn.nn.attention import AdditiveAttention
from mtattn.nn.memory import History, Memory

_CHANNELS, _REACH = 4, 15  # the number of filters, and how many keys each sees on either side
_GAIN = 3  # the fixed factor in the formula of LocalAttention


class LocalAttention(AdditiveAttention):
    """Additive attention whose score also depends on where the decoder's earlier steps looked.

    A long sentence holds many keys that look alike, so content alone cannot tell them apart. The score
    therefore gets the extra term 3 Σ_c (1 + g_c(q)) (F_c * [a_{t-1}; min(Σ a, 1)]). Here * is a convolution:
    each learnt filter F_c slides over the last step's weights a_{t-1} and over the sum Σ a of all earlier
    weights. A filter can thus prefer, for example, the first key that has had no weight yet. The learnt gates
    g_c let the query q choose among the filters, and 3 is a fixed factor.

    Outside training, a key gets weight only if it is at most `window` positions from the median of the last
    step's weights.
    """

    def __init__(self, query_size: int, key_size: int, hidden_size: int, *, window: int = 15) -> None:
        super().__init__(query_size, key_size, hidden_size)
        self.window = window
        self.filters = nn.Conv1d(2, _CHANNELS, 2 * _REACH + 1, padding=_REACH, bias=False)
        self.gates = nn.Linear(hidden_size, _CHANNELS)

    def score(self, queries: Tensor, keys: Tensor, history: History) -> Tensor:  # type: ignore[override]
        first_key = torch.arange(keys.shape[2], device=keys.device) == 0
        at_start = history.previous.sum(-1, keepdim=True) == 0
        previous = history.previous + (at_start & first_key)  # (B, 1, 1, K): decoding begins at the first key
        looked = torch.cat([previous, history.total.clamp(max=1)], dim=2)[:, 0]  # (B, 2, K)
        location = (1 + self.gates(queries)) @ self.filters(looked)[:, None]  # (B, 1, Q, C) @ (B, 1, C, K)
        return super().score(queries, keys) + _GAIN * location

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        if self.training:
            return super().attend(queries, memory)
        size, reach = memory.keys.shape[2], self.window + _REACH  # the filters see past the window's edge
        # The first key at which the last weights add up to 0.5. At step 1 none does, and `% size` gives 0.
        median = (memory.history.previous.cumsum(-1) < 0.5).sum(-1, keepdim=True) % size
        span = min(2 * reach + 1, size)
        places = (median - reach).clamp(0, size - span) + torch.arange(span, device=median.device)
        output, weights = super().attend(queries, memory.at(places, (places - median).abs() <= self.window))
        everywhere = weights.new_zeros(*weights.shape[:-1], size)
        return output, everywhere.scatter(-1, places.expand_as(weights), weights)

"""The recurrent cells, and an encoder layer that reads the sentence in both directions."""

import torch
from torch import Tensor, nn

# rnn: s' = tanh(A [x; s] + b). gru: the same candidate, with gates that decide how much of s to keep.
CELLS: dict[str, type[nn.GRUCell | nn.RNNCell]] = {"gru": nn.GRUCell, "rnn": nn.RNNCell}
_OVER_SEQUENCES: dict[str, type[nn.GRU | nn.RNN]] = {"gru": nn.GRU, "rnn": nn.RNN}


class Bidirectional(nn.Module):
    """Each direction is a network of its own that meets the padding last, so padding reaches no real token.

    That equals one `nn.GRU(bidirectional=True)` on a packed sequence, which is slower on a CPU.
    """

    def __init__(self, cell: str, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = _OVER_SEQUENCES[cell](input_size, hidden_size, batch_first=True)
        self.leftward = _OVER_SEQUENCES[cell](input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Both directions' states side by side (B, S, H)."""
        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(reverse(inputs, lengths))
        return torch.cat([rightward, reverse(leftward, lengths)], dim=-1)


def last_states(states: Tensor, lengths: Tensor) -> Tensor:
    """Where each direction ends (B, H): the rightward one at the last token, the other at the first."""
    rightward, leftward = states.chunk(2, dim=-1)
    sentences = torch.arange(len(states), device=states.device)
    return torch.cat([rightward[sentences, lengths - 1], leftward[:, 0]], dim=-1)


def reverse(vectors: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the real part of each sentence (B, S, H), leaving its padding at the end."""
    width = vectors.shape[1]
    positions = (lengths[:, None] - 1 - torch.arange(width, device=vectors.device)) % width  # (B, S)
    return vectors.gather(1, positions[:, :, None].expand_as(vectors))

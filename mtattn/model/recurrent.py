"""The recurrent cells, and an encoder layer that reads the sentence in both directions."""

from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from mtattn.config.kinds import CELLS

CellState = tuple[Tensor, ...]  # (hidden state,), or an LSTM's (hidden state, cell state); (B, H) each


def make_cell(kind: str, input_size: int, hidden_size: int) -> nn.Module:
    return resolve_name(CELLS[kind].step)(input_size, hidden_size)


def first_state(cell: nn.Module, seed: Tensor) -> CellState:
    """Return a cell's first state: tanh(seed) and, as an LSTM's cell state, `seed` itself."""
    return (seed.tanh(), seed) if isinstance(cell, nn.LSTMCell) else (seed.tanh(),)


def next_state(cell: nn.Module, inputs: Tensor, state: CellState) -> CellState:
    return cell(inputs, state) if len(state) > 1 else (cell(inputs, *state),)


class Bidirectional(nn.Module):
    """A recurrent layer that reads a sentence from left to right, and also from right to left.

    Each direction reads the padding last, so padding does not affect the state of any real token. The result
    equals that of `nn.GRU(bidirectional=True)` on a packed sequence, which is slower on a CPU.
    """

    def __init__(self, cell: str, input_size: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        network = resolve_name(CELLS[cell].sequence)  # such as torch.nn.GRU
        self.rightward = network(input_size, hidden_size, batch_first=True)
        self.leftward = network(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, None]:
        """Return both directions' states (B, S, 2H), and None in the place of self-attention's weights."""
        inputs = self.dropout(inputs)
        # Autocast would run cuDNN's networks in float16, whichever type was asked for. float16 needs loss
        # scaling, which training does not do.
        with torch.autocast(inputs.device.type, enabled=False):
            rightward, _ = self.rightward(inputs)
            leftward, _ = self.leftward(reverse(inputs, lengths))
        return torch.cat([rightward, reverse(leftward, lengths)], dim=-1), None


def last_states(states: Tensor, lengths: Tensor) -> Tensor:
    """Return each direction's final state (B, 2H): at the last real token, and at the first."""
    rightward, leftward = states.chunk(2, dim=-1)
    sentences = torch.arange(len(states), device=states.device)
    return torch.cat([rightward[sentences, lengths - 1], leftward[:, 0]], dim=-1)


def reverse(vectors: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each sentence (B, S, H), and keep the padding last: [a, b, c, pad] becomes [c, b, a, pad]."""
    batch, width, _ = vectors.shape
    positions = (lengths[:, None] - 1 - torch.arange(width, device=vectors.device)) % width  # (B, S)
    rows = positions + width * torch.arange(batch, device=vectors.device)[:, None]
    return vectors.flatten(0, 1).index_select(0, rows.flatten()).view(vectors.shape)

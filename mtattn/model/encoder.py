"""Read the source sentence in both directions."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mtattn.config.schema import ModelConfig


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # (B, S, H): h_i, one for each source token
    summary: Tensor  # (B, H): the whole sentence in one vector, however long it is
    lengths: Tensor  # (B,)


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, config.embedding_size)
        # A rare word gets few updates, so a large first embedding would stay mostly noise.
        self.embedding.weight.data *= config.source_init_std
        self.dropout = nn.Dropout(config.dropout)
        widths = [config.embedding_size] + [config.context_size] * (config.layers - 1)
        self.layers = nn.ModuleList(BidirectionalGRU(width, config.encoder_size) for width in widths)

    def forward(self, source: Tensor, lengths: Tensor) -> Encoded:
        """Encode token ids (B, S), of which the first `lengths` (B,) are real."""
        states = self.embedding(source)  # (B, S, H)
        for layer in self.layers:
            states, summary = layer(self.dropout(states), lengths)
        return Encoded(states, summary, lengths)


class BidirectionalGRU(nn.Module):
    """Each direction is a GRU of its own that meets the padding last, so padding reaches no real token.

    That equals one `nn.GRU(bidirectional=True)` on a packed sequence, which is slower on a CPU.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.GRU(input_size, hidden_size, batch_first=True)
        self.leftward = nn.GRU(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Both directions' states side by side (B, S, H), and their last states (B, H)."""
        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(_reverse(inputs, lengths))
        last = torch.arange(len(inputs), device=inputs.device), lengths - 1
        states = torch.cat([rightward, _reverse(leftward, lengths)], dim=-1)
        return states, torch.cat([rightward[last], leftward[last]], dim=-1)


def _reverse(vectors: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the real part of each sentence (B, S, H), leaving its padding at the end."""
    width = vectors.shape[1]
    positions = (lengths[:, None] - 1 - torch.arange(width, device=vectors.device)) % width  # (B, S)
    return vectors.gather(1, positions[:, :, None].expand_as(vectors))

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
    """A bidirectional GRU.

    Each direction is a GRU of its own that meets the padding last, so padding reaches no real token.
    That equals one `nn.GRU(bidirectional=True)` on a packed sequence, which is slower on a CPU.
    """

    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.rightward = nn.GRU(config.embedding_size, config.encoder_size, batch_first=True)
        self.leftward = nn.GRU(config.embedding_size, config.encoder_size, batch_first=True)

    def forward(self, source: Tensor, lengths: Tensor) -> Encoded:
        """Encode token ids (B, S), of which the first `lengths` (B,) are real."""
        words = self.dropout(self.embedding(source))  # (B, S, H)
        rightward, _ = self.rightward(words)
        leftward, _ = self.leftward(_reverse(words, lengths))
        last = torch.arange(len(source), device=source.device), lengths - 1
        return Encoded(
            states=torch.cat([rightward, _reverse(leftward, lengths)], dim=-1),
            summary=torch.cat([rightward[last], leftward[last]], dim=-1),
            lengths=lengths,
        )


def _reverse(vectors: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the real part of each sentence (B, S, H), leaving its padding at the end."""
    width = vectors.shape[1]
    positions = (lengths[:, None] - 1 - torch.arange(width, device=vectors.device)) % width  # (B, S)
    return vectors.gather(1, positions[:, :, None].expand_as(vectors))

"""The encoder and the decoder together."""

from typing import Any

from torch import Tensor, nn

from mtattn.config.resolved import ResolvedModel
from mtattn.model.batching import Batch
from mtattn.model.context import Attending
from mtattn.model.decoder import RecurrentDecoder
from mtattn.model.encoder import Encoder
from mtattn.model.protocol import Decoder, State, Step
from mtattn.nn import Attention


class Seq2Seq(nn.Module):
    def __init__(self, config: ResolvedModel, source_vocab_size: int, target_vocab_size: int) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config, source_vocab_size)
        self.decoder: Decoder[Any] = RecurrentDecoder(config, target_vocab_size)

    @property
    def attention(self) -> Attention | None:
        """The layer through which the decoder looks at the source."""
        return next((each.layer for each in self.modules() if isinstance(each, Attending)), None)

    def start(self, source: Tensor, lengths: Tensor) -> State:
        """Read the source (B, S), and return the decoder's first state."""
        return self.decoder.start(self.encoder(source, lengths))

    def step(self, previous: Tensor, state: State) -> Step:
        return self.decoder.step(previous, state)

    def forward(self, batch: Batch) -> Tensor:
        """The logits (tokens, V) for each of the batch's real target tokens."""
        return self.decoder.forward(batch.previous, self.start(batch.source, batch.lengths), batch.real)

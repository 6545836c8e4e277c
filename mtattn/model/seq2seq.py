"""The encoder and the decoder together."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from mtattn.config.schema import ResolvedModel
from mtattn.model.batching import Batch
from mtattn.model.context import Attending
from mtattn.model.decoder import RecurrentDecoder
from mtattn.model.encoder import Encoder
from mtattn.model.protocol import Decoder, Edits, State, Step, unedited
from mtattn.model.transformer import TransformerDecoder
from mtattn.nn import Attention

DECODERS: dict[str, Callable[[ResolvedModel, int], Decoder[Any]]] = {
    "recurrent": RecurrentDecoder,
    "self-attention": TransformerDecoder,
}


class Seq2Seq(nn.Module):
    def __init__(self, config: ResolvedModel, source_vocab_size: int, target_vocab_size: int) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config, source_vocab_size)
        self.decoder: Decoder[Any] = DECODERS[config.decoder](config, target_vocab_size)

    @property
    def attention(self) -> Attention | None:
        """Return the layer through which the decoder looks at the source.

        If there are several, return the highest.
        """
        layers = [module.layer for module in self.modules() if isinstance(module, Attending)]
        return layers[-1] if layers else None

    def start(self, source: Tensor, lengths: Tensor) -> State:
        """Read the source (B, S), and return the decoder's first state."""
        return self.decoder.start(self.encoder(source, lengths))

    def step(self, previous: Tensor, state: State, edits: Edits = unedited) -> Step:
        return self.decoder.step(previous, state, edits)

    def forward(self, batch: Batch) -> Tensor:
        """Return the logits (tokens, V) for each of the batch's real target tokens."""
        features = self.decoder(batch.previous, self.start(batch.source, batch.lengths))  # (B, T, ·)
        real_rows = batch.real.flatten().nonzero()[:, 0]
        return self.decoder.output(features.flatten(0, 1).index_select(0, real_rows))

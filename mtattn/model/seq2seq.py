"""The encoder and the decoder together."""

from torch import Tensor, nn

from mtattn.config.schema import ModelConfig
from mtattn.model.decoder import Decoder, DecoderState
from mtattn.model.encoder import Encoder


class Seq2Seq(nn.Module):
    def __init__(self, config: ModelConfig, source_vocab_size: int, target_vocab_size: int) -> None:
        super().__init__()
        self.encoder = Encoder(config, source_vocab_size)
        self.decoder = Decoder(config, target_vocab_size)

    def start(self, source: Tensor, lengths: Tensor) -> DecoderState:
        """Read the source (B, S) and get ready to write the first token."""
        return self.decoder.start(self.encoder(source, lengths))

    def step(self, previous: Tensor, state: DecoderState, rows: Tensor) -> tuple[Tensor, DecoderState]:
        """Go on from the tokens just written (B,): the next logits of some rows (rows, V), and the state."""
        logits, state = self.decoder.step(previous, state)
        return logits[rows], state

    def forward(self, source: Tensor, lengths: Tensor, previous: Tensor, real: Tensor) -> Tensor:
        """The logits that follow each of the `previous` tokens (B, T) where `real` is true: (tokens, V).

        The output layer is the largest product in the model, so padding is dropped before it.
        """
        features = self.decoder(previous, self.start(source, lengths))  # (B, T, H)
        return self.decoder.logits(features[real])

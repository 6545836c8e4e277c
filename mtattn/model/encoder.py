"""Read the source sentence: a state for each token, and a summary of them all."""

from dataclasses import dataclass

from torch import Tensor, nn

from mtattn.config.schema import ModelConfig
from mtattn.model.recurrent import Bidirectional, last_states
from mtattn.model.self_attention import SelfAttentionInput, SelfAttentionLayer
from mtattn.nn import AttentionPooling
from mtattn.nn.masks import key_mask


@dataclass(frozen=True)
class Encoded:
    words: Tensor  # (B, S, H): e_i, the embedding of each source token
    states: Tensor  # (B, S, H): h_i, one for each source token
    summary: Tensor  # (B, H): the whole sentence in one vector, however long it is
    lengths: Tensor  # (B,)
    self_weights: list[Tensor]  # (B, N, S, S) for each layer of self-attention


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, config.embedding_size)
        # A rare word gets few updates, so a large initial embedding would stay mostly noise.
        nn.init.normal_(self.embedding.weight, std=config.source_init_std)
        self.layers = nn.ModuleList(_layers(config))
        self.summary = config.summary or ("last" if config.encoder == "recurrent" else "mean")
        if self.summary == "attention":
            self.pooling = AttentionPooling(config.context_size, config.attention_size)

    def forward(self, source: Tensor, lengths: Tensor) -> Encoded:
        """Encode token ids (B, S), of which the first `lengths` (B,) are not padding."""
        words = self.embedding(source)  # (B, S, H)
        states, self_weights = words, []
        for layer in self.layers:
            states, weights = layer(states, lengths)
            if weights is not None:
                self_weights.append(weights)
        return Encoded(words, states, self.summarise(states, lengths), lengths, self_weights)

    def summarise(self, states: Tensor, lengths: Tensor) -> Tensor:
        if self.summary == "last":
            return last_states(states, lengths)
        if self.summary == "mean":
            return (states * key_mask(lengths, states.shape[1]).mT).sum(1) / lengths[:, None]
        if self.summary == "none":  # a baseline: if it has no attention either, the decoder sees no source
            return 0 * states[:, 0]
        return self.pooling(states, lengths)[0]


def _layers(config: ModelConfig) -> list[nn.Module]:
    if config.encoder == "self-attention":
        return [SelfAttentionInput(config), *(SelfAttentionLayer(config) for _ in range(config.layers))]
    widths = [config.embedding_size] + [config.context_size] * (config.layers - 1)
    return [Bidirectional(config.cell, width, config.encoder_size, config.dropout) for width in widths]

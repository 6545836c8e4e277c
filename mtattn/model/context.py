"""What the decoder sees of the source at each step: the only part that `model.attention` changes."""

from collections.abc import Callable

from torch import Tensor, nn

from mtattn.config.schema import ModelConfig
from mtattn.model.custom import custom_attention
from mtattn.model.encoder import Encoded
from mtattn.nn import AdditiveAttention, Attention, DotAttention, Memory, MultiHeadAttention


class Summary(nn.Module):
    """No attention: c is the encoder's summary, the same at every step (Cho et al. 2014)."""

    def remember(self, encoded: Encoded) -> Memory:
        only = encoded.summary[:, None, None]  # (B, 1, 1, H): a memory with a single entry
        return Memory(keys=only, values=only)

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, None]:
        return memory.values.flatten(1), None  # (B, H), and no weights


class Attending(nn.Module):
    """c = Σ a_i h_i, with a = softmax(score(s, h_i)): a fresh look at the source at every step."""

    def __init__(self, layer: Attention) -> None:
        super().__init__()
        self.layer = layer

    def remember(self, encoded: Encoded) -> Memory:
        return self.layer.remember(keys=encoded.states, values=encoded.states, valid_lens=encoded.lengths)

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """From a decoder state (B, H), the context (B, H) and each head's weights (B, N, 1, S)."""
        context, weights = self.layer.attend(query.unsqueeze(1), memory)
        return context.squeeze(1), weights


KINDS: dict[str, Callable[[ModelConfig], Summary | Attending]] = {
    "none": lambda c: Summary(),
    "additive": lambda c: Attending(AdditiveAttention(c.decoder_size, c.context_size, c.attention_size)),
    "dot": lambda c: Attending(
        DotAttention(c.decoder_size, c.context_size, c.attention_size, scaled=c.scale_dot)
    ),
    "multi-head": lambda c: Attending(
        MultiHeadAttention(
            c.decoder_size,
            c.context_size,
            c.context_size,
            c.attention_size,
            c.heads,
            output_size=c.context_size,
        )
    ),
}


def make_context(config: ModelConfig) -> Summary | Attending:
    return Attending(custom_attention(config)) if config.custom_module else KINDS[config.attention](config)

"""What the decoder sees of the source at each step: the only part that `model.attention` changes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mtattn.config.schema import ModelConfig
from mtattn.errors import UserError
from mtattn.model.custom import custom_attention
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Edit
from mtattn.nn import AdditiveAttention, Attention, DotAttention, LocalAttention, Memory, MultiHeadAttention


class Summary(nn.Module):
    """No attention: c is the encoder's summary, the same at every step (Cho et al. 2014)."""

    def remember(self, encoded: Encoded) -> Memory:
        only = encoded.summary[:, None, None]  # (B, 1, 1, H): a memory with a single entry
        return Memory(keys=only, values=only)

    def forward(self, queries: Tensor, memory: Memory, edit: Edit | None = None) -> tuple[Tensor, None]:
        return memory.values[:, 0], None  # (B, 1, H), and no weights


class Attending(nn.Module):
    """c = Σ a_i h_i, with a = softmax(score(s, h_i)): a fresh look at the source at every step."""

    def __init__(self, layer: Attention) -> None:
        super().__init__()
        self.layer = layer

    def remember(self, encoded: Encoded) -> Memory:
        return self.layer.remember(keys=encoded.states, values=encoded.states, valid_lens=encoded.lengths)

    def forward(self, queries: Tensor, memory: Memory, edit: Edit | None = None) -> tuple[Tensor, Tensor]:
        """From decoder states (B, Q, H), the contexts (B, Q, H) and each head's weights (B, N, Q, S)."""
        contexts, weights = self.layer.attend(queries, memory)
        if edit is None:
            return contexts, weights
        if not self._is_average(contexts, weights, memory):
            raise UserError("this layer's output is not the average by its weights, so none can be replaced.")
        assert memory.mask is not None
        weights = edit(weights, memory.mask)
        return self.layer._average(weights, memory), weights

    def _is_average(self, contexts: Tensor, weights: Tensor, memory: Memory) -> bool:
        """A user's layer may do anything after its softmax."""
        average = self.layer._average(weights, memory)
        return average.shape == contexts.shape and torch.allclose(average, contexts, atol=1e-4)


# A new kind also needs its name in config/schema.py, which checks configs without importing torch.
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
    "local": lambda c: Attending(
        LocalAttention(c.decoder_size, c.context_size, c.attention_size, window=c.window)
    ),
}


def make_context(config: ModelConfig) -> Summary | Attending:
    return Attending(custom_attention(config)) if config.custom_module else KINDS[config.attention](config)

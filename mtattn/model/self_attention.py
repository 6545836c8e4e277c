"""An encoder with no recurrence: each token attends to all tokens of its sentence (Vaswani et al. 2017)."""

from pkgutil import resolve_name

from torch import Tensor, nn

from mtattn.config.kinds import POSITIONS
from mtattn.config.schema import ModelConfig
from mtattn.model.custom import custom_self_attention
from mtattn.nn import SelfAttention, sinusoidal_positions


class SelfAttentionInput(nn.Module):
    """Turns embeddings into the first layer's input, and adds any sinusoidal positions."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.widen = nn.Linear(config.embedding_size, config.context_size)
        self.norm = nn.LayerNorm(config.context_size)  # so that words and positions are of a similar size
        self.dropout = nn.Dropout(config.dropout)
        self.sinusoidal = config.positions == "sinusoidal"

    def forward(self, embeddings: Tensor, lengths: Tensor | None, first: int = 0) -> tuple[Tensor, None]:
        """`first` is the position of the first token. None stands in the place of a layer's weights."""
        words = self.norm(self.widen(embeddings))  # (B, S, H)
        if self.sinusoidal:
            words = words + sinusoidal_positions(first + words.shape[1], words.shape[2])[first:].to(words)
        return self.dropout(words), None


class SelfAttentionLayer(nn.Module):
    """One layer of a Transformer's encoder: self-attention, and then a feed-forward network.

    For the input x, it computes y = norm(x + attention(x, x, x)), and outputs norm(y + W_2 relu(W_1 y)).
    `norm` is layer normalisation, and W_1 and W_2 are linear layers.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention, self.feed_forward = self_attention(config), feed_forward(config)
        self.first_norm, self.second_norm = (nn.LayerNorm(config.context_size) for _ in range(2))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        attended, weights = self.attention(inputs, inputs, inputs, lengths)  # (B, S, H) and (B, N, S, S)
        mixed = self.first_norm(inputs + self.dropout(attended))
        return self.second_norm(mixed + self.dropout(self.feed_forward(mixed))), weights


def self_attention(config: ModelConfig, cached: bool = False) -> SelfAttention:
    if config.positions in config.own_classes:
        return custom_self_attention(config, cached)
    layer = resolve_name(POSITIONS[config.positions])(config.context_size, config.heads)
    layer.has_decoder_cache = cached
    return layer


def feed_forward(config: ModelConfig) -> nn.Module:
    width = config.context_size
    return nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

"""An encoder with no recurrence: each token attends to all tokens of its sentence (Vaswani et al. 2017)."""

from torch import Tensor, nn

from mtattn.config.schema import ModelConfig
from mtattn.kernels import Linear
from mtattn.nn import MultiHeadAttention, RelativeSelfAttention, sinusoidal_positions


class SelfAttentionInput(nn.Module):
    """Bring the embeddings to the encoder's width, and add their positions if those are sinusoidal."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.widen = Linear(config.embedding_size, config.context_size)
        self.norm = nn.LayerNorm(config.context_size)  # so that words and positions are of a like size
        self.sinusoidal = config.positions == "sinusoidal"

    def forward(self, embeddings: Tensor, lengths: Tensor) -> Tensor:
        words = self.norm(self.widen(embeddings))  # (B, S, H)
        return words + sinusoidal_positions(*words.shape[1:]).to(words) if self.sinusoidal else words


class SelfAttentionLayer(nn.Module):
    """y = norm(x + attention(x, x, x)), then norm(y + W_2 relu(W_1 y))."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.context_size
        self.attention = (
            RelativeSelfAttention(width, config.heads)
            if config.positions == "relative"
            else MultiHeadAttention(width, width, width, width, config.heads)
        )
        self.feed_forward = nn.Sequential(Linear(width, 2 * width), nn.ReLU(), Linear(2 * width, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        attended, _ = self.attention(inputs, inputs, inputs, lengths)  # (B, S, H)
        mixed = self.first_norm(inputs + attended)
        return self.second_norm(mixed + self.feed_forward(mixed))

"""Turn a sequence of vectors into one vector, by attention without a query."""

from torch import Tensor, nn

from mtattn.nn.masks import masked_softmax


class AttentionPooling(nn.Module):
    """Turns a sequence of vectors h_i into one vector, their weighted average Σ a_i h_i.

    The weights are a = softmax(w · tanh(W h_i)) over the positions i, where w and W are learnt. This is
    additive attention whose query never changes: the layer learns which vectors are important.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.W = nn.Linear(input_size, hidden_size)
        self.w = nn.Linear(hidden_size, 1, bias=False)

    def forward(self, inputs: Tensor, valid_lens: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the average (B, H) of the inputs (B, K, H), and the weights (B, K)."""
        scores = self.w(self.W(inputs).tanh()).mT  # (B, 1, K)
        weights = masked_softmax(scores, valid_lens)
        return (weights @ inputs).squeeze(1), weights.squeeze(1)

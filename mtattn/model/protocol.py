"""All that training, search, scoring and tracing know of a decoder, and the output layer that all share."""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn

from mtattn.model.encoder import Encoded

# For experiments: from a layer's weights (B, N, 1, S) and mask (B, 1, 1, S), the weights to use instead.
Edit = Callable[[Tensor, Tensor], Tensor]
Edits = Callable[[int], Edit | None]  # by the layer's number, from 0


def unedited(layer: int) -> None:
    return None


def observe(weights: Tensor, mask: Tensor) -> Tensor:
    """Leave the weights as they are.

    This edit makes a layer give its weights, even if it could do without them.
    """
    return weights


class State(Protocol):
    """All that a decoder carries from one step to the next, with one row for each translation."""

    def select(self, rows: Tensor) -> Self:
        """Return the state of just these rows. A beam may take one row several times."""


class Step(NamedTuple):
    logits: Tensor  # (B, V): the next token's scores
    weights: Tensor | None  # (B, N, S): where each head of each layer looked, if there is attention
    state: State


OwnState = TypeVar("OwnState", bound=State)


class Decoder(nn.Module, Generic[OwnState]):
    """The base class of the decoders.

    Each kind turns the tokens so far into features, and `output` turns those into logits.
    """

    def __init__(self, vocab_size: int, embedding_size: int, feature_size: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, embedding_size)
        nn.init.normal_(self.embedding.weight, std=embedding_size**-0.5)  # the first logits have variance 1
        self.readout = nn.Linear(feature_size, embedding_size)
        self.norm = nn.LayerNorm(embedding_size, elementwise_affine=False)
        self.dropout = nn.Dropout(dropout)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))

    def start(self, encoded: Encoded) -> OwnState:
        raise NotImplementedError

    def step(self, previous: Tensor, state: OwnState, edits: Edits = unedited) -> Step:
        """Take one step: from the tokens that were just written (B,), score the next token and return the new
        state.
        """
        raise NotImplementedError

    def forward(self, previous: Tensor, state: OwnState) -> Tensor:
        """Return the features (B, T, ·) that follow each of the given tokens (B, T).

        This is called teacher forcing.
        """
        raise NotImplementedError

    def output(self, features: Tensor) -> Tensor:
        """Score every token of the vocabulary: logits = E norm(W features) + b.

        E is the embedding table, used a second time. `norm` brings a vector to mean 0 and variance 1 (Ba et
        al. 2016). The customary tanh in its place learns more slowly, above all without attention.
        """
        hidden = self.dropout(self.norm(self.readout(features)))
        return nn.functional.linear(hidden, self.embedding.weight, self.output_bias)

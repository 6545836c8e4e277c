"""The interface of a decoder for training, search, scoring and tracing, and the decoders' output layer."""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn

from mtattn.model.encoder import Encoded

# For experiments: takes a layer's attention weights (B, N, 1, S) and mask (B, 1, 1, S), and returns the
# weights to use instead.
Edit = Callable[[Tensor, Tensor], Tensor]
Edits = Callable[[int], Edit | None]  # takes a layer's number, from 0, and returns that layer's edit


def unedited(layer: int) -> None:
    return None


def observe(weights: Tensor, mask: Tensor) -> Tensor:
    """Change nothing. Any edit makes a layer work out its weights, so this one lets them be shown."""
    return weights


class State(Protocol):
    """The data that a decoder keeps between steps, with one row for each unfinished translation."""

    def select(self, rows: Tensor) -> Self:
        """Keep only these rows of the batch. Beam search may name a row several times."""


class Step(NamedTuple):
    logits: Tensor  # (B, V): the next token's scores
    weights: Tensor | None  # (B, N, S): where each head of each layer looked, if there is attention
    state: State


OwnState = TypeVar("OwnState", bound=State)


class Decoder(nn.Module, Generic[OwnState]):
    """A decoder turns the tokens so far into features, from which `output` predicts the next token."""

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
        """Take one step from the last token (B,) of each translation."""
        raise NotImplementedError

    def forward(self, previous: Tensor, state: OwnState) -> Tensor:
        """Return the features (B, T, H) for a known translation (B, T), which is called teacher forcing."""
        raise NotImplementedError

    def output(self, features: Tensor) -> Tensor:
        """Turn feature vectors into a logit for every vocabulary token: logits = E norm(W features) + b.

        W is a linear layer, b is a bias, and E is the embedding table, used a second time. `norm` brings a
        vector to mean 0 and variance 1 (Ba et al. 2016). With the usual tanh instead of `norm`, the model
        learns more slowly, especially without attention.
        """
        hidden = self.dropout(self.norm(self.readout(features)))
        return nn.functional.linear(hidden, self.embedding.weight, self.output_bias)

"""All that training, search, scoring and tracing know of a decoder."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, TypeVar

from torch import Tensor

from mtattn.model.encoder import Encoded

# For experiments: from a layer's weights (B, N, 1, S) and mask (B, 1, 1, S), the weights to use instead.
Edit = Callable[[Tensor, Tensor], Tensor]
Edits = Callable[[int], Edit | None]  # by the layer's number, from 0


def unedited(layer: int) -> None:
    return None


class State(Protocol):
    """Whatever a decoder carries from one step to the next, with one row for each translation."""

    def select(self, rows: Tensor) -> Self:
        """Go on from the rows with these numbers. A beam may take one several times."""


class Step(NamedTuple):
    logits: Tensor  # (B, V): the next token's scores
    weights: Tensor | None  # (B, N, S): where each head of each layer looked, if there is attention
    state: State


OwnState = TypeVar("OwnState", bound=State)


class Decoder(Protocol[OwnState]):
    def start(self, encoded: Encoded) -> OwnState: ...

    def step(self, previous: Tensor, state: OwnState, edits: Edits) -> Step:
        """Go on from the tokens just written (B,)."""

    def forward(self, previous: Tensor, state: OwnState, real: Tensor) -> Tensor:
        """Teacher forcing: the logits (tokens, V) that follow each of the tokens (B, T) that is `real`."""


def without_padding(vectors: Tensor, real: Tensor) -> Tensor:
    """`vectors[real]`: from (B, T, H), a row for each real token."""
    return vectors.flatten(0, 1).index_select(0, real.flatten().nonzero()[:, 0])

"""All that training, search, scoring and tracing know of a decoder."""

from typing import NamedTuple, Protocol, Self, TypeVar

from torch import Tensor

from mtattn.model.encoder import Encoded


class State(Protocol):
    """Whatever a decoder carries from one step to the next, with one row for each translation."""

    def select(self, rows: Tensor) -> Self:
        """Go on from the rows with these numbers. A beam may take one several times."""


class Step(NamedTuple):
    logits: Tensor  # (B, V): the next token's scores
    weights: Tensor | None  # (B, N, S): where each head looked, if there is attention
    state: State


OwnState = TypeVar("OwnState", bound=State)


class Decoder(Protocol[OwnState]):
    def start(self, encoded: Encoded) -> OwnState: ...

    def step(self, previous: Tensor, state: OwnState) -> Step:
        """Go on from the tokens just written (B,)."""

    def forward(self, previous: Tensor, state: OwnState, real: Tensor) -> Tensor:
        """Teacher forcing: the logits (tokens, V) that follow each of the tokens (B, T) that is `real`."""

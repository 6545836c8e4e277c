"""Feed the model a translation step by step, and note what it attended to."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Step


@dataclass(frozen=True)
class TeacherForced:
    """The model was fed a reference, token by token."""

    right: NDArray[np.bool_]  # (T,): whether it would have written that token itself; END is left out
    weights: NDArray[np.float32] | None  # (1, T + 1, S + 1): the heads' mean, with END on both sides


class Walk(NamedTuple):
    """One sentence, step by step."""

    source: list[int]
    target: list[int]
    encoded: Encoded
    steps: list[Step]  # at which the model wrote each token of `target`

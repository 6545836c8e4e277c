"""How a translation is searched for."""

from dataclasses import dataclass

from mtattn.errors import UserError

MAX_BEAM = 200


@dataclass(frozen=True)
class Sampling:
    seed: int
    temperature: float = 1.0
    top_k: int | None = None

    def __post_init__(self) -> None:
        if not 0.001 <= self.temperature <= 1000:
            raise UserError(f"the temperature is {self.temperature}. Choose one from 0.001 to 1000.")


@dataclass(frozen=True)
class Decoding:
    beam: int = 1
    length_penalty: float = 1.0
    batch_size: int = 128
    sampling: Sampling | None = None  # draw each token, in place of a search
    with_scores: bool = False  # without it, a model may give just the best translation, and no scores

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= MAX_BEAM:
            raise UserError(f"the beam is {self.beam}. Choose a width from 1 to {MAX_BEAM}.")
        if not 0 <= self.length_penalty <= 5:
            raise UserError(f"the length penalty is {self.length_penalty}. Choose one from 0 to 5.")
        if self.batch_size < 1:
            raise UserError(f"the batch size is {self.batch_size}. Choose 1 or more.")

    def score(self, log_probability: float, tokens: int) -> float:
        """Each token lowers the probability, so without a penalty the shortest translation tends to win."""
        return log_probability / tokens**self.length_penalty


GREEDY = Decoding()

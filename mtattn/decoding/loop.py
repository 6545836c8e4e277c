"""The one loop that steps a decoder: for searching, sampling, scoring and tracing alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from mtattn.model.protocol import Edit, Edits, State, Step, observe
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.tokenizers import END, PAD, START, UNKNOWN

_NEVER_CHOSEN = [PAD, UNKNOWN, START]


class Prefixes(NamedTuple):
    """The R translations that are under way, in the order of their sentences. A beam has several of each."""

    sentences: Tensor  # (R,): which of the batch's sentences each translates
    tokens: Tensor  # (R, T): START, then what it has written
    log_probabilities: Tensor  # (R,)
    ended: Tensor  # (B,): how many translations of each sentence are complete
    reached: Tensor  # (R,): the furthest source token that each has looked at, if a Guard keeps track of it

    @property
    def step(self) -> int:
        """Return the number of the current step, counting from 0."""
        return self.tokens.shape[1] - 1


class Choice(NamedTuple):
    tokens: Tensor  # (R',): the tokens to write
    parents: Tensor | None = None  # (R',): the prefix that each one follows. Without it, each has its own


Chooser = Callable[[Tensor, Prefixes], Choice]  # from the log-probabilities (R, V) of the next token
# From the same and the step's weights (R, N, S): which tokens may be chosen, and each prefix's `reached`.
Guard = Callable[[Tensor, Prefixes, Tensor], tuple[Tensor, Tensor]]
Recorder = Callable[[Step, Prefixes], None]  # is shown each step


class Intervention:
    """A change to the attention weights. This base class changes nothing; interventions.py has others."""

    def at(self, step: int, observed: bool = False) -> Edits:
        """Return each layer's edit for a step, counting from 0.

        If the step is `observed`, every layer must give its weights.
        """
        return lambda layer: self.edit(step, layer) or (observe if observed else None)

    def edit(self, step: int, layer: int) -> Edit | None:
        return None


UNCHANGED = Intervention()


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]  # END included, unless it was cut off
    log_probability: float

    @property
    def capped(self) -> bool:
        return self.tokens[-1] != END

    @property
    def ids(self) -> list[int]:
        """Return the tokens without the END token."""
        return self.tokens if self.capped else self.tokens[:-1]


@torch.inference_mode()
def decode(
    model: Seq2Seq,
    state: State,
    max_lengths: Tensor,
    choose: Chooser,
    intervention: Intervention = UNCHANGED,
    record: Recorder | None = None,
    guard: Guard | None = None,
) -> list[list[Decoded]]:
    """Run the decoder step by step until every translation has ended, or has reached its `max_lengths` (B,).

    `choose` picks the next tokens. The result has each sentence's translations, in the order in which they
    ended.
    """
    sentences = torch.arange(len(max_lengths), device=max_lengths.device)
    never_chosen = sentences.new_tensor(_NEVER_CHOSEN)
    zeros = torch.zeros_like(sentences)
    prefixes = Prefixes(sentences, zeros[:, None] + START, zeros.float(), ended=zeros, reached=zeros)
    results: list[list[Decoded]] = [[] for _ in sentences]
    while len(prefixes.sentences):
        step = model.step(
            prefixes.tokens[:, -1], state, intervention.at(prefixes.step, observed=bool(record or guard))
        )
        if record:
            record(step, prefixes)
        log_probabilities = step.logits.log_softmax(-1)  # (R, V)
        allowed, reached = log_probabilities.index_fill(1, never_chosen, -torch.inf), prefixes.reached
        if guard and step.weights is not None:
            allowed, reached = guard(allowed, prefixes, step.weights)
        tokens, chosen_parents = choose(allowed, prefixes)

        parents = (
            torch.arange(len(tokens), device=tokens.device) if chosen_parents is None else chosen_parents
        )
        sentences = prefixes.sentences[parents]
        written = torch.cat([prefixes.tokens[parents], tokens[:, None]], dim=1)
        totals = prefixes.log_probabilities[parents] + log_probabilities[parents, tokens]

        # A GPU must finish all its work before Python can learn a tensor's size, so we seldom ask for one.
        done = (tokens == END) | (prefixes.step + 1 >= max_lengths[sentences])
        going = (~done).nonzero()[:, 0]
        has_any_ended = len(going) < len(done)
        if has_any_ended:
            rows = done.nonzero()[:, 0]
            complete = sentences[rows].tolist(), written[rows, 1:].tolist(), totals[rows].tolist()
            for sentence, ids, total in zip(*complete, strict=True):
                results[sentence].append(Decoded(ids, total))

        ended = prefixes.ended.index_add(0, sentences, done.long())
        prefixes = Prefixes(sentences[going], written[going], totals[going], ended, reached[parents[going]])
        has_other_rows = has_any_ended or chosen_parents is not None
        state = step.state.select(parents[going]) if has_other_rows else step.state
    return results

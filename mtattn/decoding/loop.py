"""The loop that runs a decoder step by step. Searching, sampling, scoring and tracing all use it."""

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
    """The R unfinished translations of a batch, in the order of their sentences."""

    sentences: Tensor  # (R,): which of the batch's sentences each translates
    tokens: Tensor  # (R, T): START, then what it has written
    log_probabilities: Tensor  # (R,)
    ended: Tensor  # (B,): how many translations of each sentence are complete
    reached: Tensor  # (R,): the furthest source token that each has looked at, if a Guard keeps track of it

    @property
    def step(self) -> int:
        return self.tokens.shape[1] - 1


class Choice(NamedTuple):
    tokens: Tensor  # (R',): the tokens to write
    parents: Tensor | None = None  # (R',): the row that each token continues. None means its own row


Chooser = Callable[[Tensor, Prefixes], Choice]  # takes the log-probabilities (R, V) of the next token
# A Guard also takes the step's attention weights (R, N, S). It returns the log-probabilities with -inf for
# forbidden tokens, and each prefix's new `reached`.
Guard = Callable[[Tensor, Prefixes, Tensor], tuple[Tensor, Tensor]]
Recorder = Callable[[Step, Prefixes], None]  # is called with the results of each step


class Intervention:
    """A change to the attention weights during decoding. This base class changes nothing."""

    def at(self, step: int, observed: bool = False) -> Edits:
        """Return each layer's edit at this step. If they are `observed`, no layer may skip its weights."""
        return lambda layer: self.edit(step, layer) or (observe if observed else None)

    def edit(self, step: int, layer: int) -> Edit | None:
        return None


UNCHANGED = Intervention()


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]  # with END, unless the translation was cut off at the length limit
    log_probability: float

    @property
    def capped(self) -> bool:
        return self.tokens[-1] != END

    @property
    def ids(self) -> list[int]:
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
    """Translate a batch token by token, and return each sentence's translations in the order that they ended.

    `choose` picks the next tokens. A translation ends at END, or at its limit in `max_lengths` (B,). `record`
    is told of each step, and `guard` may forbid tokens.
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

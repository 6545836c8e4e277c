"""Find a translation by taking the likeliest token at each step."""

from dataclasses import dataclass

import torch
from torch import Tensor

from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.tokenizers import END, PAD, START, UNKNOWN

_NEVER_WRITTEN = [PAD, UNKNOWN, START]


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # without END
    capped: bool  # it was cut off before it wrote END


@torch.inference_mode()
def greedy_search(model: Seq2Seq, source: Tensor, lengths: Tensor, caps: Tensor) -> list[Hypothesis]:
    """Translate each source (B, S) into at most `caps` (B,) tokens."""
    state = model.start(source, lengths)
    written = source.new_full((len(source), int(caps.max())), END)  # (B, T)
    rows = torch.arange(len(source), device=source.device)  # the sentences that go on
    tokens = torch.full_like(rows, START)
    for step in range(written.shape[1]):
        logits, state = model.decoder.step(tokens, state)
        logits[:, _NEVER_WRITTEN] = -torch.inf
        tokens = logits.argmax(-1)
        written[rows, step] = tokens
        going = (tokens != END) & (step + 1 < caps[rows])
        if not going.any():
            break
        if not going.all():
            rows, tokens, state = rows[going], tokens[going], state.select(going)
    sentences = ([token for token in row if token != END] for row in written.tolist())
    return [Hypothesis(ids, len(ids) == cap) for ids, cap in zip(sentences, caps.tolist(), strict=True)]

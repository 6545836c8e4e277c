"""The encoder and the decoder together, and the batch of token ids that they take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from mtattn.config.schema import ResolvedModel
from mtattn.model.context import Attending
from mtattn.model.decoder import RecurrentDecoder
from mtattn.model.encoder import Encoder
from mtattn.model.protocol import Decoder, Edits, State, Step, unedited
from mtattn.model.transformer import TransformerDecoder
from mtattn.nn import Attention
from mtattn.text.tokenizers import END, PAD, START

DECODERS: dict[str, Callable[[ResolvedModel, int], Decoder[Any]]] = {
    "recurrent": RecurrentDecoder,
    "self-attention": TransformerDecoder,
}


Ids = Sequence[int]


@dataclass(frozen=True)
class Batch:
    """A batch of source sentences and their translations, as padded tensors of token ids."""

    source: Tensor  # (B, S): the sentence, then END
    lengths: Tensor  # (B,)
    previous: Tensor  # (B, T): START, then the translation
    target: Tensor  # (B, T): the translation, then END

    @property
    def real(self) -> Tensor:
        return self.target != PAD


class Seq2Seq(nn.Module):
    """The whole translation model: an encoder that reads a sentence, and a decoder that translates it."""

    def __init__(self, config: ResolvedModel, source_vocab_size: int, target_vocab_size: int) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config, source_vocab_size)
        self.decoder: Decoder[Any] = DECODERS[config.decoder](config, target_vocab_size)

    @property
    def attention(self) -> Attention | None:
        """Return the attention with which the decoder's top layer looks at the source, if it has one."""
        layers = [module.layer for module in self.modules() if isinstance(module, Attending)]
        return layers[-1] if layers else None

    def start(self, source: Tensor, lengths: Tensor) -> State:
        """Encode the source (B, S), and return the decoder's first state."""
        return self.decoder.start(self.encoder(source, lengths))

    def step(self, previous: Tensor, state: State, edits: Edits = unedited) -> Step:
        return self.decoder.step(previous, state, edits)

    def forward(self, batch: Batch) -> Tensor:
        """Return the logits (tokens, V) of all target tokens that are not padding."""
        features = self.decoder(batch.previous, self.start(batch.source, batch.lengths))  # (B, T, ·)
        real_rows = batch.real.flatten().nonzero()[:, 0]
        return self.decoder.output(features.flatten(0, 1).index_select(0, real_rows))


def source_tensors(sources: Sequence[Ids], device: torch.device) -> tuple[Tensor, Tensor]:
    """Return padded ids (B, S) and lengths (B,). END gives attention a place to look at the end."""
    source = _pad([[*ids, END] for ids in sources], device)
    return source, (source != PAD).sum(1)


def make_batch(sources: Sequence[Ids], targets: Sequence[Ids], device: torch.device) -> Batch:
    previous = _pad([[START, *ids] for ids in targets], device)
    target = _pad([[*ids, END] for ids in targets], device)
    return Batch(*source_tensors(sources, device), previous, target)


def _pad(rows: list[list[int]], device: torch.device) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows], device=device)

"""An attention map: where each token of a translation looked."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtattn.text.bilingual import Bilingual, joined_by, message

Weights = NDArray[np.float32]


@dataclass(frozen=True)
class Panel:
    """The weights of one head. Each row shows how much its token attended to the token of each column."""

    title: Bilingual  # empty if it is the only one
    row_pieces: list[str]  # tokens; one that begins a word has a space in front
    column_pieces: list[str]
    weights: Weights

    @property
    def rows(self) -> list[str]:
        return [*map(label, self.row_pieces)]

    @property
    def columns(self) -> list[str]:
        return [*map(label, self.column_pieces)]


@dataclass(frozen=True)
class AttentionMap:
    sentence: str
    translation: str
    source: list[str]  # tokens; one that begins a word has a space in front
    target: list[str]
    weights: Weights  # (N, T, S): the heads of all layers, from the lowest layer up
    layers: int = 1
    encoder_weights: Sequence[Weights] = ()  # (N, S, S) for each layer of self-attention
    decoder_weights: Sequence[Weights] = ()  # (N, T, T) likewise
    is_reference: bool = False  # the translation was given to the model, not written by it
    capped: bool = False  # it was cut off before the model ended it

    @cached_property
    def source_labels(self) -> list[str]:
        return [*map(label, self.source)]

    @property
    def target_labels(self) -> list[str]:
        return [*map(label, self.target)]

    @property
    def totals(self) -> list[float]:
        """Return each source token's attention weight, summed over all steps and averaged over the heads."""
        return self.weights.mean(0).sum(0).tolist()

    def sentence_of_tokens(self, sentences: Sequence[str]) -> list[int | None]:
        """Return the index of each source token's sentence. The end token and a prefix have None."""
        found = [int(row.argmax()) if row.any() else None for row in membership(self.source, sentences)]
        for token in reversed(range(len(found) - 1)):
            if not self.source[token].strip():  # A space alone belongs to the word after it.
                found[token] = found[token + 1]
        return found

    @property
    def panels(self) -> dict[Bilingual, list[Panel]]:
        """Return a panel for each head of each layer, by the kind of attention."""
        source, target = self.source, self.target
        kinds = {
            message("cross-attention"): (target, source, np.split(self.weights, self.layers)),
            message("encoder self-attention"): (source, source, self.encoder_weights),
            message("decoder self-attention"): (target, ["<s>", *target[:-1]], self.decoder_weights),
        }
        return {
            kind: [
                Panel(_title(layer, len(layers), head, len(heads)), rows, columns, weights)
                for layer, heads in enumerate(layers, 1)
                for head, weights in enumerate(heads, 1)
            ]
            for kind, (rows, columns, layers) in kinds.items()
            if layers
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source_labels,
            "target": self.target_labels,
            "weights": self.weights.tolist(),
            "translation": self.translation,
            "layers": self.layers,
            "encoder_weights": [each.tolist() for each in self.encoder_weights],
            "decoder_weights": [each.tolist() for each in self.decoder_weights],
        }


def membership(pieces: Sequence[str], texts: Sequence[str]) -> NDArray[np.float64]:
    """Return a matrix (tokens, texts) of which token is part of which typed text, by their common letters."""

    def letters(own: Sequence[str]) -> tuple[str, list[int]]:
        plain = [unicodedata.normalize("NFKD", "".join(one.split()).casefold()) for one in own]
        return "".join(plain), [number for number, one in enumerate(plain) for _ in one]

    (ours, tokens), (theirs, owners) = letters(pieces), letters(texts)
    member = np.zeros((len(pieces), len(texts)))
    for start, other_start, size in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        member[tokens[start : start + size], owners[other_start : other_start + size]] = 1
    return member


def _title(layer: int, layers: int, head: int, heads: int) -> Bilingual:
    parts = [message("layer {}", layer)] * (layers > 1) + [message("head {}", head)] * (heads > 1)
    return joined_by("{}, {}", parts)


def label(token: str) -> str:
    return token.strip() or "_"  # a token may be a space alone

"""Write the translation one token at a time."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mtattn.config.schema import ModelConfig
from mtattn.model.context import make_context
from mtattn.model.encoder import Encoded
from mtattn.model.recurrent import CELLS
from mtattn.nn import Memory


@dataclass(frozen=True)
class DecoderState:
    """All that the next step needs."""

    layers: list[Tensor]  # (B, H) each, from the bottom up
    memory: Memory

    @property
    def hidden(self) -> Tensor:
        """s: the top layer's state."""
        return self.layers[-1]

    def select(self, rows: Tensor, sentences: Tensor | None = None) -> "DecoderState":
        """Go on from these rows, and keep the memory of these sentences, or of all.

        A sentence may have several rows, one after another. They share its memory.
        """
        memory = self.memory if sentences is None else self.memory.select(sentences)
        return DecoderState([layer[rows] for layer in self.layers], memory)


class Decoder(nn.Module):
    """A recurrent network that consults the source before each token (Bahdanau et al. 2015).

    s_0 = tanh(W summary)
    c_t = context(s_{t-1}, source)
    s_t = cell([x_t; c_t], s_{t-1})           x_t is the embedding of the token before
    p_t = softmax(E norm(W [s_t; c_t; x_t]))  E is the embedding table, used a second time

    `norm` brings a vector to mean 0 and variance 1 (Ba et al. 2016). The customary tanh in its place
    learns more slowly, above all without attention.
    """

    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        word, context, state = config.embedding_size, config.context_size, config.decoder_size
        self.embedding = nn.Embedding(vocab_size, word)
        nn.init.normal_(self.embedding.weight, std=word**-0.5)  # so that the first logits have variance 1
        self.dropout = nn.Dropout(config.dropout)
        self.bridge = nn.Linear(context, state)
        widths = [word + context] + [state] * (config.layers - 1)
        self.cells = nn.ModuleList(CELLS[config.cell](width, state) for width in widths)
        self.readout = nn.Linear(state + context + word, word)
        self.norm = nn.LayerNorm(word, elementwise_affine=False)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        # Built last, so that one seed gives every kind the same first weights in all the other parts.
        self.context = make_context(config)

    def start(self, encoded: Encoded) -> DecoderState:
        first = self.bridge(encoded.summary).tanh()
        return DecoderState([first] * len(self.cells), self.context.remember(encoded))

    def step(self, previous: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """From the tokens just written (B,), the next token's logits (B, V) and the new state."""
        word = self._embed(previous)
        context, state = self._advance(word, state)
        return self.logits(self._features(state.hidden, context, word)), state

    def forward(self, previous: Tensor, state: DecoderState) -> Tensor:
        """Teacher forcing: feed the reference's tokens (B, T), and return each step's features (B, T, H)."""
        words = self._embed(previous)
        hiddens, contexts = [], []
        for word in words.unbind(1):
            context, state = self._advance(word, state)
            hiddens.append(state.hidden)
            contexts.append(context)
        return self._features(torch.stack(hiddens, 1), torch.stack(contexts, 1), words)

    def logits(self, features: Tensor) -> Tensor:
        """Score every token of the vocabulary: (..., H) to (..., V)."""
        return nn.functional.linear(features, self.embedding.weight, self.output_bias)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens))

    def _advance(self, word: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        context = self.context(state.hidden, state.memory)  # c_t, asked for with s_{t-1}
        layers: list[Tensor] = []
        for cell, before in zip(self.cells, state.layers, strict=True):
            below = self.dropout(layers[-1]) if layers else torch.cat([word, context], dim=-1)
            layers.append(cell(below, before))
        return context, DecoderState(layers, state.memory)

    def _features(self, hidden: Tensor, context: Tensor, word: Tensor) -> Tensor:
        return self.dropout(self.norm(self.readout(torch.cat([hidden, context, word], dim=-1))))

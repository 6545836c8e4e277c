"""Write the translation one token at a time."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mtattn.config.schema import ResolvedModel
from mtattn.model.context import make_context
from mtattn.model.encoder import Encoded
from mtattn.model.lexical import attended_words, remember_words
from mtattn.model.protocol import Decoder, Edit, Edits, Step, observe, unedited
from mtattn.model.recurrent import CellState, first_state, make_cell, next_state
from mtattn.nn import Memory


@dataclass(frozen=True)
class RecurrentState:
    layers: list[CellState]  # from the bottom up
    context: Tensor  # (B, H): the context vector c
    memory: Memory
    words: Memory | None  # the source's embeddings, if the model has a lexical path

    @property
    def hidden(self) -> Tensor:
        """Return s, the top layer's state (B, H)."""
        return self.layers[-1][0]

    def select(self, rows: Tensor) -> "RecurrentState":
        layers = [tuple(part.index_select(0, rows) for part in layer) for layer in self.layers]
        words = self.words and self.words.select(rows)
        return RecurrentState(layers, self.context.index_select(0, rows), self.memory.select(rows), words)


class RecurrentDecoder(Decoder[RecurrentState]):
    """A recurrent decoder that gets a context vector from the source sentence before it writes each token.

    At step t, s_t is the hidden state, c_t the context vector, and x_t the embedding of the previous token.
    The decoder starts from the encoder's summary of the source: s_0 = tanh(W summary) and c_0 = summary. The
    setting `model.query` chooses which hidden state is the query for the context:

        previous (Bahdanau et al. 2015)       current (Luong et al. 2015)
        c_t = context(s_{t-1})                s_t = cell([x_t; c_{t-1}], s_{t-1})
        s_t = cell([x_t; c_t], s_{t-1})       c_t = context(s_t)

    `cell` is the recurrent cell, such as a GRU, and [a; b] concatenates vectors. The probabilities of the
    next token are p_t = softmax(output([s_t; c_t; x_t])). `model.lexical` adds a fourth part: see lexical.py.
    """

    def __init__(self, config: ResolvedModel, vocab_size: int) -> None:
        word, context, state = config.embedding_size, config.context_size, config.decoder_size
        features = state + context + word + (word if config.lexical else 0)
        super().__init__(vocab_size, word, features, config.dropout)
        self.config = config
        self.bridge = nn.Linear(context, state)
        widths = [word + context] + [state] * (config.layers - 1)
        self.cells = nn.ModuleList(make_cell(config.cell, width, state) for width in widths)
        # Built last, so that with one seed, the other layers start the same for every kind of attention.
        self.context = make_context(config)

    def start(self, encoded: Encoded) -> RecurrentState:
        seed = self.bridge(encoded.summary)
        layers = [first_state(cell, seed) for cell in self.cells]
        words = remember_words(encoded, self.config) if self.config.lexical else None
        return RecurrentState(layers, encoded.summary, self.context.remember(encoded), words)

    def step(self, previous: Tensor, state: RecurrentState, edits: Edits = unedited) -> Step:
        word = self._embed(previous)
        weights, state = self._advance(word, state, edits(0))
        features = [state.hidden, state.context, word]
        if state.words:
            features.append(attended_words(state.words, [weights])[:, 0])
        logits = self.output(torch.cat(features, dim=-1))
        return Step(logits, None if weights is None else weights[:, :, 0], state)

    def forward(self, previous: Tensor, state: RecurrentState) -> Tensor:
        """Return the features of each step of a known translation (B, T), which is embedded at once."""
        words = self._embed(previous)  # (B, T, H)
        hiddens, contexts, all_weights = [], [], []
        for word in words.unbind(1):
            weights, state = self._advance(word, state)
            hiddens.append(state.hidden)
            contexts.append(state.context)
            all_weights.append(weights)
        features = [torch.stack(hiddens, 1), torch.stack(contexts, 1), words]
        if state.words:
            features.append(attended_words(state.words, all_weights))
        return torch.cat(features, dim=-1)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens))

    def _advance(
        self, word: Tensor, state: RecurrentState, edit: Edit | None = None
    ) -> tuple[Tensor | None, RecurrentState]:
        """Take one step from `word`, the previous token's embedding. Return the weights and the new state."""
        edit = edit or (observe if state.words else None)  # The lexical path needs the weights.
        if self.config.query == "previous":
            contexts, weights, memory = self.context(state.hidden.unsqueeze(1), state.memory, edit)
            context = contexts.squeeze(1)
            layers = self._update(word, context, state.layers)
        else:
            layers = self._update(word, state.context, state.layers)
            new_hidden = layers[-1][0]
            contexts, weights, memory = self.context(new_hidden.unsqueeze(1), state.memory, edit)
            context = contexts.squeeze(1)
        return weights, RecurrentState(layers, context, memory, state.words)

    def _update(self, word: Tensor, context: Tensor, before: list[CellState]) -> list[CellState]:
        """Run each layer's cell once. The lowest reads the word and the context."""
        layers: list[CellState] = []
        for cell, state in zip(self.cells, before, strict=True):
            inputs = self.dropout(layers[-1][0]) if layers else torch.cat([word, context], dim=-1)
            layers.append(next_state(cell, inputs, state))
        return layers

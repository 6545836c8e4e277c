"""Write the translation one token at a time."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mtattn.config.resolved import ResolvedModel
from mtattn.kernels import Dropout, Linear, linear
from mtattn.model.context import make_context
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Edit, Edits, Step, unedited, without_padding
from mtattn.model.recurrent import CellState, first_state, make_cell, next_state
from mtattn.nn import Memory


@dataclass(frozen=True)
class RecurrentState:
    layers: list[CellState]  # from the bottom up
    context: Tensor  # (B, H): c
    memory: Memory

    @property
    def hidden(self) -> Tensor:
        """s: the top layer's state (B, H)."""
        return self.layers[-1][0]

    def select(self, rows: Tensor) -> "RecurrentState":
        layers = [tuple(part.index_select(0, rows) for part in layer) for layer in self.layers]
        return RecurrentState(layers, self.context.index_select(0, rows), self.memory.select(rows))


class RecurrentDecoder(nn.Module):
    """A recurrent network that consults the source before each token.

    It starts from s_0 = tanh(W summary) and c_0 = summary. x_t is the embedding of the token before.
    `model.query` chooses which state asks for the context:

        previous (Bahdanau et al. 2015)       current (Luong et al. 2015)
        c_t = context(s_{t-1})                s_t = cell([x_t; c_{t-1}], s_{t-1})
        s_t = cell([x_t; c_t], s_{t-1})       c_t = context(s_t)

    Then p_t = softmax(E norm(W [s_t; c_t; x_t])), where E is the embedding table, used a second time.
    `norm` brings a vector to mean 0 and variance 1 (Ba et al. 2016). The customary tanh in its place
    learns more slowly, above all without attention.
    """

    def __init__(self, config: ResolvedModel, vocab_size: int) -> None:
        super().__init__()
        word, context, state = config.embedding_size, config.context_size, config.decoder_size
        self.query = config.query
        self.embedding = nn.Embedding(vocab_size, word)
        nn.init.normal_(self.embedding.weight, std=word**-0.5)  # so that the first logits have variance 1
        self.dropout = Dropout(config.dropout)
        self.bridge = Linear(context, state)
        widths = [word + context] + [state] * (config.layers - 1)
        self.cells = nn.ModuleList(make_cell(config.cell, width, state) for width in widths)
        self.readout = Linear(state + context + word, word)
        self.norm = nn.LayerNorm(word, elementwise_affine=False)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        # Built last, so that one seed gives every kind the same first weights in all the other parts.
        self.context = make_context(config)

    def start(self, encoded: Encoded) -> RecurrentState:
        seed = self.bridge(encoded.summary)
        layers = [first_state(cell, seed) for cell in self.cells]
        return RecurrentState(layers, encoded.summary, self.context.remember(encoded))

    def step(self, previous: Tensor, state: RecurrentState, edits: Edits = unedited) -> Step:
        word = self._embed(previous)
        weights, state = self._advance(word, state, edits(0))
        logits = self._predict(torch.cat([state.hidden, state.context, word], dim=-1))
        return Step(logits, None if weights is None else weights[:, :, 0], state)

    def forward(self, previous: Tensor, state: RecurrentState, real: Tensor) -> Tensor:
        """The same steps. The tokens are known, so embedding and predicting can be done for all at once."""
        words, hiddens, contexts = self._embed(previous), [], []  # (B, T, H)
        for word in words.unbind(1):
            _, state = self._advance(word, state)
            hiddens.append(state.hidden)
            contexts.append(state.context)
        joined = torch.cat([torch.stack(hiddens, 1), torch.stack(contexts, 1), words], dim=-1)
        return self._predict(without_padding(joined, real))

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens))

    def _advance(
        self, word: Tensor, state: RecurrentState, edit: Edit | None = None
    ) -> tuple[Tensor | None, RecurrentState]:
        """The recurrence: from x_t and the state after step t - 1, the weights and the state after step t."""
        if self.query == "previous":
            context, weights = self._attend(state.hidden, state.memory, edit)
            layers = self._update(word, context, state.layers)
        else:
            layers = self._update(word, state.context, state.layers)
            context, weights = self._attend(layers[-1][0], state.memory, edit)
        memory = state.memory if weights is None else state.memory.after(weights)
        return weights, RecurrentState(layers, context, memory)

    def _attend(self, query: Tensor, memory: Memory, edit: Edit | None) -> tuple[Tensor, Tensor | None]:
        contexts, weights = self.context(query.unsqueeze(1), memory, edit)
        return contexts.squeeze(1), weights

    def _update(self, word: Tensor, context: Tensor, before: list[CellState]) -> list[CellState]:
        """The lowest cell reads [x; c], and each other cell reads the one below."""
        layers: list[CellState] = []
        for cell, state in zip(self.cells, before, strict=True):
            inputs = self.dropout(layers[-1][0]) if layers else torch.cat([word, context], dim=-1)
            layers.append(next_state(cell, inputs, state))
        return layers

    def _predict(self, joined: Tensor) -> Tensor:
        """From [s; c; x], a score for every token of the vocabulary (·, V)."""
        features = self.dropout(self.norm(self.readout(joined)))
        return linear(features, self.embedding.weight, self.output_bias)

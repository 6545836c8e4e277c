"""A decoder with no recurrence (Vaswani et al. 2017). With a self-attention encoder, it is a Transformer."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mtattn.config.resolved import ResolvedModel
from mtattn.kernels import Dropout, Linear, linear
from mtattn.model.context import Attending, make_context
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Edit, Edits, Step, unedited, without_padding
from mtattn.model.self_attention import SelfAttentionInput, feed_forward, self_attention
from mtattn.nn import Attention, Memory
from mtattn.nn.memory import takes_history


@dataclass(frozen=True)
class LayerTrace:
    """What a layer did in its last call, for maps and for `explain`."""

    self_weights: Tensor  # (B, N, Q, T)
    queries: Tensor  # (B, Q, H), for the source
    contexts: Tensor  # (B, Q, H)
    weights: Tensor | None  # (B, N, Q, S)
    outputs: Tensor  # (B, Q, H)


@dataclass(frozen=True)
class LayerState:
    source: Memory
    # The cache: the keys and values (B, N, T, H) of the tokens so far. No later token can change them.
    cache: tuple[Tensor, ...] = ()
    trace: LayerTrace | None = None


@dataclass(frozen=True)
class TransformerState:
    layers: list[LayerState]

    @property
    def written(self) -> int:
        return cache[0].shape[2] if (cache := self.layers[0].cache) else 0

    def select(self, rows: Tensor) -> "TransformerState":
        return TransformerState(
            [
                LayerState(each.source.select(rows), tuple(part.index_select(0, rows) for part in each.cache))
                for each in self.layers
            ]
        )


class DecoderLayer(nn.Module):
    """y = norm(x + attention to x so far), z = norm(y + context(y)), then norm(z + W_2 relu(W_1 z))."""

    def __init__(self, config: ResolvedModel) -> None:
        super().__init__()
        self.attention, self.feed_forward = self_attention(config, cached=True), feed_forward(config)
        self.norms = nn.ModuleList(nn.LayerNorm(config.decoder_size) for _ in range(3))
        self.dropout = Dropout(config.dropout)
        self.context = make_context(config)

    def forward(self, x: Tensor, state: LayerState, edit: Edit | None) -> tuple[Tensor, LayerState]:
        """For the next Q tokens (B, Q, H): one in decoding, and all of them in training."""
        new = self.attention.remember(keys=x, values=x)
        keys, values = new.keys, new.values
        if state.cache:
            keys, values = torch.cat([state.cache[0], keys], 2), torch.cat([state.cache[1], values], 2)
        asking, known = x.shape[1], keys.shape[2]
        causal = x.new_ones(asking, known, dtype=torch.bool).tril(known - asking)  # none sees a later token
        attended, self_weights = self.attention.attend(x, Memory(keys, values, causal))
        y = self.norms[0](x + self.dropout(attended))
        contexts, weights = self.context(y, state.source, edit)
        z = self.norms[1](y + self.dropout(contexts))
        outputs = self.norms[2](z + self.dropout(self.feed_forward(z)))
        source = state.source if weights is None or asking > 1 else state.source.after(weights)
        return outputs, LayerState(
            source, (keys, values), LayerTrace(self_weights, y, contexts, weights, outputs)
        )


class TransformerDecoder(nn.Module):
    """p_t = softmax(E norm(W s_t)), where s_t is the top layer's output and E the embedding table."""

    def __init__(self, config: ResolvedModel, vocab_size: int) -> None:
        super().__init__()
        word = config.embedding_size
        self.embedding = nn.Embedding(vocab_size, word)
        nn.init.normal_(self.embedding.weight, std=word**-0.5)  # so that the first logits have variance 1
        self.input = SelfAttentionInput(config)
        self.readout = Linear(config.decoder_size, word)
        self.norm = nn.LayerNorm(word, elementwise_affine=False)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.layers))

    def start(self, encoded: Encoded) -> TransformerState:
        layers = (each for each in self.layers if isinstance(each, DecoderLayer))
        return TransformerState([LayerState(each.context.remember(encoded)) for each in layers])

    def step(self, previous: Tensor, state: TransformerState, edits: Edits = unedited) -> Step:
        outputs, state = self._advance(previous[:, None], state, edits)
        weights = [
            each.trace.weights for each in state.layers if each.trace and each.trace.weights is not None
        ]
        return Step(self._predict(outputs[:, 0]), torch.cat(weights, 1)[:, :, 0] if weights else None, state)

    def forward(self, previous: Tensor, state: TransformerState, real: Tensor) -> Tensor:
        """No position waits for another's result, so all go at once: unless attention has a history."""
        pieces = []
        for tokens in previous.split(1 if self._may_have_history() else previous.shape[1], 1):
            outputs, state = self._advance(tokens, state, unedited)
            pieces.append(outputs)
        return self._predict(without_padding(torch.cat(pieces, 1), real))

    def _advance(
        self, tokens: Tensor, state: TransformerState, edits: Edits
    ) -> tuple[Tensor, TransformerState]:
        x, _ = self.input(self.embedding(tokens), None, state.written)
        layers = []
        for number, (layer, before) in enumerate(zip(self.layers, state.layers, strict=True)):
            x, after = layer(x, before, edits(number))
            layers.append(after)
        return x, TransformerState(layers)

    def _predict(self, outputs: Tensor) -> Tensor:
        return linear(self.norm(self.readout(outputs)), self.embedding.weight, self.output_bias)

    def _may_have_history(self) -> bool:
        layers = (each.layer for each in self.modules() if isinstance(each, Attending))
        return any(type(each).attend is not Attention.attend or takes_history(each.score) for each in layers)

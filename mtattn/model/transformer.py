"""A decoder with no recurrence (Vaswani et al. 2017). With a self-attention encoder, it is a Transformer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from mtattn.config.schema import ResolvedModel
from mtattn.model.context import make_context
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Decoder, Edit, Edits, Step, unedited
from mtattn.model.self_attention import SelfAttentionInput, feed_forward, self_attention
from mtattn.nn import Memory


@dataclass(frozen=True)
class LayerTrace:
    """What a layer computed in its last call, kept for maps and for `explain`."""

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

    def select(self, rows: Tensor) -> "LayerState":
        cache = tuple(part.index_select(0, rows) for part in self.cache)
        return LayerState(self.source.select(rows), cache)


@dataclass(frozen=True)
class TransformerState:
    layers: list[LayerState]
    written: int = 0  # tokens so far

    def select(self, rows: Tensor) -> "TransformerState":
        return TransformerState([layer.select(rows) for layer in self.layers], self.written)


class DecoderLayer(nn.Module):
    """One layer of a Transformer's decoder: self-attention, source attention, then a feed-forward network.

    For the input x, it computes y = norm(x + attention to x so far), then z = norm(y + context(y)), and
    outputs norm(z + W_2 relu(W_1 z)). `context` reads the source sentence, `norm` is layer normalisation, and
    W_1 and W_2 are linear layers.
    """

    def __init__(self, config: ResolvedModel) -> None:
        super().__init__()
        self.attention = self_attention(config, cached=True)
        self.feed_forward = feed_forward(config)
        self.norms = nn.ModuleList(nn.LayerNorm(config.decoder_size) for _ in range(3))
        self.dropout = nn.Dropout(config.dropout)
        self.context = make_context(config)

    def forward(self, x: Tensor, state: LayerState, edit: Edit | None) -> tuple[Tensor, LayerState]:
        """Run the layer on `x` (B, Q, H), which is one token in decoding and a whole sentence in training."""
        new = self.attention.remember(keys=x, values=x)
        keys, values = new.keys, new.values
        if state.cache:
            old_keys, old_values = state.cache
            keys = torch.cat([old_keys, keys], dim=2)
            values = torch.cat([old_values, values], dim=2)
        Q, K = x.shape[1], keys.shape[2]
        causal = x.new_ones(Q, K, dtype=torch.bool).tril(K - Q)  # no token sees a later one
        attended, self_weights = self.attention.attend(x, Memory(keys, values, causal))
        y = self.norms[0](x + self.dropout(attended))
        contexts, weights, source = self.context(y, state.source, edit)
        z = self.norms[1](y + self.dropout(contexts))
        outputs = self.norms[2](z + self.dropout(self.feed_forward(z)))
        trace = LayerTrace(self_weights, y, contexts, weights, outputs)
        return outputs, LayerState(source, (keys, values), trace)


class TransformerDecoder(Decoder[TransformerState]):
    """The decoder of a Transformer: a stack of layers that predicts the next token of a translation.

    At step t, the probabilities are p_t = softmax(output(s_t)), where s_t is the top layer's output.
    """

    def __init__(self, config: ResolvedModel, vocab_size: int) -> None:
        super().__init__(vocab_size, config.embedding_size, feature_size=config.decoder_size, dropout=0)
        self.input = SelfAttentionInput(config)
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.layers))

    def start(self, encoded: Encoded) -> TransformerState:
        layers = cast(Iterable[DecoderLayer], self.layers)
        return TransformerState([LayerState(layer.context.remember(encoded)) for layer in layers])

    def step(self, previous: Tensor, state: TransformerState, edits: Edits = unedited) -> Step:
        outputs, state = self._advance(previous[:, None], state, edits)
        traces = [layer.trace for layer in state.layers if layer.trace]
        by_layer = [trace.weights for trace in traces if trace.weights is not None]
        weights = torch.cat(by_layer, dim=1)[:, :, 0] if by_layer else None
        return Step(self.output(outputs[:, 0]), weights, state)

    def forward(self, previous: Tensor, state: TransformerState) -> Tensor:
        """Compute all positions of a known translation at once, since none needs an earlier prediction."""
        outputs, _ = self._advance(previous, state, unedited)
        return outputs

    def _advance(
        self, tokens: Tensor, state: TransformerState, edits: Edits
    ) -> tuple[Tensor, TransformerState]:
        x, _ = self.input(self.embedding(tokens), None, state.written)
        layers = []
        for number, (layer, before) in enumerate(zip(self.layers, state.layers, strict=True)):
            x, after = layer(x, before, edits(number))
            layers.append(after)
        return x, TransformerState(layers, state.written + tokens.shape[1])

"""What the decoder sees of the source at each step: the only part that `model.attention` changes."""

from contextlib import suppress
from pkgutil import resolve_name
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mtattn.config.kinds import ATTENTION_KINDS
from mtattn.config.schema import ModelConfig
from mtattn.errors import UserError
from mtattn.model.custom import custom_attention
from mtattn.model.encoder import Encoded
from mtattn.model.protocol import Edit, observe
from mtattn.nn import Attention, Memory
from mtattn.nn.attention import average_values
from mtattn.nn.memory import HistoryNeeded


class Context(NamedTuple):
    vectors: Tensor  # (B, Q, H): the context vector c for each query
    weights: Tensor | None  # (B, N, Q, S)
    memory: Memory  # for the next step


class Summary(nn.Module):
    """Gives the decoder the same context vector at every step, in a model without attention.

    That vector is the encoder's summary of the whole source sentence (Cho et al. 2014).
    """

    def remember(self, encoded: Encoded) -> Memory:
        only = encoded.summary[:, None, None]  # (B, 1, 1, H): a memory with a single entry
        return Memory(keys=only, values=only)

    def forward(self, queries: Tensor, memory: Memory, edit: Edit | None = None) -> Context:
        return Context(memory.values.squeeze(1), None, memory)


class Attending(nn.Module):
    """Gives the decoder a new context vector c at every step, by attention over the source sentence.

    c = Σ a_i h_i is a weighted average of the encoder's states h_i. The weights are a = softmax(score(s,
    h_i)), where s is the decoder's state.
    """

    def __init__(self, layer: Attention) -> None:
        super().__init__()
        self.layer = layer

    def remember(self, encoded: Encoded) -> Memory:
        return self.layer.remember(keys=encoded.states, values=encoded.states, valid_lens=encoded.lengths)

    def forward(self, queries: Tensor, memory: Memory, edit: Edit | None = None) -> Context:
        """Attend to the source with the decoder's states (B, Q, H). `edit` replaces the weights.

        Q is 1, unless a Transformer is training on whole sentences.
        """
        if edit is None and (contexts := self.layer.attend_without_weights(queries, memory)) is not None:
            return Context(contexts, None, memory)
        if queries.shape[1] > 1:
            return self._whole_sentence(queries, memory)
        contexts, weights = self.layer.attend(queries, memory)
        if edit is not None and edit is not observe:
            self._require_average(contexts, weights, memory)
            assert memory.mask is not None
            weights = edit(weights, memory.mask)
            contexts = self.layer.W_o(average_values(weights, memory))
        return Context(contexts, weights, memory.after(weights))

    def _whole_sentence(self, queries: Tensor, memory: Memory) -> Context:
        """Answer the queries of all steps at once or, if the layer needs its history, one by one."""
        if type(self.layer).attend is Attention.attend:  # another `attend` may expect a single query
            with suppress(HistoryNeeded):
                contexts, weights = self.layer.attend(queries, memory.without_history())
                return Context(contexts, weights, memory)
        all_contexts, all_weights = [], []
        for query in queries.split(1, dim=1):
            contexts, weights = self.layer.attend(query, memory)
            memory = memory.after(weights)
            all_contexts.append(contexts)
            all_weights.append(weights)
        return Context(torch.cat(all_contexts, dim=1), torch.cat(all_weights, dim=2), memory)

    def _require_average(self, contexts: Tensor, weights: Tensor, memory: Memory) -> None:
        """Refuse a layer whose output is not the average by its weights, since those cannot be replaced."""
        average = self.layer.W_o(average_values(weights, memory))
        if average.shape != contexts.shape or not torch.allclose(average, contexts, atol=1e-4):
            raise UserError("this layer's output is not the average by its weights, so none can be replaced.")


def make_context(config: ModelConfig) -> Summary | Attending:
    if config.attention in config.own_classes:
        return Attending(custom_attention(config))
    kind = ATTENTION_KINDS[config.attention]
    if kind is None:
        return Summary()
    arguments = {name: getattr(config, setting) for name, setting in kind.arguments.items()}
    layer = resolve_name(kind.path)(
        query_size=config.decoder_size,
        key_size=config.context_size,
        hidden_size=config.attention_size,
        **arguments,
    )
    return Attending(layer)

"""The decoder's loop under teacher forcing, for one GRU layer."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from mtattn.fast.gru import Recurrence, Steps, in_float32, input_order, sum_biases
from mtattn.fast.scores import AdditiveScores, DotScores
from mtattn.model.context import Summary
from mtattn.model.decoder import Decoder
from mtattn.model.encoder import Encoded
from mtattn.nn import AdditiveAttention, DotAttention, MultiHeadAttention


def covers(decoder: Decoder) -> bool:
    """A subclass may have changed anything, so the types must match exactly."""
    context = getattr(decoder.context, "layer", decoder.context)
    known = (Summary, AdditiveAttention, DotAttention, MultiHeadAttention)
    return [*map(type, decoder.cells)] == [nn.GRUCell] and type(context) in known


def unroll(decoder: Decoder, encoded: Encoded, words: Tensor) -> tuple[Tensor, Tensor]:
    """From the embedded previous tokens (T, B, H), each step's state and context, (T, B, H) both."""
    weight_ih, weight_hh, bias_ih, bias_hh = decoder.cells[0].parameters()
    bias, bias_n = sum_biases(bias_ih, bias_hh)
    of_word, of_context = input_order(weight_ih).split([words.shape[2], encoded.summary.shape[1]], 1)
    inputs, state = linear(words, of_word, bias), decoder.start(encoded)
    if isinstance(decoder.context, Summary):
        inputs = inputs + linear(encoded.summary, of_context)
        states = Recurrence.apply(inputs[:, None], bias_n[None], state.hidden[None], weight_hh[None])
        return states.squeeze(1), encoded.summary.expand(len(words), -1, -1)

    layer, memory = decoder.context.layer, state.memory
    keys, values = memory.keys.flatten(0, 1), memory.values.flatten(0, 1)  # (B·N, S, H)
    assert memory.mask is not None
    mask = memory.mask.expand(-1, layer.heads, -1, -1).flatten(0, 1)
    padding = keys.new_zeros(mask.shape).masked_fill_(~mask, -torch.inf)  # END is always there to attend to
    if isinstance(layer, AdditiveAttention):
        scale, keys, vector = 2.0, 2 * keys, 2 * layer.w_v.weight[0]
    else:
        scale, vector = keys.shape[2] ** -0.5 if layer.scaled else 1.0, None
    if isinstance(layer.W_o, nn.Linear):
        of_context = of_context @ layer.W_o.weight  # so that the loop needs only the heads' averages
    of_state = torch.cat([weight_hh, scale * layer.W_q.get_parameter("weight")])
    states, averages = AttendingRecurrence.apply(
        inputs, bias_n, state.hidden, of_state, of_context, keys, values, vector, padding
    )
    return states, layer.W_o(averages)


class AttendingRecurrence(torch.autograd.Function):
    @staticmethod
    @in_float32
    def forward(
        ctx: Any,
        inputs: Tensor,  # (T, B, 3H)
        bias: Tensor,
        first: Tensor,
        of_state: Tensor,  # the GRU's rows, then the query's
        of_context: Tensor,
        keys: Tensor,
        values: Tensor,
        vector: Tensor | None,  # of additive attention
        padding: Tensor,  # (B·N, 1, S): 0 or -inf
    ) -> tuple[Tensor, Tensor]:
        length, batch, _ = inputs.shape
        steps = Steps(inputs, bias, first, extra=len(of_state) - inputs.shape[2])
        scores = (DotScores if vector is None else AdditiveScores)(keys, padding, vector, length)
        by_head = values.new_empty(length, len(values), 1, values.shape[2])
        contexts, queries = by_head.view(length, batch, -1), steps.sums[..., 4 * steps.width :]
        state_across, context_across, weights = of_state.T.contiguous(), of_context.T.contiguous(), []
        for t, (query, heads, context) in enumerate(zip(queries, by_head, contexts, strict=True)):
            steps.of_state[t].addmm_(steps.s[t], state_across)
            weights.append(scores.forward(t, query.reshape(len(keys), 1, -1)).softmax(2))
            torch.bmm(weights[t], values, out=heads)
            steps.of_input[t].addmm_(context, context_across)
            steps.advance(t)
        ctx.kept = steps, scores, weights, by_head, of_state, of_context, values
        return steps.states[1:], contexts

    @staticmethod
    def backward(ctx: Any, d_states: Tensor, d_contexts: Tensor) -> tuple[Tensor | None, ...]:
        steps, scores, weights, by_head, of_state, of_context, values = ctx.kept
        del ctx.kept  # the buffers are overwritten, so there can be no second pass
        (length, batch, width), rows = d_states.shape, len(values)
        d_queries = steps.sums[..., 4 * width :]
        queries = d_queries.clone().view(length, rows, -1).transpose(0, 1)
        d_contexts = d_contexts.clone(memory_format=torch.contiguous_format)
        d_by_head, across, d_scores = d_contexts.view_as(by_head), values.mT.contiguous(), []
        steps.turn_back(d_states)
        for t, (d_query, d_heads, d_context) in reversed(
            [*enumerate(zip(d_queries, d_by_head, d_contexts, strict=True))]
        ):
            steps.retreat(t)
            d_context.addmm_(steps.of_input[t], of_context)
            weighed = torch.bmm(d_heads, across).mul_(weights[t])
            d_scores.append(weighed.addcmul_(weights[t], weighed.sum(2, keepdim=True), value=-1))  # softmax
            d_query.copy_(scores.backward(t, d_scores[-1]).view(batch, -1))
            steps.d_s[t].addmm_(steps.of_state[t], of_state)

        sums = steps.sums.flatten(0, 1)
        d_keys, d_vector = scores.finish(queries, torch.cat(d_scores[::-1], 1))
        return (
            steps.sums[..., : 3 * width],
            sums[:, 3 * width : 4 * width].sum(0),
            steps.d_states[0],
            torch.mm(sums[:, width:].T, steps.states[:-1].flatten(0, 1)),
            torch.mm(sums[:, : 3 * width].T, by_head.view(length * batch, -1)),
            d_keys,
            torch.cat(weights, 1).mT @ d_by_head[:, :, 0].transpose(0, 1),
            d_vector,
            None,
        )

"""One step of attention in numbers, in the order of the formulas."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from mtattn.analysis.trace import Tracer
from mtattn.errors import UserError, counted
from mtattn.metrics.alignment import label
from mtattn.model.decoder import RecurrentState
from mtattn.model.protocol import Step
from mtattn.model.transformer import TransformerState
from mtattn.nn import (
    AdditiveAttention,
    Attention,
    DotAttention,
    LinearAttention,
    LocalAttention,
    Memory,
    MultiHeadAttention,
)
from mtattn.nn.memory import history_for
from mtattn.render.walkthrough import Quantity, Walkthrough

DescribeAttention = Callable[[str, Tensor, Memory, Tensor, Tensor | None], list[Quantity]]

_LIKELIEST = 5
_FORCED = "You forced these, so they are not the softmax of the scores."
_SOFTMAX = "a = softmax(scores) over the keys in the mask. They sum to 1."
_LINEAR = "a = φ(q) · φ(k), divided by its sum over the keys. The model gets the same context without them."
_ADDITIVE = "w_v · tanh(q + k): one number for each pair."


@torch.inference_mode()
def explain_example() -> Walkthrough:
    """Additive attention with random weights, small enough to check with a calculator."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        layer = AdditiveAttention(query_size=4, key_size=4, hidden_size=4)
        for parameter in layer.parameters():
            parameter.normal_()
        queries, keys, values = torch.randn(1, 2, 4), torch.randn(1, 3, 4), torch.randn(1, 3, 3)
    memory = layer.remember(keys, values, valid_lens=torch.tensor([[3, 2]]))
    asking, offered = ["query 1", "query 2"], ["key 1", "key 2", "key 3"]
    quantities = [
        _rows("queries", "What is being looked for.", queries, asking),
        _rows("keys", "What each position offers to be found by.", keys, offered),
        _rows("values", "What each position hands over when it is found.", values, offered),
        *_attention(layer, queries, memory, *layer.attend(queries, memory), asking, offered),
    ]
    title = "Additive attention with 2 queries, 3 keys, random weights and the valid lengths [[3, 2]]."
    return Walkthrough(title, quantities)


@torch.inference_mode()
def explain_step(
    tracer: Tracer, source: list[int], target: list[int], step: int, forced: bool = False
) -> Walkthrough:
    """The step, counted from 1, at which the model writes that token of `target`."""
    if step > len(target):
        raise UserError(
            f"--step is {step}, but this translation takes {counted(len(target), 'step')}. Lower it."
        )
    model, tokenizers = tracer.model, tracer.tokenizers
    _, _, encoded, steps = tracer.walk(source, target[:step])
    logits, _, after = steps[-1]
    before = steps[-2].state if step > 1 else model.decoder.start(encoded)
    words = [*map(label, tokenizers.source.pieces(source))]
    written = tokenizers.target.pieces(target[: step - 1])

    def describe_attention(
        asks: str, query: Tensor, memory: Memory, context: Tensor, weights: Tensor | None
    ) -> list[Quantity]:
        if model.attention is None or weights is None:
            meaning = "No attention, so no query, keys or weights: c is the encoder's summary, at every step."
            return [_rows("context", meaning, context[:, 0], ["c"])]
        return [
            _rows("queries", asks, query, ["s"]),
            _rows("keys", "The encoder's states h_i. They are the values too.", encoded.states, words),
            *_attention(model.attention, query, memory, context, weights, ["s"], words),
        ]

    if isinstance(after, TransformerState):
        assert isinstance(before, TransformerState)
        quantities = _transformer_step(before, after, [*map(label, written)], describe_attention)
    else:
        assert isinstance(before, RecurrentState)
        quantities = _recurrent_step(
            before, steps[-1], step, model.config.query == "current", describe_attention
        )
    if forced:
        quantities = [replace(q, meaning=_FORCED) if q.name == "weights" else q for q in quantities]
    probabilities, likeliest = logits[0].softmax(-1).topk(min(_LIKELIEST, logits.shape[1]))
    names = [*map(label, tokenizers.target.pieces(likeliest.tolist()))]
    inputs = "s" if isinstance(after, TransformerState) else "s, c and x"
    following = f"The likeliest of {logits.shape[1]:,} tokens: a softmax over scores made from {inputs}."
    quantities.append(
        Quantity("next tokens", following, probabilities.cpu().numpy(), names, ["chance"], bars=True)
    )
    so_far = f'after "{"".join(written).strip()}"' if written else "with nothing written yet"
    fields = {"step": step, "source": words, "written": [*map(label, written)], "likeliest": names}
    return Walkthrough(f"Step {step} of {len(target)}, {so_far}.", quantities, fields)


def _recurrent_step(
    before: RecurrentState, step: Step, number: int, current: bool, describe_attention: DescribeAttention
) -> list[Quantity]:
    _, weights, after = step
    assert isinstance(after, RecurrentState)
    asks = f"its new state, s_{number}" if current else f"its state so far, s_{number - 1}"
    query, weights = (
        (after if current else before).hidden[:, None],
        weights if weights is None else weights[:, :, None],
    )
    attended = describe_attention(
        f"The decoder asks with {asks}.", query, before.memory, after.context[:, None], weights
    )
    read = f"c_{number - 1}" if current else "c"
    meaning = f"s_{number} = cell([x; {read}], s_{number - 1}), where x is the embedding of the token before"
    if current:
        meaning += f" and {read} is the {'context' if number > 1 else 'summary'} from before this step"
    moved = [_rows("state", f"{meaning}.", after.hidden, ["s"])]
    return moved + attended if current else attended + moved


def _transformer_step(
    before: TransformerState,
    after: TransformerState,
    written: list[str],
    describe_attention: DescribeAttention,
) -> list[Quantity]:
    """Of the top layer. Those below it do the same."""
    trace, top = after.layers[-1].trace, f"Layer {len(after.layers)}, the top one,"
    assert trace is not None
    heads = [f"head {number}" for number in range(1, trace.self_weights.shape[1] + 1)]
    self_attention = (
        f"{top} first attends to the tokens written so far. Their keys and values are in its cache."
    )
    asks = "It adds that result to its input, normalises the sum, and asks the source with it."
    state = "The context is added likewise, and then a feed-forward layer's output. The result is s."
    weights = trace.self_weights.cpu().numpy()
    return [
        Quantity("self attention", self_attention, weights, ["<s>", *written], heads, transposed=True),
        *describe_attention(asks, trace.queries, before.layers[-1].source, trace.contexts, trace.weights),
        _rows("state", state, trace.outputs[:, 0], ["s"]),
    ]


def _attention(
    layer: Attention,
    queries: Tensor,
    memory: Memory,
    context: Tensor,
    weights: Tensor,
    asking: list[str],
    offered: list[str],
) -> list[Quantity]:
    """The steps from the queries to the context and the weights that the layer gave."""
    heads = [f"head {number}" for number in range(1, weights.shape[1] + 1)] if weights.shape[1] > 1 else []
    rows = _each(heads, asking)

    def by_key(name: str, meaning: str, values: Tensor, names: list[str], bars: bool = False) -> Quantity:
        if len(asking) > 1:
            return Quantity(name, meaning, values.cpu().numpy(), names, offered)
        columns = heads if len(names) > 1 else [""]
        return Quantity(name, meaning, values.cpu().numpy(), offered, columns, transposed=True, bars=bars)

    quantities = []
    if type(layer).attend in (Attention.attend, LocalAttention.attend):  # a user's may do without `score`
        q, k = layer._split_heads(layer.W_q(queries)), memory.keys
        history = history_for(layer.score, memory)
        scores = layer.score(q, k, **history)
        quantities += [
            _rows("projected queries", "q = W_q · query" + (", cut into heads." if heads else "."), q, rows),
            _rows("projected keys", "k = W_k · key, worked out once a sentence.", k, _each(heads, offered)),
        ]
        if history:
            meaning = (
                "The weights of all earlier steps, added up. The score is told these, and the last step's."
            )
            quantities.append(by_key("history", meaning, memory.history.total, rows))
        formula = _score_formula(layer, q, k, scores)
        if formula == _ADDITIVE:
            broadcast = f"{tuple(q.unsqueeze(3).shape)} + {tuple(k.unsqueeze(2).shape)}"
            meaning = f"tanh(q + k). Broadcasting {broadcast} pairs each query with each key."
            quantities.append(_rows("pairs", meaning, _pairs(q, k), _each(asking, offered)))
        quantities.append(by_key("scores", formula, scores, rows))
    assert memory.mask is not None
    mask = "1 for a key that the query may see. In a batch, the padding of shorter sentences gets 0."
    projected = " Each head averages its own W_v · value, and W_o joins the heads."
    average = "c = Σ a · value, the values averaged by the weights."
    return [
        *quantities,
        by_key("mask", mask, memory.mask.int(), asking),
        by_key(
            "weights",
            _LINEAR if isinstance(layer, LinearAttention) else _SOFTMAX,
            weights,
            rows,
            not heads,
        ),
        _rows("context", average + projected * isinstance(layer, MultiHeadAttention), context, asking),
    ]


def _score_formula(layer: Attention, q: Tensor, k: Tensor, scores: Tensor) -> str:
    """An exact formula is shown only if it gives the layer's own scores, as the layer may be edited."""
    if isinstance(layer, AdditiveAttention) and torch.allclose(
        layer.w_v(_pairs(q, k))[..., 0], scores, atol=1e-5
    ):
        return _ADDITIVE
    if isinstance(layer, LocalAttention):
        return f"The additive score plus a term from the history. Keys over {layer.window} away are not read."
    if isinstance(layer, DotAttention):
        formula, scale = (f"q · k / √{k.shape[-1]}", k.shape[-1] ** -0.5) if layer.scaled else ("q · k", 1)
        if torch.allclose(q @ k.mT * scale, scores, atol=1e-4):
            shapes = f"{tuple(q.shape)} @ {tuple(k.mT.shape)}"
            return f"{formula}. The product {shapes} pairs each query with each key."
    return f"{type(layer).__name__}.score(q, k): one number for each pair of a query and a key."


def _pairs(q: Tensor, k: Tensor) -> Tensor:
    return (q.unsqueeze(3) + k.unsqueeze(2)).tanh()


def _rows(name: str, meaning: str, values: Tensor, rows: list[str]) -> Quantity:
    return Quantity(name, meaning, values.cpu().numpy(), rows)


def _each(outer: list[str], inner: list[str]) -> list[str]:
    return [f"{first}, {second}" for first in outer for second in inner] if len(outer) > 1 else inner

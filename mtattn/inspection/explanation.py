"""One step of attention in numbers, in the order of the formulas."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from mtattn.errors import UserError, counted
from mtattn.inspection.maps import label
from mtattn.inspection.trace import Walk
from mtattn.inspection.walkthrough import Quantity, Walkthrough, meaning
from mtattn.model.decoder import RecurrentState
from mtattn.model.protocol import Step
from mtattn.model.seq2seq import Seq2Seq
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
from mtattn.nn.attention import split_heads
from mtattn.nn.memory import history_for
from mtattn.text.bilingual import Bilingual, message
from mtattn.text.restoring import labelled
from mtattn.text.tokenizers import Tokenizer
from mtattn.text.typed import Prepared

DescribeAttention = Callable[[Bilingual, Tensor, Memory, Tensor, Tensor | None], list[Quantity]]

_LIKELIEST = 5


@torch.inference_mode()
def explain_example() -> Walkthrough:
    """Explain a tiny additive attention with random numbers, which a calculator can check."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        layer = AdditiveAttention(query_size=4, key_size=4, hidden_size=4)
        for parameter in layer.parameters():
            parameter.normal_()
        queries, keys, values = torch.randn(1, 2, 4), torch.randn(1, 3, 4), torch.randn(1, 3, 3)
    memory = layer.remember(keys, values, valid_lens=torch.tensor([[3, 2]]))
    asking, offered = ["query 1", "query 2"], ["key 1", "key 2", "key 3"]
    quantities = [
        _rows("queries", meaning("example queries"), queries, asking),
        _rows("keys", meaning("example keys"), keys, offered),
        _rows("values", meaning("example values"), values, offered),
        *_attention(layer, queries, memory, *layer.attend(queries, memory), asking, offered),
    ]
    return Walkthrough(meaning("example"), quantities)


@torch.inference_mode()
def explain_step(model: Seq2Seq, tokenizer: Tokenizer, walked: Walk, step: int, forced: bool) -> Walkthrough:
    """Explain each tensor of one step, counted from 1. `forced` says that the user set its weights."""
    _, target, encoded, steps, source_pieces, target_pieces = walked
    if step > len(target):
        raise UserError(
            f"--step is {step}, but this translation takes {counted(len(target), 'step')}. Lower it."
        )
    logits, _, after = steps[step - 1]
    before = steps[step - 2].state if step > 1 else model.decoder.start(encoded)
    words = [*map(label, source_pieces)]
    written = target_pieces[: step - 1]

    def describe_attention(
        asks: Bilingual, query: Tensor, memory: Memory, context: Tensor, weights: Tensor | None
    ) -> list[Quantity]:
        if model.attention is None or weights is None:
            return [_rows("context", meaning("summary"), context[:, 0], ["c"])]
        return [
            _rows("queries", asks, query, ["s"]),
            _rows("keys", meaning("keys"), encoded.states, words),
            *_attention(model.attention, query, memory, context, weights, ["s"], words),
        ]

    if isinstance(after, TransformerState):
        assert isinstance(before, TransformerState)
        features = "s"
        quantities = _transformer_step(before, after, [*map(label, written)], describe_attention)
    else:
        assert isinstance(before, RecurrentState)
        features = "s, c, x, l" if before.words else "s, c, x"
        quantities = _recurrent_step(
            before, steps[step - 1], step, model.config.query == "current", describe_attention
        )
    if forced:
        quantities = [replace(q, meaning=meaning("forced")) if q.name == "weights" else q for q in quantities]
    probabilities, likeliest = logits[0].softmax(-1).topk(min(_LIKELIEST, logits.shape[1]))
    shown = dict(zip(target, target_pieces, strict=True))  # A placeholder is labelled by its item.
    pieces = labelled(tokenizer.pieces(likeliest.tolist()), Prepared(""))
    names = [label(shown.get(token, piece)) for token, piece in zip(likeliest.tolist(), pieces, strict=True)]
    following = meaning("next tokens", logits.shape[1], features)
    quantities.append(
        Quantity(
            "next tokens", following, probabilities.cpu().numpy(), names, [message("probability")], bars=True
        )
    )
    title = meaning("later step" if written else "first step", step, len(target), "".join(written).strip())
    fields = {"step": step, "source": words, "written": [*map(label, written)], "likeliest": names}
    return Walkthrough(title, quantities, fields)


def _recurrent_step(
    before: RecurrentState, step: Step, number: int, current: bool, describe_attention: DescribeAttention
) -> list[Quantity]:
    _, weights, after = step
    assert isinstance(after, RecurrentState)
    asks = meaning("current query", number) if current else meaning("previous query", number - 1)
    query = (after if current else before).hidden[:, None]
    weights = None if weights is None else weights[:, :, None]
    attended = describe_attention(asks, query, before.memory, after.context[:, None], weights)
    update = meaning("current state" if current else "previous state", number, number - 1)
    moved = [_rows("state", update, after.hidden, ["s"])]
    return moved + attended if current else attended + moved


def _transformer_step(
    before: TransformerState,
    after: TransformerState,
    written: list[str],
    describe_attention: DescribeAttention,
) -> list[Quantity]:
    """Explain the top layer's step. The lower layers work in the same way."""
    trace = after.layers[-1].trace
    assert trace is not None
    heads: list[str] = [message("head {}", number) for number in range(1, trace.self_weights.shape[1] + 1)]
    self_attention = meaning("self attention", len(after.layers))
    asks, state = meaning("layer query"), meaning("layer state")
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
    """Explain a layer from its projected queries to its context. `asking` and `offered` are labels."""
    count = weights.shape[1]
    heads: list[str] = [message("head {}", number) for number in range(1, count + 1)] if count > 1 else []
    rows = _each(heads, asking)

    def by_key(
        name: str, meaning: Bilingual, values: Tensor, names: list[str], bars: bool = False
    ) -> Quantity:
        if len(asking) > 1:
            return Quantity(name, meaning, values.cpu().numpy(), names, offered)
        columns = heads if len(names) > 1 else [""]
        return Quantity(name, meaning, values.cpu().numpy(), offered, columns, transposed=True, bars=bars)

    quantities = []
    # A user's own `attend` may not call `score` at all.
    if type(layer).attend in (Attention.attend, LocalAttention.attend):
        q, k = split_heads(layer.W_q(queries), layer.heads), memory.keys
        history = history_for(layer.score, memory)
        scores = layer.score(q, k, **history)
        quantities += [
            _rows("projected queries", meaning("split queries" if heads else "projected queries"), q, rows),
            _rows("projected keys", meaning("projected keys"), k, _each(heads, offered)),
        ]
        if history:
            quantities.append(by_key("history", meaning("history"), memory.history.total, rows))
        formula = _score_formula(layer, q, k, scores)
        if formula == meaning("additive"):
            broadcast = f"{tuple(q.unsqueeze(3).shape)} + {tuple(k.unsqueeze(2).shape)}"
            quantities.append(
                _rows("pairs", meaning("pairs", broadcast), _pairs(q, k), _each(asking, offered))
            )
        quantities.append(by_key("scores", formula, scores, rows))
    assert memory.mask is not None
    weighing = meaning("linear" if isinstance(layer, LinearAttention) else "softmax")
    averaging = meaning("heads context" if isinstance(layer, MultiHeadAttention) else "context")
    return [
        *quantities,
        by_key("mask", meaning("mask"), memory.mask.int(), asking),
        by_key("weights", weighing, weights, rows, bars=not heads),
        _rows("context", averaging, context, asking),
    ]


def _score_formula(layer: Attention, q: Tensor, k: Tensor, scores: Tensor) -> Bilingual:
    """Name the formula of the scores, but only if it gives them. The user may have edited the layer."""
    if isinstance(layer, AdditiveAttention) and torch.allclose(
        layer.w_v(_pairs(q, k))[..., 0], scores, atol=1e-5
    ):
        return meaning("additive")
    if isinstance(layer, LocalAttention):
        return meaning("local", layer.window)
    if isinstance(layer, DotAttention):
        formula, scale = (f"q · k / √{k.shape[-1]}", k.shape[-1] ** -0.5) if layer.scaled else ("q · k", 1)
        if torch.allclose(q @ k.mT * scale, scores, atol=1e-4):
            shapes = f"{tuple(q.shape)} @ {tuple(k.mT.shape)}"
            return meaning("dot", formula, shapes)
    return meaning("own score", type(layer).__name__)


def _pairs(q: Tensor, k: Tensor) -> Tensor:
    return (q.unsqueeze(3) + k.unsqueeze(2)).tanh()


def _rows(name: str, meaning: Bilingual, values: Tensor, rows: list[str]) -> Quantity:
    return Quantity(name, meaning, values.cpu().numpy(), rows)


def _each(outer: list[str], inner: list[str]) -> list[str]:
    return (
        [message("{}, {}", first, second) for first in outer for second in inner] if len(outer) > 1 else inner
    )

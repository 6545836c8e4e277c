"""Each fast operation gives the values and gradients of its twin in torch, and so does the whole model."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from mtattn import kernels
from mtattn.config.resolved import ResolvedModel
from mtattn.config.schema import ATTENTION_KINDS
from mtattn.kernels import blas, elementwise, fast_engine
from mtattn.model.batching import make_batch
from mtattn.model.seq2seq import Seq2Seq

sizes = st.integers(1, 6)
sentence = st.lists(st.integers(4, 11), max_size=9)
pairs = st.lists(st.tuples(sentence, sentence), min_size=1, max_size=5)
SIZES = {"embedding_size": 6, "encoder_size": 4, "decoder_size": 7, "attention_size": 12, "dropout": 0}
VARIANTS = [
    {},
    {"query": "previous", "scale_dot": False, "heads": 1},
    {"layers": 2, "dropout": 0.3},
    {"cell": "rnn", "query": "previous"},
    {"cell": "lstm", "layers": 2, "dropout": 0.3},
    {"encoder": "self-attention", "dropout": 0.3},
]


@pytest.fixture(autouse=True, scope="module", params=["Intel", "other"])
def processor(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(elementwise, "ON_INTEL", request.param == "Intel")
        patch.setattr(blas, "_USE_ONEDNN", request.param != "Intel" and torch.backends.mkldnn.is_available())
        yield


def leaf(*shape, dtype=torch.double):
    return torch.randn(*shape, dtype=dtype, requires_grad=True)


def outcome(function, leaves, **engine):
    torch.manual_seed(0)
    with fast_engine(**engine):
        value = function()
        return value, torch.autograd.grad(value, leaves, torch.randn(value.shape, dtype=value.dtype))


def assert_twins(fast, plain, leaves, **tolerance):
    assert_close(outcome(fast, leaves), outcome(plain, leaves, enabled=False), **tolerance)


@given(sizes, sizes, sizes, st.booleans())
def test_a_linear_layer_used_in_a_loop(steps, rows, width, biased):
    start, weight, bias = leaf(rows, width), leaf(width, width), leaf(width) if biased else None

    def loop(linear):
        state = start
        for _ in range(steps):
            state = linear(state, weight, bias).sin()
        return state

    leaves = [start, weight, bias][: 2 + biased]
    assert_twins(lambda: loop(kernels.linear), lambda: loop(nn.functional.linear), leaves)


@pytest.mark.parametrize("shape", [(37, 300, 500), (250, 500, 100)])
def test_a_large_linear_layer(shape):
    torch.manual_seed(0)
    leaves = [leaf(*each, dtype=torch.float32) for each in (shape[:2], shape[:0:-1], shape[2:])]
    assert_twins(
        lambda: kernels.linear(*leaves), lambda: nn.functional.linear(*leaves), leaves, rtol=0, atol=1e-3
    )
    with torch.inference_mode(), fast_engine():
        assert_close(kernels.linear(*leaves), nn.functional.linear(*leaves), rtol=0, atol=1e-3)


@given(sizes, sizes, sizes, sizes)
def test_products_with_keys_and_values_in_a_loop(steps, batch, queries, keys):
    start, memory = leaf(batch, 2, queries, 3), leaf(batch, 2, keys, 3)

    def loop(matmul):
        state = start
        for _ in range(steps):
            state = matmul(matmul(state, memory, transposed=True).sin(), memory, transposed=False)
        return state

    def plain(rows, shared, transposed):
        return rows @ (shared.mT if transposed else shared)

    assert_twins(lambda: loop(kernels.matmul), lambda: loop(plain), [start, memory])


@pytest.mark.parametrize("name", ["RNNCell", "GRUCell", "LSTMCell"])
@given(sizes, sizes, sizes)
def test_a_cell(name, steps, rows, width):
    cell, inputs, start = getattr(kernels, name)(3, width).double(), leaf(steps, rows, 3), leaf(rows, width)

    def loop(forward):
        state = (start, start.cos()) if name == "LSTMCell" else start
        for each in inputs:
            state = forward(cell, each, state)
        return torch.cat(state) if name == "LSTMCell" else state

    leaves = [inputs, start, *cell.parameters()]
    assert_twins(lambda: loop(type(cell).forward), lambda: loop(getattr(nn, name).forward), leaves)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
@given(st.integers(1, 2), sizes, sizes, sizes)
def test_networks_over_whole_sequences(kind, count, rows, steps, width):
    networks = nn.ModuleList(kind(3, width, batch_first=True) for _ in range(count)).double()
    inputs = [leaf(rows, steps, 3) for _ in networks]
    assert_twins(
        lambda: torch.cat(kernels.run_rnns(networks, inputs)),
        lambda: torch.cat([network(x)[0] for network, x in zip(networks, inputs, strict=True)]),
        [*inputs, *networks.parameters()],
    )


@given(st.lists(st.floats(-1000, 1000), min_size=1))
def test_tanh(values):
    inputs = torch.tensor(values, requires_grad=True)
    assert_twins(lambda: elementwise.tanh(inputs), inputs.tanh, [inputs])


@given(sizes, sizes, st.integers(1, 2), sizes)
def test_additive_scores_in_a_loop(steps, batch, queries, keys):
    start, memory, w = (
        leaf(batch, 1, queries, 3),
        leaf(batch, 1, keys, 3),
        kernels.Linear(3, 1, bias=False).double(),
    )

    def loop(score):
        state = start
        for _ in range(steps):
            state = score(state, memory, w).sin() @ memory
        return state

    def plain(q, k, w):
        return w(torch.tanh(q.unsqueeze(3) + k.unsqueeze(2))).squeeze(-1)

    assert_twins(lambda: loop(kernels.weighted_tanh), lambda: loop(plain), [start, memory, w.weight])


@pytest.mark.parametrize("limit", [0.1, 100])
def test_clipping(limit):
    ours, theirs = ([nn.Parameter(torch.zeros(size)) for size in ((2, 3), 4)] for _ in range(2))
    for one, other in zip(ours, theirs, strict=True):
        one.grad = torch.randn_like(one)
        other.grad = one.grad.clone()
    assert_close(kernels.clip_gradients(ours, limit), nn.utils.clip_grad_norm_(theirs, limit))
    assert_close([each.grad for each in ours], [each.grad for each in theirs])


@given(sizes, sizes, st.sampled_from([0, 0.1]), st.sampled_from([1, 1000]))
def test_cross_entropy(rows, vocabulary, smoothing, scale):
    logits, targets = leaf(rows, vocabulary), torch.randint(vocabulary, (rows,))
    weight = scale * torch.eye(vocabulary).double()
    assert_twins(
        lambda: kernels.cross_entropy(kernels.linear(logits, weight), targets, smoothing),
        lambda: nn.functional.cross_entropy(
            scale * logits, targets, label_smoothing=smoothing, reduction="sum"
        ),
        [logits],
    )


@given(sizes, st.integers(6, 1500), sizes)
def test_topk(rows, width, count):
    values = torch.randn(rows, width, dtype=torch.double)
    with fast_engine():
        assert_close(tuple(kernels.topk(values, count)), tuple(values.topk(count)))


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(chance):
    torch.manual_seed(0)
    ones, dropout = torch.ones(50_001, 4, requires_grad=True), kernels.Dropout(chance)
    with fast_engine():
        dropped = dropout(ones)
        assert dropout.eval()(ones) is ones
    assert_close((dropped == 0).float().mean(0), torch.full((4,), chance), rtol=0, atol=0.01)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - chance)])
    assert_close(torch.autograd.grad(dropped.sum(), ones)[0], dropped)


def build(kind, variant):
    torch.manual_seed(0)
    return Seq2Seq(ResolvedModel(**{"attention": kind, "query": "current"} | SIZES | variant), 12, 12)


def loss_of(model, pairs):
    batch = make_batch(*zip(*pairs, strict=True), torch.device("cpu"))
    return lambda: kernels.cross_entropy(model(batch), batch.target[batch.real], 0.1)


@pytest.mark.parametrize("kind", ATTENTION_KINDS)
@given(pairs, st.sampled_from(VARIANTS))
def test_the_whole_model_in_training(kind, pairs, variant):
    model = build(kind, variant).double()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels.Dropout, "forward", nn.Dropout.forward)  # so that both drop the same elements
        assert_twins(loss_of(model, pairs), loss_of(model, pairs), [*model.parameters()])


@pytest.mark.parametrize("kind", ATTENTION_KINDS)
def test_bfloat16_stays_near_float32(kind):
    model = build(kind, {})
    loss, leaves = loss_of(model, 40 * [([4, 5, 6], [8, 9]), ([7], [10, 11, 4])]), [*model.parameters()]
    mixed, exact = outcome(loss, leaves, bfloat16=True), outcome(loss, leaves)
    assert_close(mixed, exact, rtol=0.1, atol=2)
    assert mixed[0] != exact[0]


@pytest.mark.parametrize("kind", ATTENTION_KINDS)
def test_a_step_never_waits_for_a_gpu(kind):
    """Tensors on the meta device have no values, so reading one on the host would raise."""
    model = build(kind, {}).to("meta")
    batch = make_batch([[4, 5, 6], [7]], [[8, 9], [10, 11, 4]], torch.device("meta"))
    with fast_engine():
        assert model.step(batch.previous[:, 0], model.start(batch.source, batch.lengths)).logits.shape == (
            2,
            12,
        )

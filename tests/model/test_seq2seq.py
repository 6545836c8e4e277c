from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from mtattn.config.kinds import ATTENTION_KINDS, USUAL_KINDS
from mtattn.config.schema import ResolvedModel
from mtattn.decoding import search
from mtattn.decoding.loop import decode
from mtattn.model.seq2seq import Seq2Seq, make_batch, source_tensors
from mtattn.model.transformer import LayerState
from mtattn.text.tokenizers import END, PAD, START

CPU = torch.device("cpu")
sentence = st.lists(st.integers(4, 11), min_size=1, max_size=9)
pairs = st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4)
layers = st.integers(1, 3)
each_kind = pytest.mark.parametrize("kind", ATTENTION_KINDS)


TRANSFORMER = {"encoder": "self-attention", "decoder": "self-attention", "heads": 2, "decoder_size": 10}
ENCODERS = [
    {},
    {"cell": "rnn", "summary": "mean"},
    {"lexical": True, "heads": 2},
    {"cell": "lstm", "query": "previous", "summary": "attention"},
    *({"encoder": "self-attention", "heads": 2, "positions": p} for p in ("none", "sinusoidal", "relative")),
    *(TRANSFORMER | {"positions": p} for p in ("sinusoidal", "relative", "alibi")),
    TRANSFORMER | {"positions": "rotary", "heads": 1},
    TRANSFORMER | {"encoder": "recurrent"},
]


def build(kind, layers=1, query="current", **settings):
    torch.manual_seed(0)
    config = ResolvedModel(
        attention=kind,
        layers=layers,
        query=query,
        **{"embedding_size": 6, "encoder_size": 5, "decoder_size": 7, "attention_size": 8} | settings,
    )
    return Seq2Seq(config, 12, 12).double().eval()


def forced(model, pairs):
    batch = make_batch(*zip(*pairs, strict=True), CPU)
    return model(batch)


@given(st.lists(sentence, min_size=1, max_size=4), layers, st.sampled_from(["gru", "lstm", "rnn"]))
def test_the_encoder_equals_torchs_packed_bidirectional_network(sources, layers, cell):
    encoder = build("none", layers, cell=cell).encoder
    reference = getattr(torch.nn, cell.upper())(6, 5, layers, batch_first=True, bidirectional=True).double()
    weights = {}
    for depth, layer in enumerate(encoder.layers):
        for gru, suffix in ((layer.rightward, f"l{depth}"), (layer.leftward, f"l{depth}_reverse")):
            weights |= {name.replace("l0", suffix): value for name, value in gru.state_dict().items()}
    reference.load_state_dict(weights)
    source, lengths = source_tensors(sources, CPU)
    states, last = reference(
        pack_padded_sequence(encoder.embedding(source), lengths, True, enforce_sorted=False)
    )
    last = last[0] if cell == "lstm" else last
    encoded = encoder(source, lengths)
    assert_close(encoded.states[source != PAD], pad_packed_sequence(states, True)[0][source != PAD])
    assert_close(encoded.summary, torch.cat([*last[-2:]], dim=-1))


@each_kind
@given(pairs=pairs, layers=layers, encoder=st.sampled_from(ENCODERS))
def test_padding_and_batching_change_no_output(kind, pairs, layers, encoder):
    model = build(kind, layers, **encoder)
    assert_close(forced(model, pairs), torch.cat([forced(model, [pair]) for pair in pairs]))


@each_kind
@given(pairs=pairs, layers=layers, encoder=st.sampled_from(ENCODERS))
def test_decoding_step_by_step_equals_teacher_forcing(kind, pairs, layers, encoder):
    model, batch = build(kind, layers, **encoder), make_batch(*zip(*pairs, strict=True), CPU)
    state, steps = model.start(batch.source, batch.lengths), []
    for tokens in batch.previous.unbind(1):
        logits, _, state = model.step(tokens, state)
        steps.append(logits)
    assert_close(torch.stack(steps, 1)[batch.real], forced(model, pairs))


@pytest.mark.parametrize("query", ["previous", "current"])
def test_the_steps_follow_the_formulas_of_their_query(query):
    model = build("dot", query=query)
    decoder, encoded = model.decoder, model.encoder(*source_tensors([[4, 5, 6]], CPU))
    s, c, state = torch.tanh(decoder.bridge(encoded.summary)), encoded.summary, decoder.start(encoded)
    for token in (START, 7, 8):
        x = decoder.embedding.weight[None, token]
        if query == "current":
            s = decoder.cells[0](torch.cat([x, c], 1), s)
        c, a = (each[:, 0] for each in model.attention(s[:, None], encoded.states, encoded.states))
        if query == "previous":
            s = decoder.cells[0](torch.cat([x, c], 1), s)
        features = torch.layer_norm(decoder.readout(torch.cat([s, c, x], 1)), [6])
        logits, weights, state = decoder.step(torch.tensor([token]), state)
        assert_close((logits, weights), (features @ decoder.embedding.weight.T + decoder.output_bias, a))


@each_kind
def test_the_lexical_path_gives_the_output_layer_the_attended_embeddings(kind):
    model, seen = build(kind, lexical=True, heads=2), []
    model.decoder.readout.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][:, -6:]))
    source, lengths = source_tensors([[4, 5, 6], [7]], CPU)
    state = model.start(source, lengths).select(torch.tensor([1, 1, 0]))
    weights = model.step(torch.tensor([START] * 3), state).weights
    for row, ids in ((0, [7, END]), (2, [4, 5, 6, END])):
        a = [1 / len(ids)] * len(ids) if kind == "none" else weights[row].mean(0)
        x = sum(a[i] * model.encoder.embedding.weight[n] for i, n in enumerate(ids))
        assert_close(seen[0][row], (x - x.mean()) / (x.var(correction=0) + 1e-5).sqrt() / 2)


def test_the_lexical_path_leaves_the_blind_model_blind():
    model = build("none", lexical=True, summary="none")
    assert_close(forced(model, [([4, 5], [6, 7])]), forced(model, [([8, 9, 10], [6, 7])]))


@each_kind
def test_the_kinds_start_from_the_baselines_weights(kind):
    baseline, weights = build("none").state_dict(), build(kind).state_dict()
    assert all(torch.equal(weights[name], value) for name, value in baseline.items())
    assert all(name.startswith("decoder.context.") for name in weights.keys() - baseline.keys())


@each_kind
@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_parameter_gets_a_gradient(kind, encoder):
    model = build(kind, layers=2, **encoder)
    forced(model, [([4, 5, 6], [7, 8])]).logsumexp(-1).sum().backward()
    assert [name for name, parameter in model.named_parameters() if not parameter.grad.any()] == []


def test_the_plain_cell_is_one_tanh_layer():
    model = build("none", cell="rnn")
    decoder, state = model.decoder, model.start(*source_tensors([[4, 5, 6]], CPU))
    cell, x, s, c = (
        decoder.cells[0],
        decoder.embedding.weight[START],
        state.hidden[0],
        state.memory.values.flatten(),
    )
    A = torch.cat([cell.weight_ih[:, :6], cell.weight_hh, cell.weight_ih[:, 6:]], 1)
    expected = torch.tanh(A @ torch.cat([x, s, c]) + cell.bias_ih + cell.bias_hh)
    assert_close(decoder.step(torch.tensor([START]), state).state.hidden[0], expected)


@pytest.mark.parametrize("kind", USUAL_KINDS)
@pytest.mark.parametrize("positions", ["none", "sinusoidal", "relative"])
@pytest.mark.parametrize("summary", ["mean", "attention"])
def test_self_attention_is_blind_to_word_order_only_without_positions(kind, positions, summary):
    model = build(kind, 2, encoder="self-attention", heads=2, positions=positions, summary=summary)
    straight, shuffled = (forced(model, [(source, [7, 8])]) for source in ([4, 5, 6, 9], [6, 4, 9, 5]))
    assert torch.allclose(straight, shuffled) == (positions == "none")


def copy_attention(ours, theirs):
    theirs.in_proj_weight.data = torch.cat([ours.W_q.weight, ours.W_k.weight, ours.W_v.weight])
    theirs.out_proj.weight = ours.W_o.weight


def test_a_decoder_layer_equals_torchs_transformer_layer():
    ours = build("multi-head", **TRANSFORMER, attention_size=10).decoder.layers[0]
    theirs = torch.nn.TransformerDecoderLayer(10, 2, 20, dropout=0, batch_first=True).double()
    copy_attention(ours.attention, theirs.self_attn)
    copy_attention(ours.context.layer, theirs.multihead_attn)
    theirs.linear1, _, theirs.linear2 = ours.feed_forward
    inputs, source, lengths = (
        torch.randn(2, 3, 10).double(),
        torch.randn(2, 4, 10).double(),
        torch.tensor([4, 2]),
    )
    later, padding = torch.ones(3, 3, dtype=torch.bool).triu(1), torch.arange(4) >= lengths[:, None]
    state = LayerState(ours.context.layer.remember(source, source, lengths))
    assert_close(ours(inputs, state, None)[0], theirs(inputs, source, later, memory_key_padding_mask=padding))


@pytest.mark.parametrize("kind", ["multi-head", "local"])
def test_the_cache_changes_no_translation_of_a_beam(kind):
    model, sources = build(kind, 2, **TRANSFORMER), [[4, 5, 6], [7, 8, 9, 10, 11]]
    state = model.start(*source_tensors(sources, CPU))
    found = decode(model, state, torch.tensor([5, 6]), partial(search.beam, width=3))
    for source, each in (
        (source, each) for source, beam in zip(sources, found, strict=True) for each in beam
    ):
        written = each.ids + [END] * (not each.capped)
        afresh = forced(model, [(source, each.ids)]).log_softmax(-1)[range(len(written)), written]
        assert each.log_probability == pytest.approx(afresh.sum().item())


def test_without_attention_or_a_summary_the_model_is_blind():
    model = build("none", summary="none")
    assert_close(forced(model, [([4, 5], [7, 8])]), forced(model, [([9, 10, 11], [7, 8])]))


def test_a_self_attention_layer_equals_torchs_transformer_layer():
    ours = build("none", encoder="self-attention", heads=2).encoder.layers[1]
    theirs = torch.nn.TransformerEncoderLayer(10, 2, 20, dropout=0, batch_first=True).double()
    copy_attention(ours.attention, theirs.self_attn)
    theirs.linear1, _, theirs.linear2 = ours.feed_forward
    inputs, lengths = torch.randn(2, 4, 10).double(), torch.tensor([4, 2])
    assert_close(
        ours(inputs, lengths)[0], theirs(inputs, src_key_padding_mask=torch.arange(4) >= lengths[:, None])
    )


def test_a_step_of_linear_attention_costs_the_same_for_any_source():
    model, costs = build("linear"), set()
    for length in (3, 300):
        state = model.start(*source_tensors([[4] * length], CPU))
        with FlopCounterMode(display=False) as counter:
            model.step(torch.tensor([START]), state)
        costs.add(counter.get_total_flops())
    assert len(costs) == 1

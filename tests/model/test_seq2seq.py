import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from mtattn.batching import make_batch, source_tensors
from mtattn.config.schema import ATTENTION_KINDS, ModelConfig
from mtattn.model.context import KINDS
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.tokenizers import PAD, START

CPU = torch.device("cpu")
sentence = st.lists(st.integers(4, 11), min_size=1, max_size=9)
pairs = st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4)
layers = st.integers(1, 3)
each_kind = pytest.mark.parametrize("kind", ATTENTION_KINDS)


def build(kind, layers=1):
    torch.manual_seed(0)
    config = ModelConfig(
        attention=kind, layers=layers, embedding_size=6, encoder_size=5, decoder_size=7, attention_size=8
    )
    return Seq2Seq(config, 12, 12).double().eval()


def forced(model, pairs):
    batch = make_batch(*zip(*pairs, strict=True), CPU)
    return model(batch.source, batch.lengths, batch.previous, batch.real)


def test_the_config_offers_exactly_the_registered_kinds():
    assert tuple(KINDS) == ATTENTION_KINDS


@given(st.lists(sentence, min_size=1, max_size=4), layers)
def test_the_encoder_equals_torchs_packed_bidirectional_gru(sources, layers):
    encoder = build("none", layers).encoder
    reference = torch.nn.GRU(6, 5, layers, batch_first=True, bidirectional=True).double()
    weights = {}
    for depth, layer in enumerate(encoder.layers):
        for gru, suffix in ((layer.rightward, f"l{depth}"), (layer.leftward, f"l{depth}_reverse")):
            weights |= {name.replace("l0", suffix): value for name, value in gru.state_dict().items()}
    reference.load_state_dict(weights)
    source, lengths = source_tensors(sources, CPU)
    states, last = reference(
        pack_padded_sequence(encoder.embedding(source), lengths, True, enforce_sorted=False)
    )
    encoded = encoder(source, lengths)
    assert_close(encoded.states[source != PAD], pad_packed_sequence(states, True)[0][source != PAD])
    assert_close(encoded.summary, torch.cat([*last[-2:]], dim=-1))


@each_kind
@given(pairs=pairs, layers=layers)
def test_padding_and_batching_change_no_output(kind, pairs, layers):
    model = build(kind, layers)
    assert_close(forced(model, pairs), torch.cat([forced(model, [pair]) for pair in pairs]))


@each_kind
@given(pairs=pairs, layers=layers)
def test_decoding_step_by_step_equals_teacher_forcing(kind, pairs, layers):
    model, batch = build(kind, layers), make_batch(*zip(*pairs, strict=True), CPU)
    state, steps = model.start(batch.source, batch.lengths), []
    for tokens in batch.previous.unbind(1):
        logits, state = model.decoder.step(tokens, state)
        steps.append(logits)
    assert_close(torch.stack(steps, 1)[batch.real], forced(model, pairs))


def test_a_step_asks_with_the_previous_state():
    model = build("dot")
    decoder, encoded = model.decoder, model.encoder(*source_tensors([[4, 5, 6]], CPU))
    before = torch.tanh(decoder.bridge(encoded.summary))
    context = decoder.context.layer(before[:, None], encoded.states, encoded.states)[0][:, 0]
    word = decoder.embedding.weight[None, START]
    after = decoder.cells[0](torch.cat([word, context], 1), before)
    features = torch.layer_norm(decoder.readout(torch.cat([after, context, word], 1)), [6])
    logits, state = decoder.step(torch.tensor([START]), decoder.start(encoded))
    assert_close(state.hidden, after)
    assert_close(logits, features @ decoder.embedding.weight.T + decoder.output_bias)


@each_kind
def test_the_kinds_start_from_the_baselines_weights(kind):
    baseline, weights = build("none").state_dict(), build(kind).state_dict()
    assert all(torch.equal(weights[name], value) for name, value in baseline.items())
    assert all(name.startswith("decoder.context.") for name in weights.keys() - baseline.keys())


@each_kind
def test_every_parameter_gets_a_gradient(kind):
    model = build(kind, layers=2)
    forced(model, [([4, 5, 6], [7, 8])]).logsumexp(-1).sum().backward()
    assert [name for name, parameter in model.named_parameters() if not parameter.grad.any()] == []

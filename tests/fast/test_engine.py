import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from mtattn.config.schema import ATTENTION_KINDS, ModelConfig
from mtattn.fast import loss
from mtattn.fast.decoder import covers
from mtattn.fast.engine import dropout, fast_loss
from mtattn.fast.stepping import FastStepper, fastest_stepper
from mtattn.model.batching import make_batch
from mtattn.model.seq2seq import Seq2Seq
from mtattn.nn import AdditiveAttention
from mtattn.training.update import plain_loss

sentence = st.lists(st.integers(4, 11), max_size=9)
pairs = st.lists(st.tuples(sentence, sentence), min_size=1, max_size=5)
SIZES = {"embedding_size": 6, "encoder_size": 4, "decoder_size": 7, "attention_size": 12, "dropout": 0}
VARIANTS = [
    {},
    {"scale_dot": False, "heads": 1},
    {"layers": 2},
    {"cell": "rnn"},
    {"encoder": "self-attention"},
]


def value_and_gradients(function, model, batch, smoothing):
    value = function(model, batch, smoothing)
    names, parameters = zip(*model.named_parameters(), strict=True)
    return value, dict(zip(names, torch.autograd.grad(0.3 * value, parameters), strict=True))


@pytest.mark.parametrize("kind", ATTENTION_KINDS)
@given(pairs, st.sampled_from(VARIANTS), st.sampled_from([0, 0.1]), st.sampled_from([30, 1 << 20]))
def test_the_fast_engine_gives_the_plain_loss_and_gradients(kind, pairs, variant, smoothing, chunk):
    torch.manual_seed(len(pairs))
    model = Seq2Seq(ModelConfig(attention=kind, **SIZES, **variant), 12, 12).double()
    assert covers(model.decoder) == (not {"layers", "cell"} & variant.keys())
    batch = make_batch(*zip(*pairs, strict=True), torch.device("cpu"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loss, "_CHUNK", chunk)
        fast = value_and_gradients(fast_loss, model, batch, smoothing)
    assert_close(fast, value_and_gradients(plain_loss, model, batch, smoothing))


@pytest.mark.parametrize("function", [fast_loss, plain_loss])
@pytest.mark.parametrize("kind", ATTENTION_KINDS)
@pytest.mark.parametrize("variant", VARIANTS[::2])
def test_mixed_precision_stays_near_float32(function, kind, variant):
    torch.manual_seed(0)
    model = Seq2Seq(ModelConfig(attention=kind, **SIZES, **variant), 12, 12)
    batch = make_batch([[4, 5, 6], [7]], [[8, 9], [10, 11, 4]], torch.device("cpu"))
    mixed = value_and_gradients(torch.autocast("cpu", torch.bfloat16)(function), model, batch, 0.1)
    exact = value_and_gradients(plain_loss, model, batch, 0.1)
    assert_close(mixed, exact, rtol=0.1, atol=0.1)
    assert mixed[0] != exact[0]


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(chance):
    torch.manual_seed(0)
    ones, module = torch.ones(50_001, 4), torch.nn.Dropout(chance)
    dropped = dropout(ones, module)
    assert_close((dropped == 0).float().mean(0), torch.full((4,), chance), rtol=0, atol=0.01)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - chance)])
    assert dropout(ones, module.eval()) is ones


@pytest.mark.parametrize("kind", ATTENTION_KINDS)
def test_the_time_loop_never_waits_for_a_gpu(kind):
    """Tensors on the meta device have no values, so reading one on the host would raise."""
    model = Seq2Seq(ModelConfig(attention=kind, **SIZES), 12, 12).to("meta")
    batch = make_batch([[4, 5, 6], [7]], [[8, 9], [10, 11, 4]], torch.device("meta"))
    features = model.decoder(batch.previous, model.start(batch.source, batch.lengths))
    assert features.shape == (2, 4, SIZES["embedding_size"])


@pytest.mark.parametrize("kind", ATTENTION_KINDS)
@given(pairs, st.sampled_from(VARIANTS), st.integers(1, 3))
@torch.inference_mode()
def test_the_fast_step_gives_the_plain_logits(kind, pairs, variant, beam):
    torch.manual_seed(len(pairs))
    model = Seq2Seq(ModelConfig(attention=kind, **SIZES, **variant), 12, 12).double().eval()
    stepper, batch = fastest_stepper(model), make_batch(*zip(*pairs, strict=True), torch.device("cpu"))
    assert isinstance(stepper, FastStepper) == (not {"layers", "cell"} & variant.keys())
    owners = torch.arange(len(pairs)).repeat_interleave(beam)
    tokens, rows = torch.randint(12, (3, len(owners))), torch.arange(0, len(owners), 2)

    def third_logits(stepper):
        state = stepper.start(batch.source, batch.lengths).select(owners)
        for previous in tokens:
            logits, state = stepper.step(previous, state, rows)
        return logits

    assert_close(third_logits(stepper), third_logits(model))


def test_an_edited_model_decodes_by_its_own_code(monkeypatch):
    torch.manual_seed(0)
    model = Seq2Seq(ModelConfig(**SIZES), 12, 12).eval()
    monkeypatch.setattr(AdditiveAttention, "score", lambda self, queries, keys: 9 * queries @ keys.mT)
    assert fastest_stepper(model) is model

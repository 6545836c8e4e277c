import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from mtattn.batching import make_batch
from mtattn.config.schema import ATTENTION_KINDS, ModelConfig
from mtattn.fast import loss
from mtattn.fast.decoder import covers
from mtattn.fast.engine import fast_loss
from mtattn.model.seq2seq import Seq2Seq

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


def plain_loss(model, batch, smoothing):
    logits = model(batch.source, batch.lengths, batch.previous, batch.real)
    return cross_entropy(logits, batch.target[batch.real], label_smoothing=smoothing, reduction="sum")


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

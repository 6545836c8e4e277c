import itertools

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mtattn.config.resolved import ResolvedModel
from mtattn.config.schema import ATTENTION_KINDS
from mtattn.decoding.search import beam_search, greedy_search
from mtattn.model.batching import make_batch, source_tensors
from mtattn.model.seq2seq import Seq2Seq
from mtattn.nn import AdditiveAttention
from mtattn.text.tokenizers import END, PAD, START, UNKNOWN

CPU = torch.device("cpu")
WORDS = [4, 5, 6]
sources = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), min_size=1, max_size=4)


class WithHistory(AdditiveAttention):
    def score(self, queries, keys, history):
        return super().score(queries, keys) + 3 * history.previous - 2 * history.total


@st.composite
def models(draw):
    torch.manual_seed(draw(st.integers(0, 999)))
    sizes = {"embedding_size": 6, "encoder_size": 5, "decoder_size": 7, "attention_size": 8}
    kind = draw(st.sampled_from(["history", *ATTENTION_KINDS]))
    config = ResolvedModel(
        attention=kind.replace("history", "additive"),
        layers=draw(st.integers(1, 2)),
        query=draw(st.sampled_from(["previous", "current"])),
        cell=draw(st.sampled_from(["gru", "lstm"])),
        **sizes,
    )
    model = Seq2Seq(config, 7, 7)
    if kind == "history":
        model.decoder.context.layer = WithHistory(7, 10, 8)
    model.double().eval().requires_grad_(False)
    model.decoder.output_bias[[PAD, UNKNOWN, START]] = 3  # tempting, but never to be written
    return model


def forced(model, source, written):
    """The log-probability of each token after each prefix of `written`, by teacher forcing."""
    batch = make_batch([source], [written], CPU)
    return model(batch).log_softmax(-1)


def search(function, model, sources, *beam):
    max_lengths = torch.tensor([len(source) + 1 for source in sources])
    return function(model, *source_tensors(sources, CPU), max_lengths, *beam)


def as_dict(found):
    return {(*each.ids, *([] if each.capped else [END])): each.log_probability for each in found}


def plain_beam(model, source, beam):
    """The same search on lists, one sentence at a time."""
    alive, ended = {(): 0.0}, {}
    while alive:
        candidates = {
            (*prefix, token): total + float(following[token])
            for prefix, total in alive.items()
            for following in [forced(model, source, prefix)[-1]]
            for token in [END, *WORDS]
        }
        alive = {}
        for ids in sorted(candidates, key=candidates.get, reverse=True)[: beam - len(ended)]:
            (ended if ids[-1] == END or len(ids) > len(source) else alive)[ids] = candidates[ids]
    return ended


@given(models(), sources, st.integers(1, 6))
def test_a_batched_beam_equals_a_plain_one_on_each_sentence_alone(model, sources, beam):
    for source, found in zip(sources, search(beam_search, model, sources, beam), strict=True):
        assert as_dict(found) == pytest.approx(plain_beam(model, source, beam))


@given(models(), sources)
def test_a_beam_of_one_equals_greedy(model, sources):
    greedy, beams = search(greedy_search, model, sources), search(beam_search, model, sources, 1)
    for one, found in zip(greedy, beams, strict=True):
        assert as_dict([one]) == pytest.approx(as_dict(found), abs=1e-5)


@settings(max_examples=10)
@given(models())
def test_a_wide_beam_equals_exhaustive_search(model):
    source = [4, 6]  # so the cap is 3 tokens
    ended = [(*ids, END) for length in range(3) for ids in itertools.product(WORDS, repeat=length)]
    everything = {
        ids: float(forced(model, source, ids)[range(len(ids)), ids].sum())
        for ids in [*ended, *itertools.product(WORDS, repeat=3)]
    }
    assert as_dict(search(beam_search, model, [source], 64)[0]) == pytest.approx(everything)

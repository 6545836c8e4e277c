import itertools
from collections import Counter
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mtattn.config.kinds import ATTENTION_KINDS
from mtattn.config.schema import ResolvedModel
from mtattn.decoding.loop import decode
from mtattn.decoding.search import beam as beam_search
from mtattn.decoding.search import greedy, sample
from mtattn.model.seq2seq import Seq2Seq, make_batch, source_tensors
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


def search(choose, model, sources, **options):
    max_lengths = torch.tensor([len(source) + 1 for source in sources])
    return decode(model, model.start(*source_tensors(sources, CPU)), max_lengths, partial(choose, **options))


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
    for source, found in zip(sources, search(beam_search, model, sources, width=beam), strict=True):
        assert as_dict(found) == pytest.approx(plain_beam(model, source, beam))


@given(models(), sources)
def test_a_beam_of_one_equals_greedy(model, sources):
    beams = search(beam_search, model, sources, width=1)
    for one, found in zip(search(greedy, model, sources), beams, strict=True):
        assert as_dict(one) == pytest.approx(as_dict(found), abs=1e-5)


@settings(max_examples=10)
@given(models(), st.sampled_from([0.5, 1, 3]), st.sampled_from([None, 1, 2, 99]))
def test_sampling_draws_each_token_as_often_as_its_probability(model, temperature, top_k):
    draws = torch.linspace(0.0005, 0.9995, 1000)[:, None].expand(-1, 2)
    found = search(sample, model, [[4]] * 1000, draws=draws, temperature=temperature, top_k=top_k)
    counts = Counter(result.tokens[0] for (result,) in found)
    first = forced(model, [4], [])[0].exp()
    likeliest = sorted([END, *WORDS], key=lambda token: -first[token])[:top_k]
    weights = {token: first[token].item() ** (1 / temperature) for token in likeliest}
    assert counts.keys() <= weights.keys()
    for token, weight in weights.items():
        assert counts[token] == pytest.approx(1000 * weight / sum(weights.values()), abs=1.5)


@settings(max_examples=10)
@given(models())
def test_a_wide_beam_equals_exhaustive_search(model):
    source = [4, 6]  # so the cap is 3 tokens
    ended = [(*ids, END) for length in range(3) for ids in itertools.product(WORDS, repeat=length)]
    everything = {
        ids: float(forced(model, source, ids)[range(len(ids)), ids].sum())
        for ids in [*ended, *itertools.product(WORDS, repeat=3)]
    }
    assert as_dict(search(beam_search, model, [source], width=64)[0]) == pytest.approx(everything)

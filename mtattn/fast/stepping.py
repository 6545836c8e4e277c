"""One step of decoding, for one GRU layer."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from mtattn.decoding.search import Stepper
from mtattn.fast.engine import MISMATCH, encode, probe
from mtattn.model.decoder import DecoderState
from mtattn.model.seq2seq import Seq2Seq
from mtattn.nn import AdditiveAttention, Memory


class FastStepper:
    """It holds copies of the model's weights, so make a new one when they change."""

    def __init__(self, model: Seq2Seq) -> None:
        self._model, decoder = model, model.decoder
        weight_ih, weight_hh, bias_ih, self._bias_hh = decoder.cells[0].parameters()
        words, self._width = decoder.embedding.weight, weight_hh.shape[1]
        # The cell and the readout both take [x; c]. What x adds to them is worked out once for each token.
        of_new, of_context, of_word = decoder.readout.weight.split(
            [self._width, decoder.bridge.in_features, words.shape[1]], 1
        )
        both = torch.cat([weight_ih, torch.cat([of_word, of_context], 1)])
        self._of_token = linear(words, both[:, : words.shape[1]], torch.cat([bias_ih, decoder.readout.bias]))
        self._of_context, self._of_old, self._of_new, self._output = (
            weight.T.contiguous() for weight in (both[:, words.shape[1] :], weight_hh, of_new, words)
        )

    def start(self, source: Tensor, lengths: Tensor) -> DecoderState:
        return self._model.decoder.start(encode(self._model.encoder, source, lengths))

    def step(self, previous: Tensor, state: DecoderState, rows: Tensor) -> tuple[Tensor, DecoderState]:
        decoder, width = self._model.decoder, self._width
        old, context = (each.index_select(0, rows) for each in (state.hidden, self._context(state)))
        sums = self._of_token.index_select(0, previous[rows]).addmm_(context, self._of_context)
        rz_x, n_x, features = sums.tensor_split([2 * width, 3 * width], 1)
        rz_s, n_s = torch.addmm(self._bias_hh, old, self._of_old).split(2 * width, 1)
        r, z = (rz_x + rz_s).sigmoid_().chunk(2, 1)
        new = torch.addcmul(n_x, r, n_s).tanh_().lerp_(old, z)
        features = decoder.norm(torch.addmm(features, new, self._of_new))
        logits = torch.addmm(decoder.output_bias, features, self._output)
        return logits, DecoderState([state.hidden.index_copy(0, rows, new)], state.memory)

    def _context(self, state: DecoderState) -> Tensor:
        context = self._model.decoder.context
        if type(layer := getattr(context, "layer", None)) is AdditiveAttention:
            return _additive(layer, state.hidden, state.memory)
        return context(state.hidden, state.memory)


def _additive(layer: AdditiveAttention, states: Tensor, memory: Memory) -> Tensor:
    """By a sigmoid, as in scores.py, which is several times as fast as tanh."""
    assert memory.mask is not None
    queries = (2 * layer.W_q(states)).view(len(memory.keys), -1, 1, memory.keys.shape[3])  # (B, K, 1, H)
    scores = torch.add(queries, memory.keys, alpha=2).sigmoid_() @ (2 * layer.w_v.weight[0])  # (B, K, S)
    weights = scores.masked_fill_(~memory.mask[:, 0], -torch.inf).softmax(2)
    return torch.bmm(weights, memory.values[:, 0]).flatten(0, 1)


@torch.inference_mode()
def fastest_stepper(model: Seq2Seq) -> Stepper:
    """The model itself if there is no fast form of it, or its code has been edited so that they disagree."""
    if [*map(type, model.decoder.cells)] != [nn.GRUCell] or not model.decoder.output_bias.is_cpu:
        return model
    batch, rows = probe(), torch.arange(2)

    def logits(stepper: Stepper) -> Tensor:
        return stepper.step(batch.target[:, 0], stepper.start(batch.source, batch.lengths), rows)[0]

    try:
        fast = FastStepper(model)
        return fast if torch.allclose(logits(fast), logits(model), rtol=0, atol=1e-3) else model
    except MISMATCH:
        return model

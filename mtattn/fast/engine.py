"""The whole model's loss. A part that has no fast form runs as model/ has it."""

import torch
from torch import Tensor, nn

from mtattn.fast.decoder import covers, unroll
from mtattn.fast.gru import bidirectional
from mtattn.fast.loss import OutputLoss
from mtattn.model.batching import Batch, make_batch
from mtattn.model.encoder import Encoded, Encoder
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.tokenizers import END, START, UNKNOWN

# People edit model/ to learn from it, so the fast forms are first checked against it on a tiny batch.
MISMATCH = (RuntimeError, AttributeError, TypeError, ValueError)  # a layer has gone, or changed its shape


def probe() -> Batch:
    long, short = [START, END, UNKNOWN], [UNKNOWN]  # tokens that every vocabulary has
    return make_batch([long, short], [short, long], torch.device("cpu"))


def fast_loss(model: Seq2Seq, batch: Batch, smoothing: float) -> Tensor:
    """The cross-entropy, summed over the batch's real tokens."""
    encoded, decoder = encode(model.encoder, batch.source, batch.lengths), model.decoder
    if covers(decoder):
        real, targets = batch.real.T, batch.target.T
        words = dropout(decoder.embedding(batch.previous.T.contiguous()), decoder.dropout)
        joined = torch.cat([*unroll(decoder, encoded, words), words], -1).flatten(0, 1)
        joined = joined.index_select(0, real.flatten().nonzero()[:, 0])
        features = dropout(decoder.norm(decoder.readout(joined)), decoder.dropout)
    else:
        real, targets = batch.real, batch.target
        features = decoder(batch.previous, decoder.start(encoded))[real]
    return OutputLoss.apply(features, decoder.embedding.weight, decoder.output_bias, targets[real], smoothing)


def encode(encoder: Encoder, source: Tensor, lengths: Tensor) -> Encoded:
    states = encoder.embedding(source)
    for layer in encoder.layers:
        match [*layer.children()]:
            case [nn.GRU() as rightward, nn.GRU() as leftward]:
                states = bidirectional(rightward, leftward, dropout(states, encoder.dropout), lengths)
            case _:
                states = layer(dropout(states, encoder.dropout), lengths)
    return Encoded(states, encoder.summarise(states, lengths), lengths)


def dropout(vectors: Tensor, module: nn.Dropout) -> Tensor:
    """torch draws a 64-bit random number for each element. Cut into four, a quarter as many will do."""
    if not (module.training and module.p):
        return vectors
    drawn = torch.empty(vectors.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = drawn.view(torch.int16)[: vectors.numel()].view(vectors.shape) >= int(module.p * 2**16) - 2**15
    return vectors * kept.to(vectors.dtype).div_(1 - module.p)

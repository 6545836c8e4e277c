"""The whole model's loss. A part that has no fast form runs as model/ has it."""

import torch
from torch import Tensor, nn

from mtattn.batching import Batch
from mtattn.fast.decoder import covers, unroll
from mtattn.fast.gru import bidirectional
from mtattn.fast.loss import OutputLoss
from mtattn.model.encoder import Encoded, Encoder
from mtattn.model.recurrent import Bidirectional
from mtattn.model.seq2seq import Seq2Seq


def fast_loss(model: Seq2Seq, batch: Batch, smoothing: float) -> Tensor:
    """The cross-entropy, summed over the batch's real tokens."""
    encoded, decoder = _encode(model.encoder, batch), model.decoder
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


def _encode(encoder: Encoder, batch: Batch) -> Encoded:
    states = encoder.embedding(batch.source)
    for layer in encoder.layers:
        if (
            isinstance(layer, Bidirectional)
            and isinstance(layer.rightward, nn.GRU)
            and isinstance(layer.leftward, nn.GRU)
        ):
            states = bidirectional(
                layer.rightward, layer.leftward, dropout(states, encoder.dropout), batch.lengths
            )
        else:
            states = layer(dropout(states, encoder.dropout), batch.lengths)
    return Encoded(states, encoder.summarise(states, batch.lengths), batch.lengths)


def dropout(vectors: Tensor, module: nn.Dropout) -> Tensor:
    """torch draws a 64-bit random number for each element. Cut into four, a quarter as many will do."""
    if not (module.training and module.p):
        return vectors
    drawn = torch.empty(vectors.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = drawn.view(torch.int16)[: vectors.numel()].view(vectors.shape) >= int(module.p * 2**16) - 2**15
    return vectors * kept.to(vectors.dtype).div_(1 - module.p)

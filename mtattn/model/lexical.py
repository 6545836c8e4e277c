"""The lexical path: a short cut from the source's words to the output layer (Nguyen and Chiang 2018).

An encoder's state mixes a word with its neighbours. Here the output layer also gets l = norm(Σ a_i e_i) / 2,
where e_i are the plain embeddings and a_i the attention weights. So it soon learns which word is which.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from mtattn.config.schema import ModelConfig
from mtattn.model.encoder import Encoded
from mtattn.nn import Memory
from mtattn.nn.masks import key_mask


def remember_words(encoded: Encoded, config: ModelConfig) -> Memory:
    """Keep the embeddings. Without attention, their mean serves at every step."""
    words = encoded.words  # (B, S, H)
    if config.attention == "none":
        real = key_mask(encoded.lengths, words.shape[1]).mT  # (B, S, 1)
        mean = (words * real).sum(1, keepdim=True) / real.sum(1, keepdim=True)
        words = 0 * mean if config.summary == "none" else mean  # That baseline must not see the source.
    return Memory(keys=words[:, None], values=words[:, None])


def attended_words(words: Memory, weights: Sequence[Tensor | None]) -> Tensor:
    """Return l (B, T, H), from the weights (B, N, 1, S) of T steps. Several heads count equally."""
    if known := [step for step in weights if step is not None]:
        average = torch.cat(known, dim=2).mean(1) @ words.values[:, 0]
    else:
        average = words.values[:, 0].expand(-1, len(weights), -1)
    # An average of many embeddings is small. This makes it about as large as the output layer's other inputs.
    return layer_norm(average, average.shape[-1:]) / 2

"""The lexical path: a short cut from the source's words to the output layer (Nguyen and Chiang 2018).

An encoder's state mixes a word with its neighbours. Here the output layer also gets l = Σ a_i e_i, the plain
embeddings e_i averaged by the attention weights. So it soon learns which word translates which.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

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
        return torch.cat(known, dim=2).mean(1) @ words.values[:, 0]
    return words.values[:, 0].expand(-1, len(weights), -1)

"""The inputs on which each exercise is tried. Python draws them, so they are the same on every machine."""

import itertools
import math
from random import Random

import torch
from torch import nn

PAD, UNKNOWN, START, END = range(4)
SIZES = [(2, 3, 5, 4), (3, 1, 4, 9), (1, 1, 1, 2), (2, 4, 4, 6)]  # B, Q, K, H


class Cases:
    """Has a method for each exercise, which yields the arguments of one call after another."""

    def __init__(self, seed):
        self._rng = Random(seed)

    def encode(self):
        for B, _, K, H in SIZES:
            source = self._tokens(B, K)
            gru = self._filled(nn.GRU(3, H, batch_first=True, bidirectional=True))
            yield self._filled(nn.Embedding(9, 3)), gru, source, (source != PAD).sum(1)

    def decoder_step(self):
        for B, _, _, H in SIZES:
            cell, look = self._filled(nn.GRUCell(2 * H, H)), self._filled(nn.Linear(H, H))
            yield cell, look, self._numbers(B, H), self._numbers(B, H), self._numbers(B, H)

    def loss(self):
        for spread, (B, _, T, _) in itertools.product((1, 100), SIZES):
            yield spread * self._numbers(B, T, 9), self._tokens(B, T)

    def greedy(self):
        for length, most in ((4, 10), (0, 5), (9, 6), (5, 5)):
            yield _made_up_decoder(self._rng.random(), length), (), most

    def masked_softmax(self):
        for (fewest, spread), (B, Q, K, _) in itertools.product([(1, 1), (0, 1), (1, 100)], SIZES[:3]):
            for shape in ((B, Q, K), (B, 1, K), (Q, K)):
                yield spread * self._numbers(B, Q, K), self._mask(shape, fewest)
            yield spread * self._numbers(B, 2, Q, K), self._mask((B, 1, 1, K), fewest)

    def weighted_average(self):
        for (B, Q, K, H), heads in itertools.product(SIZES, [(), (2,)]):
            yield self._numbers(B, *heads, Q, K).softmax(-1), self._numbers(B, *heads, K, H)

    def additive_scores(self):
        for B, Q, K, H in SIZES:
            yield self._numbers(B, Q, H), self._numbers(B, K, H), self._numbers(H)

    def dot_scores(self):
        for (B, Q, K, H), heads in itertools.product(SIZES, [(), (2,)]):
            yield self._numbers(B, *heads, Q, H), self._numbers(B, *heads, K, H)

    def split_heads(self):
        for (B, _, K, H), heads in zip(SIZES, (3, 2, 1, 4), strict=True):
            yield self._numbers(B, K, heads * H), heads

    def summarise(self):
        for B, _, K, H in SIZES:
            yield self._numbers(B, K, H), self._mask((B, K), fewest=1)

    def positions(self):
        yield from [(self._whole(3, 9), 6), (self._whole(3, 9), 8), (1, 2), (self._whole(10, 30), 16)]

    def causal_mask(self):
        yield from [(self._whole(3, 6),), (1,), (self._whole(7, 30),)]

    def _whole(self, low, high):
        return low + int(self._rng.random() * (high - low + 1))

    def _numbers(self, *shape):
        return torch.tensor([3 * self._rng.random() - 1.5 for _ in range(math.prod(shape))]).view(shape)

    def _mask(self, shape, fewest):
        """Each row is true for its first few places: the `fewest` in the first row, and all in the last."""
        lengths = [fewest, *(self._whole(1, shape[-1]) for _ in range(math.prod(shape[:-1]) - 1))]
        lengths[-1] = shape[-1] if lengths[1:] else fewest
        return torch.arange(shape[-1]) < torch.tensor(lengths).view(*shape[:-1], 1)

    def _tokens(self, sentences, longest):
        tokens = torch.tensor([self._whole(END, 8) for _ in range(sentences * longest)])
        return tokens.view(sentences, longest).where(self._mask((sentences, longest), fewest=1), PAD)

    def _filled(self, module):
        for parameter in module.parameters():
            parameter.data = self._numbers(*parameter.shape) / 2
        return module


def _made_up_decoder(seed, length):
    """Return a decoder's step that writes END after `length` tokens. Its state is all that it has read."""
    calls = itertools.count()

    def step(token, state):
        if next(calls) > 1000:
            raise RuntimeError("The loop does not end. 循环停不下来。")
        state = (*state, int(token))
        rng = Random(f"{seed} {state}")
        logits = torch.tensor([rng.random() for _ in range(20)])
        logits[: END + 1] = -1
        logits[END] = 2 if len(state) == length + 1 else -1
        return logits, state

    return step

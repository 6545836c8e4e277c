"""The answers to the course's exercises. Try them yourself first. 请先自己动手，再看答案。"""

import math

import torch


def summarise(states, mask):
    return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)


def masked_softmax(scores, mask):
    return scores.masked_fill(~mask, -1e9).softmax(-1) * mask


def weighted_average(weights, values):
    return weights @ values


def additive_scores(queries, keys, w):
    return torch.tanh(queries[:, :, None] + keys[:, None]) @ w


def dot_scores(queries, keys):
    return queries @ keys.mT / math.sqrt(keys.shape[-1])


def split_heads(vectors, heads):
    return vectors.unflatten(2, (heads, -1)).transpose(1, 2)


def positions(length, width):
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def causal_mask(length):
    return torch.ones(length, length, dtype=torch.bool).tril()

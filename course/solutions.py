"""The answers to the course's exercises. Try them yourself first. 请先自己动手，再看答案。"""

import math

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

PAD, UNKNOWN, START, END = range(4)


def encode(embedding, gru, source, lengths):
    words = pack_padded_sequence(embedding(source), lengths, batch_first=True, enforce_sorted=False)
    packed, (rightward, leftward) = gru(words)
    states, _ = pad_packed_sequence(packed, batch_first=True)
    return states, torch.cat([rightward, leftward], dim=-1)


def decoder_step(cell, look, word, hidden, context):
    hidden = cell(torch.cat([word, context], dim=-1), hidden)
    return hidden, look(hidden)


def loss(logits, target):
    log_probabilities = logits.log_softmax(-1).gather(2, target[:, :, None])[:, :, 0]
    return -log_probabilities[target != PAD].mean()


def greedy(step, state, most):
    tokens, token = [], START
    for _ in range(most):
        logits, state = step(token, state)
        token = int(logits.argmax())
        if token == END:
            break
        tokens.append(token)
    return tokens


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


def summarise(states, mask):
    return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True)


def positions(length, width):
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def causal_mask(length):
    return torch.ones(length, length, dtype=torch.bool).tril()

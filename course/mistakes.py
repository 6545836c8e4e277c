"""Typical wrong answers to each exercise, with a hint in English and in Chinese. They are not handed out."""

import math

import solutions as right
import torch
from solutions import END, PAD, START
from torch.nn.functional import cross_entropy


def unpacked(embedding, gru, source, lengths):
    states, last = gru(embedding(source))
    return states, torch.cat([*last], dim=-1)


def last_column(*arguments):
    states, _ = right.encode(*arguments)
    return states, states[:, -1]


def greedy(step, state, most, keeps_end=False, keeps_state=True, feeds_back=True):
    tokens = []
    while len(tokens) < most and END not in tokens:
        logits, new_state = step(tokens[-1] if tokens and feeds_back else START, state)
        tokens.append(int(logits.argmax()))
        state = new_state if keeps_state else state
    return [token for token in tokens if keeps_end or token != END]


def softmax(scores, mask, filler=-1e9):
    return scores.masked_fill(~mask, filler).softmax(-1)


def waves(length, width, shared=True, shift=0):
    columns = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10_000 ** ((columns - shared * (columns % 2)) / width)
    return angles.sin().where(columns % 2 == shift, angles.cos())


INVERTED = (
    "The mask is the wrong way round. It is true where a query may look.",
    "掩码用反了。它在允许查询去看的位置上为真。",
)

MISTAKES = {
    "encode": {
        unpacked: (
            "The GRU reads the padding too. Pack the words first.",
            "GRU 把填充也读进去了。请先打包（pack）。",
        ),
        last_column: (
            "The leftward GRU ends at the first column, not the last. Use the GRU's second result.",
            "从右往左的 GRU 在第一列才读完，而不是最后一列。请用 GRU 的第二个返回值。",
        ),
    },
    "decoder_step": {
        lambda cell, look, x, s, c: (cell(torch.cat([x, c], -1), s), look(s)): (
            "Look at the source with the new state, not the old one.",
            "要用新的状态去看原文，而不是旧的。",
        ),
        lambda cell, look, x, s, c: right.decoder_step(cell, look, c, s, x): (
            "The word comes first in the cell's input, and then the context.",
            "循环单元的输入里，词在前，上下文在后。",
        ),
    },
    "loss": {
        lambda logits, target: cross_entropy(logits.mT, target): (
            "The padding is counted too. Leave out the places where the target is PAD.",
            "填充也被算进去了。请去掉 target 为 PAD 的位置。",
        ),
        lambda logits, target: cross_entropy(logits.mT, target, ignore_index=PAD, reduction="sum"): (
            "Divide the sum by the number of real tokens.",
            "请把总和除以真实词元的个数。",
        ),
        lambda logits, target: -right.loss(logits, target): ("The minus sign is missing.", "缺少负号。"),
        lambda logits, target: right.loss(logits.softmax(-1), target): (
            "The softmax is taken twice. cross_entropy and log_softmax want the logits themselves.",
            "softmax 做了两次。cross_entropy 和 log_softmax 要的是 logits 本身。",
        ),
    },
    "greedy": {
        lambda *given: greedy(*given, keeps_end=True): (
            "Leave END out of the result.",
            "结果里不要包含 END。",
        ),
        lambda *given: [START, *right.greedy(*given)]: (
            "Leave START out of the result.",
            "结果里不要包含 START。",
        ),
        lambda *given: greedy(*given, keeps_state=False): (
            "Give each step the state that the step before it returned.",
            "每一步都要用上一步返回的状态。",
        ),
        lambda *given: greedy(*given, feeds_back=False): (
            "Give each step the token that the step before it chose.",
            "每一步都要读入上一步选出的词元。",
        ),
    },
    "masked_softmax": {
        lambda scores, mask: softmax(scores, mask, 0): (
            "Masked keys must weigh 0. A score of 0 is not enough, since exp(0) is 1.",
            "被掩蔽的键权重必须为 0。把评分设为 0 是不够的，因为 exp(0) = 1。",
        ),
        lambda scores, mask: scores.softmax(-1) * mask: (
            "A query's weights must sum to 1. Mask first, then take the softmax over the keys.",
            "每个查询的权重之和必须为 1。先掩蔽，再对键做 softmax。",
        ),
        lambda scores, mask: softmax(scores, ~mask): INVERTED,
        lambda scores, mask: softmax(scores, ~mask) * mask: INVERTED,
        lambda scores, mask: softmax(scores, ~mask) * ~mask: INVERTED,
        lambda scores, mask: softmax(scores, ~mask, -math.inf): INVERTED,
        lambda scores, mask: softmax(scores, mask, -math.inf): (
            "A query with no real key gets NaN. Use -1e9, not -inf, and multiply by the mask at the end.",
            "没有真实键的查询得到了 NaN。请用 -1e9 而不是 -inf，最后再乘以掩码。",
        ),
        softmax: (
            "A query with no real key must get zeros. Multiply by the mask at the end.",
            "没有真实键的查询应得到全 0。请在最后乘以掩码。",
        ),
    },
    "weighted_average": {
        lambda weights, values: weights @ values / weights.shape[-1]: (
            "Sum over the keys, and do not divide: the weights add up to 1 already.",
            "对键求和即可，不要再除：权重之和已经是 1。",
        ),
    },
    "additive_scores": {
        lambda q, k, w: (q[:, :, None] + k[:, None]) @ w: (
            "tanh is missing. Without it the query adds the same to every key, which the softmax ignores.",
            "缺少 tanh。没有它，查询给每个键加的量都一样，softmax 之后就不起作用了。",
        ),
        lambda q, k, w: ((q[:, :, None] + k[:, None]) @ w).tanh(): (
            "Add, then take tanh, then weigh by w.",
            "先相加，再取 tanh，最后用 w 加权。",
        ),
    },
    "dot_scores": {
        lambda q, k: q @ k.mT: ("The scaling by √H is missing.", "缺少除以 √H 的缩放。"),
        lambda q, k: q @ k.mT / k.shape[-1]: ("Divide by √H, not by H.", "要除以 √H，而不是 H。"),
    },
    "split_heads": {
        lambda vectors, heads: vectors.view(len(vectors), heads, vectors.shape[1], -1): (
            "The shape is right, but tokens are mixed up. Cut the last axis first, and then swap two axes.",
            "形状对了，但词元被打乱了。请先切分最后一维，再交换两个轴。",
        ),
    },
    "summarise": {
        lambda states, mask: states.mean(1): (
            "The padding is averaged in. Use the mask.",
            "填充也被平均进去了，请使用掩码。",
        ),
        lambda states, mask: (states * mask[:, :, None]).mean(1): (
            "Divide each sentence's sum by its own number of real tokens.",
            "每句的和要除以这一句自己的真实词元数。",
        ),
    },
    "positions": {
        lambda *sizes: waves(*sizes, shift=1): (
            "Sines go in the even columns, and cosines in the odd ones.",
            "偶数列是正弦，奇数列是余弦。",
        ),
        lambda *sizes: waves(*sizes, shared=False): (
            "Columns 2j and 2j + 1 share the angle i / 10000^(2j / width).",
            "第 2j 列和第 2j + 1 列使用同一个角度 i / 10000^(2j / width)。",
        ),
    },
    "causal_mask": {
        lambda length: right.causal_mask(length).tril(-1): (
            "A token may see itself too. Otherwise the first would see nothing.",
            "词元也可以看到自己，否则第一个词元什么都看不到。",
        ),
        lambda length: ~right.causal_mask(length): INVERTED,
        lambda length: right.causal_mask(length).T: (
            "This lets a token see the later ones. A row is a query, and a column is a key.",
            "这样词元看到的是后面的词元。行是查询，列是键。",
        ),
    },
}

"""For each exercise: the inputs to try, the right values, and the values that typical mistakes give.

All values are worked out by plain loops over numbers, so reading this gives no tensor code away.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch

SIZES = [(2, 3, 5, 4), (3, 1, 4, 9), (1, 1, 1, 2), (2, 4, 4, 6)]  # B, Q, K, H


class Exercise(NamedTuple):
    cases: Callable
    expected: Callable
    mistakes: list  # of (what it gives, the hint in English, the hint in Chinese)


def table(shape, value):
    values = [float(value(*at)) for at in itertools.product(*map(range, shape))]
    return torch.tensor(values).view(shape)


def random_mask(shape, fewest):
    """True for the first few of each row. The first row has the `fewest`."""
    lengths = torch.randint(1, shape[-1] + 1, shape[:-1])
    lengths.view(-1)[0] = fewest
    return table(shape, lambda *at: at[-1] < lengths[at[:-1]]).bool()


def summary_cases():
    for B, _, K, H in SIZES:
        yield torch.randn(B, K, H), random_mask((B, K), fewest=1)


def summary(states, mask, padding_added=False, padding_counted=False):
    def value(b, h):
        real = [k for k in range(mask.shape[1]) if mask[b, k]]
        total = sum(states[b, :, h]) if padding_added else sum(states[b, k, h] for k in real)
        return total / (mask.shape[1] if padding_counted else len(real))

    return table((states.shape[0], states.shape[2]), value)


def softmax_cases():
    for fewest, spread in ((1, 1), (0, 1), (1, 100)):
        for B, Q, K, _ in SIZES:
            for mask_shape in ((B, Q, K), (B, 1, K), (Q, K)):
                yield spread * torch.randn(B, Q, K), random_mask(mask_shape, fewest)
            for mask_shape in ((B, 1, Q, K), (B, 1, 1, K)):
                yield spread * torch.randn(B, 2, Q, K), random_mask(mask_shape, fewest)


def softmax(scores, mask, masked_score=None, masked_after=False, without_keys=0.0):
    mask = mask.expand(scores.shape)

    def value(*at):
        row, real, k = scores[at[:-1]].tolist(), mask[at[:-1]].tolist(), at[-1]
        if not masked_after:
            row = [score if is_real else masked_score for score, is_real in zip(row, real, strict=True)]
        counted = [score for score in row if score is not None]
        if not counted:
            return without_keys
        if row[k] is None or (masked_after and not real[k]):
            return 0
        return math.exp(row[k] - max(counted)) / sum(math.exp(score - max(counted)) for score in counted)

    return table(scores.shape, value)


def average_cases():
    for (B, Q, K, H), heads in itertools.product(SIZES, [(), (2,)]):
        yield torch.randn(B, *heads, Q, K).softmax(-1), torch.randn(B, *heads, K, H)


def average(weights, values, divisor=1):
    shape = (*weights.shape[:-1], values.shape[-1])
    return table(shape, lambda *at: sum(weights[at[:-1]] * values[at[:-2]][:, at[-1]]) / divisor)


def additive_cases():
    for B, Q, K, H in SIZES:
        yield torch.randn(B, Q, H), torch.randn(B, K, H), torch.randn(H)


def additive(queries, keys, w, bend=math.tanh):
    def value(b, q, k):
        return sum(w[h] * bend(queries[b, q, h] + keys[b, k, h]) for h in range(len(w)))

    return table((*queries.shape[:2], keys.shape[1]), value)


def dot_cases():
    for (B, Q, K, H), heads in itertools.product(SIZES, [(), (2,)]):
        yield torch.randn(B, *heads, Q, H), torch.randn(B, *heads, K, H)


def dot(queries, keys, power=0.5):
    shape, scale = (*queries.shape[:-1], keys.shape[-2]), keys.shape[-1] ** power
    return table(shape, lambda *at: sum(queries[at[:-1]] * keys[at[:-2]][at[-1]]) / scale)


def heads_cases():
    for (B, _, K, H), heads in zip(SIZES, (3, 2, 1, 4), strict=True):
        yield torch.randn(B, K, heads * H), heads


def heads_split(vectors, heads, tokens_mixed=False):
    B, K, H = *vectors.shape[:2], vectors.shape[2] // heads
    if tokens_mixed:
        return table((B, heads, K, H), lambda b, n, k, h: vectors[b].flatten()[(n * K + k) * H + h])
    return table((B, heads, K, H), lambda b, n, k, h: vectors[b, k, n * H + h])


def waves(length, width, pair=(math.sin, math.cos), shared=True):
    def value(i, column):
        return pair[column % 2](i / 10_000 ** ((column - column % 2 if shared else column) / width))

    return table((length, width), value)


def causal(length, sees=lambda query, key: key <= query):
    return table((length, length), sees).bool()


EXERCISES = {
    "summarise": Exercise(
        summary_cases,
        summary,
        [
            (
                partial(summary, padding_added=True, padding_counted=True),
                "The padding is averaged in. Use the mask.",
                "填充也被平均进去了，请使用掩码。",
            ),
            (
                partial(summary, padding_counted=True),
                "Divide each sentence's sum by its own number of real tokens.",
                "每句的和要除以这一句自己的真实词元数。",
            ),
        ],
    ),
    "masked_softmax": Exercise(
        softmax_cases,
        softmax,
        [
            (
                partial(softmax, masked_score=0),
                "Masked keys must weigh 0. A score of 0 is not enough, since exp(0) is 1.",
                "被掩蔽的键权重必须为 0。把评分设为 0 是不够的，因为 exp(0) = 1。",
            ),
            (
                partial(softmax, masked_after=True),
                "A query's weights must sum to 1. Mask first, then take the softmax over the keys.",
                "每个查询的权重之和必须为 1。先掩蔽，再对键做 softmax。",
            ),
            *(
                (
                    shows,
                    "The mask is the wrong way round. It is true for the keys that count.",
                    "掩码用反了。它在需要保留的键上为真。",
                )
                for shows in (
                    lambda scores, mask: softmax(scores, ~mask),
                    lambda scores, mask: softmax(scores, ~mask, without_keys=math.nan),
                    lambda scores, mask: softmax(scores, ~mask, masked_score=-1e9),
                    lambda scores, mask: softmax(scores, ~mask, masked_score=-1e9) * mask,
                )
            ),
            (
                partial(softmax, without_keys=math.nan),
                "A query with no real key gets NaN. Use -1e9, not -inf, and multiply by the mask at the end.",
                "没有真实键的查询得到了 NaN。请用 -1e9 而不是 -inf，最后再乘以掩码。",
            ),
            (
                partial(softmax, masked_score=-1e9),
                "A query with no real key must get zeros. Multiply by the mask at the end.",
                "没有真实键的查询应得到全 0。请在最后乘以掩码。",
            ),
        ],
    ),
    "weighted_average": Exercise(
        average_cases,
        average,
        [
            (
                lambda weights, values: average(weights, values, divisor=weights.shape[-1]),
                "Sum over the keys, and do not divide: the weights add up to 1 already.",
                "对键求和即可，不要再除：权重之和已经是 1。",
            )
        ],
    ),
    "additive_scores": Exercise(
        additive_cases,
        additive,
        [
            (
                partial(additive, bend=float),
                "tanh is missing. Without it the query adds the same to every key, which the softmax "
                "ignores.",
                "缺少 tanh。没有它，查询给每个键加的量都一样，softmax 之后就不起作用了。",
            ),
            (
                lambda *arguments: additive(*arguments, bend=float).tanh(),
                "Add, then take tanh, then weigh by w.",
                "先相加，再取 tanh，最后用 w 加权。",
            ),
        ],
    ),
    "dot_scores": Exercise(
        dot_cases,
        dot,
        [
            (partial(dot, power=0), "The scaling by √H is missing.", "缺少除以 √H 的缩放。"),
            (partial(dot, power=1), "Divide by √H, not by H.", "要除以 √H，而不是 H。"),
        ],
    ),
    "split_heads": Exercise(
        heads_cases,
        heads_split,
        [
            (
                partial(heads_split, tokens_mixed=True),
                "The shape is right, but tokens are mixed up. Cut the last axis first, and then swap two "
                "axes.",
                "形状对了，但词元被打乱了。请先切分最后一维，再交换两个轴。",
            )
        ],
    ),
    "positions": Exercise(
        lambda: [(7, 6), (5, 8), (1, 2), (30, 16)],
        waves,
        [
            (
                partial(waves, pair=(math.cos, math.sin)),
                "Sines go in the even columns, and cosines in the odd ones.",
                "偶数列是正弦，奇数列是余弦。",
            ),
            (
                partial(waves, shared=False),
                "Columns 2j and 2j + 1 share the angle i / 10000^(2j / width).",
                "第 2j 列和第 2j + 1 列使用同一个角度 i / 10000^(2j / width)。",
            ),
        ],
    ),
    "causal_mask": Exercise(
        lambda: [(4,), (1,), (7,)],
        causal,
        [
            (
                partial(causal, sees=lambda query, key: key < query),
                "A token may see itself too. Otherwise the first would see nothing.",
                "词元也可以看到自己，否则第一个词元什么都看不到。",
            ),
            (
                partial(causal, sees=lambda query, key: key > query),
                "The mask is the wrong way round. It is true where a query may look.",
                "掩码用反了。它在允许查询去看的位置上为真。",
            ),
            (
                partial(causal, sees=lambda query, key: key >= query),
                "This lets a token see the later ones. A row is a query, and a column is a key.",
                "这样词元看到的是后面的词元。行是查询，列是键。",
            ),
        ],
    ),
}

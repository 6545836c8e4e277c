"""`check(function)` says what is wrong with an exercise, in English and Chinese.

Each expected value is worked out by plain loops over numbers, so reading it gives no tensor code away.
"""

import itertools
import math

import torch


class WrongAnswer(Exception):
    def _render_traceback_(self):  # a notebook shows this in place of a traceback
        return [str(self)]


def check(function):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _CHECKS[function.__name__](function)
    print(f"{function.__name__}: right. 正确。")


def _require(holds, english, chinese):
    if not holds:
        raise WrongAnswer(f"{english}\n{chinese}")


def _call(function, shape, *arguments):
    given = ", ".join(str(tuple(each.shape) if torch.is_tensor(each) else each) for each in arguments)
    try:
        result = function(*(each.clone() if torch.is_tensor(each) else each for each in arguments))
    except (RuntimeError, IndexError) as error:
        raise WrongAnswer(f"It fails on inputs of {given}. 输入为 {given} 时出错。\n{error}") from None
    _require(torch.is_tensor(result), "It returns no tensor yet.", "它还没有返回张量。")
    found = tuple(result.shape)
    _require(
        found == shape,
        f"From {given} it gives the shape {found}, not {shape}.",
        f"形状应为 {shape}，而不是 {found}。",
    )
    return result.float()


def _table(shape, value):
    return torch.tensor([float(value(*at)) for at in itertools.product(*map(range, shape))]).view(shape)


def _same(one, other):
    return torch.allclose(one, other, atol=1e-4)


def _summarise(function):
    states, lengths = torch.randn(2, 5, 3), [5, 2]
    result = _call(function, (2, 3), states, _table((2, 5), lambda b, s: s < lengths[b]).bool())
    sums = _table((2, 3), lambda b, h: sum(states[b, : lengths[b], h]))
    _require(
        not _same(result, states.mean(1)),
        "The padding is averaged in. Use the mask.",
        "填充也被平均进去了，请使用掩码。",
    )
    _require(
        _same(result, sums / torch.tensor(lengths)[:, None]),
        "Divide each sentence's sum by its own number of real tokens.",
        "每句的和要除以这一句自己的真实词元数。",
    )


def _masked_softmax(function):
    scores, lengths = torch.randn(2, 3, 4), [[4, 2, 1], [3, 0, 2]]
    mask = _table((2, 3, 4), lambda b, q, k: k < lengths[b][q]).bool()
    weights, some = _call(function, (2, 3, 4), scores, mask), mask.any(-1)
    _require(
        not (weights * ~mask)[some].any(),
        "Masked keys must weigh 0. A score of 0 is not enough, since exp(0) is 1.",
        "被掩蔽的键权重必须为 0。把评分设为 0 是不够的，因为 exp(0) = 1。",
    )
    _require(
        _same(weights.sum(-1)[some], torch.tensor(1.0)),
        "A query's weights must sum to 1. Mask first, then take the softmax over the keys.",
        "每个查询的权重之和必须为 1。先掩蔽，再对键做 softmax。",
    )
    _require(
        weights[~some].eq(0).all(),
        "A query with no real key must get zeros. Use -1e9, not -inf, and multiply by the mask at the end.",
        "没有真实键的查询应得到全 0。请用 -1e9 而不是 -inf，最后再乘以掩码。",
    )
    expected = _table(
        (2, 4), lambda b, k: mask[b, 0, k] / sum((scores[b, 0, : lengths[b][0]] - scores[b, 0, k]).exp())
    )
    _require(
        _same(weights[:, 0], expected), "Weights must grow as exp(score).", "权重应与 exp(评分) 成正比。"
    )


def _additive_scores(function):
    queries, keys, w = torch.randn(2, 3, 4), torch.randn(2, 5, 4), torch.randn(4)
    scores = _call(function, (2, 3, 5), queries, keys, w)

    def expected(bend):
        return _table((2, 3, 5), lambda b, q, k: sum(w * bend(queries[b, q] + keys[b, k])))

    _require(
        not _same(scores, expected(lambda x: x)),
        "tanh is missing. Without it the query adds the same to every key, and the softmax ignores that.",
        "缺少 tanh。没有它，查询给每个键加的量都一样，softmax 之后就不起作用了。",
    )
    _require(
        _same(scores, expected(torch.tanh)),
        "Add, then take tanh, then weigh by w.",
        "先相加，再取 tanh，最后用 w 加权。",
    )


def _dot_scores(function):
    queries, keys = torch.randn(2, 3, 4), torch.randn(2, 5, 4)
    scores = _call(function, (2, 3, 5), queries, keys)
    products = _table((2, 3, 5), lambda b, q, k: sum(queries[b, q] * keys[b, k]))
    _require(not _same(scores, products), "The scaling by √H is missing.", "缺少除以 √H 的缩放。")
    _require(
        _same(scores, products / 2),
        "Divide q · k by √H, the root of the last size.",
        "q · k 要除以 √H，H 是最后一维。",
    )


def _split_heads(function):
    vectors = torch.randn(2, 5, 12)
    _require(
        _same(
            _call(function, (2, 3, 5, 4), vectors, 3),
            _table((2, 3, 5, 4), lambda b, n, k, h: vectors[b, k, 4 * n + h]),
        ),
        "The shape is right, but tokens are mixed up. Cut the last axis first, and then swap two axes.",
        "形状对了，但词元被打乱了。请先切分最后一维，再交换两个轴。",
    )


def _positions(function):
    result = _call(function, (7, 6), 7, 6)
    _require(
        _same(result[0], torch.tensor([0.0, 1] * 3)),
        "Row 0 must be 0, 1, 0, 1...: sines in the even columns and cosines in the odd ones.",
        "第 0 行应为 0, 1, 0, 1……：偶数列是正弦，奇数列是余弦。",
    )
    _require(
        _same(
            result, _table((7, 6), lambda i, c: (math.sin, math.cos)[c % 2](i / 10_000 ** ((c - c % 2) / 6)))
        ),
        "Columns 2j and 2j + 1 share the angle i / 10000^(2j / width).",
        "第 2j 列和第 2j + 1 列使用同一个角度 i / 10000^(2j / width)。",
    )


_CHECKS = {
    each.__name__[1:]: each
    for each in (_summarise, _masked_softmax, _additive_scores, _dot_scores, _split_heads, _positions)
}

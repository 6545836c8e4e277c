"""`check(function)` says what is wrong with an exercise, in English and Chinese.

It calls the function on the inputs in cases.py, and compares the results with the numbers in expected.json.
"""

import copy
import json
from pathlib import Path

import torch
from cases import Cases
from torch import nn


class WrongAnswer(Exception):
    def _render_traceback_(self):  # a notebook shows this in place of a traceback
        return [str(self)]


def check(function):
    expected = json.loads(Path(__file__).with_name("expected.json").read_bytes())
    name = getattr(function, "__name__", "")
    _require(name in expected, "Keep the function's name as it was.", "请保留函数原来的名字。")
    compare(function, name, expected[name])
    print(f"{name}: right. 正确。")


def compare(function, name, expected):
    """Raise WrongAnswer unless the function gives the expected values, and has the right gradients."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        cases = list(getattr(Cases(expected["seed"]), name)())
        for arguments, case in zip(cases, expected["cases"], strict=True):
            _check_values(function, arguments, case)
        for arguments in cases:
            _check_gradients(function, arguments)


def call(function, arguments):
    """Return a function's results as a list of tensors. A list of tokens counts as one tensor."""
    result = function(*arguments)
    if isinstance(result, list):
        return [torch.tensor([int(token) for token in result], dtype=torch.long)]
    return list(result) if isinstance(result, tuple) else [result]


def are_same(results, stored):
    return len(results) == len(stored) and all(
        list(result.shape) == other["shape"]
        and torch.allclose(
            result.float().flatten(), torch.tensor(other["values"]), 1e-4, 1e-4, equal_nan=True
        )
        for result, other in zip(results, stored, strict=True)
    )


def _check_values(function, arguments, case):
    given, copies = _describe(arguments), copy.deepcopy(arguments)
    try:
        results = call(function, copies)
    except Exception as error:  # a student's code may raise anything
        raise WrongAnswer(f"It fails on inputs of {given}. 输入为 {given} 时出错。\n{error}") from None
    _require(all(map(torch.is_tensor, results)), "It does not return its result yet.", "它还没有返回结果。")
    if not are_same(results, case["right"]):
        for mistake in case["mistakes"]:
            _require(not are_same(results, mistake["gives"]), *mistake["hint"])
        found, wanted = _describe(results), ", ".join(str(tuple(each["shape"])) for each in case["right"])
        _require(
            found == wanted,
            f"From {given} it gives the shape {found}, not {wanted}.",
            f"输入为 {given} 时，形状应为 {wanted}，而不是 {found}。",
        )
        _require(
            all(result.isfinite().all() for result in results),
            f"From {given} it gives NaN or infinity.",
            f"输入为 {given} 时，结果中有 NaN 或无穷大。",
        )
        _require(False, f"From {given} it gives wrong values.", f"输入为 {given} 时，数值不对。")
    for result, right in zip(results, case["right"], strict=True):
        _require(
            str(result.dtype) == right["type"],
            f"The values are right, but their type must be {right['type']}, not {result.dtype}.",
            f"数值对了，但类型应为 {right['type']}，而不是 {result.dtype}。",
        )
    _require(
        all(torch.equal(a, b) for a, b in zip(arguments, copies, strict=True) if torch.is_tensor(a)),
        "It changes one of its inputs. Use the operation without _ at the end of its name.",
        "它改动了自己的输入。请用名字末尾不带 _ 的运算。",
    )


def _check_gradients(function, arguments):
    inputs = [a.double().requires_grad_() if _can_learn(a) else a for a in arguments]
    if not any(map(_can_learn, inputs)):
        return
    try:
        _require(
            all(result.requires_grad for result in call(function, inputs)),
            "The values are right, but no gradient can flow back. Remove detach(), item() or torch.tensor().",
            "数值对了，但梯度传不回去。请去掉 detach()、item() 或 torch.tensor()。",
        )
        if any(torch.is_tensor(a) and a.requires_grad for a in inputs):
            _require(
                torch.autograd.gradcheck(function, inputs, fast_mode=True, raise_exception=False),
                "The values are right, but the gradients are not, so it would learn wrongly.",
                "数值对了，但梯度不对，模型会学错。",
            )
    except RuntimeError as error:
        _require(
            "inplace" not in str(error),
            "The values are right, but an edit in place, such as *= or mul_, breaks the backward pass.",
            "数值对了，但原地修改（例如 *= 或 mul_）破坏了反向传播。",
        )
        raise WrongAnswer(
            f"It fails with gradients, in float64. 用 float64 求梯度时出错。\n{error}"
        ) from None


def _require(holds, english, chinese):
    if not holds:
        raise WrongAnswer(f"{english}\n{chinese}")


def _can_learn(argument):
    return isinstance(argument, nn.Module) or (torch.is_tensor(argument) and argument.is_floating_point())


def _describe(values):
    shown = [value for value in values if isinstance(value, torch.Tensor | int)]
    return ", ".join(str(tuple(value.shape) if torch.is_tensor(value) else value) for value in shown)

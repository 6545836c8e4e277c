"""`check(function)` says what is wrong with an exercise, in English and Chinese."""

import torch
from exercises import EXERCISES


class WrongAnswer(Exception):
    def _render_traceback_(self):  # a notebook shows this in place of a traceback
        return [str(self)]


def check(function):
    """It tries several sizes, every rank and mask shape that the notebook uses, and the gradients."""
    name = getattr(function, "__name__", "")
    _require(name in EXERCISES, "Keep the function's name as it was.", "请保留函数原来的名字。")
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        cases = list(EXERCISES[name].cases())
        for arguments in cases:
            _check_values(function, EXERCISES[name], arguments)
        for arguments in cases:
            _check_gradients(function, arguments)
    print(f"{name}: right. 正确。")


def _check_values(function, exercise, arguments):
    given, expected = _describe(arguments), exercise.expected(*arguments)
    copies = [argument.clone() if torch.is_tensor(argument) else argument for argument in arguments]
    try:
        result = function(*copies)
    except Exception as error:  # a student's code may raise anything
        raise WrongAnswer(f"It fails on inputs of {given}. 输入为 {given} 时出错。\n{error}") from None
    _require(torch.is_tensor(result), "It returns no tensor yet.", "它还没有返回张量。")
    found, wanted = tuple(result.shape), tuple(expected.shape)
    _require(
        found == wanted,
        f"From {given} it gives the shape {found}, not {wanted}.",
        f"输入为 {given} 时，形状应为 {wanted}，而不是 {found}。",
    )
    if not _same(result, expected):
        for shows, english, chinese in exercise.mistakes:
            _require(not _same(result, shows(*arguments)), english, chinese)
        _require(
            result.isfinite().all(),
            f"From {given} it gives NaN or infinity.",
            f"输入为 {given} 时，结果中有 NaN 或无穷大。",
        )
        _require(False, f"From {given} it gives wrong values.", f"输入为 {given} 时，数值不对。")
    _require(
        result.dtype == expected.dtype,
        f"The values are right, but their type must be {expected.dtype}, not {result.dtype}.",
        f"数值对了，但类型应为 {expected.dtype}，而不是 {result.dtype}。",
    )
    _require(
        all(torch.equal(a, b) for a, b in zip(arguments, copies, strict=True) if torch.is_tensor(a)),
        "It changes one of its inputs. Use the operation without _ at the end of its name.",
        "它改动了自己的输入。请用名字末尾不带 _ 的运算。",
    )


def _check_gradients(function, arguments):
    inputs = [a.double().requires_grad_() if _is_float(a) else a for a in arguments]
    if not any(map(_is_float, inputs)):
        return
    try:
        result = function(*inputs)
        _require(
            result.requires_grad,
            "The values are right, but no gradient can flow back. Remove detach(), item() or torch.tensor().",
            "数值对了，但梯度传不回去。请去掉 detach()、item() 或 torch.tensor()。",
        )
        is_right = torch.autograd.gradcheck(function, inputs, fast_mode=True, raise_exception=False)
    except RuntimeError as error:
        _require(
            "inplace" not in str(error),
            "The values are right, but an edit in place, such as *= or mul_, breaks the backward pass.",
            "数值对了，但原地修改（例如 *= 或 mul_）破坏了反向传播。",
        )
        raise WrongAnswer(
            f"It fails with gradients, in float64. 用 float64 求梯度时出错。\n{error}"
        ) from None
    _require(
        is_right,
        "The values are right, but the gradients are not, so it would learn wrongly.",
        "数值对了，但梯度不对，模型会学错。",
    )


def _require(holds, english, chinese):
    if not holds:
        raise WrongAnswer(f"{english}\n{chinese}")


def _same(result, expected):
    return torch.allclose(result.float(), expected.float(), atol=1e-4, equal_nan=True)


def _is_float(argument):
    return torch.is_tensor(argument) and argument.is_floating_point()


def _describe(arguments):
    return ", ".join(str(tuple(a.shape) if torch.is_tensor(a) else a) for a in arguments)

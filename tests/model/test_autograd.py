"""What PyTorch promises of gradients holds for the default model. Finite differences are the reference."""

import pytest
import torch
from torch.testing import assert_close

from mtattn.config.schema import ResolvedModel
from mtattn.model.seq2seq import Seq2Seq, make_batch
from mtattn.training.update import loss

BATCH = make_batch([[4, 5, 6], [7, 8]], [[5, 6], [9, 4, 7]], torch.device("cpu"))
TARGETS = BATCH.target[BATCH.real]


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Seq2Seq(ResolvedModel(query="current", dropout=0), 10, 10).double()


def objective(model):
    logits = model(BATCH)
    return loss(logits, TARGETS, 0.1) + logits.square().mean()  # a second term, from the same logits


def slope(function, model, step=1e-6):
    """A random direction, and how fast the function changes along it."""
    direction, values = [torch.randn_like(parameter) for parameter in model.parameters()], []
    for move in (step, -2 * step, step):
        for parameter, part in zip(model.parameters(), direction, strict=True):
            parameter.data.add_(move * part)
        values.append(function(model).item())
    return direction, (values[0] - values[1]) / (2 * step)


def along(direction, gradients):
    return sum((part * gradient).sum().item() for part, gradient in zip(direction, gradients, strict=True))


def test_the_loss_leaves_the_logits_alone_and_follows_its_formula(model):
    logits = model(BATCH)
    before, value = logits.detach().clone(), loss(logits, TARGETS, 0.1)
    assert torch.equal(logits, before)
    wanted = 0.9 * torch.eye(10)[TARGETS].double() + 0.1 / 10
    assert value.item() == pytest.approx(-(wanted * before.log_softmax(-1)).sum().item())


def test_gradients_are_right_after_autograd_grad_an_edit_in_place_and_a_kept_graph(model):
    direction, expected = slope(objective, model)
    assert along(direction, torch.autograd.grad(objective(model), model.parameters())) == pytest.approx(
        expected
    )
    value = objective(model)
    value.backward(retain_graph=True)
    value.backward()
    assert along(direction, [parameter.grad for parameter in model.parameters()]) == pytest.approx(
        2 * expected
    )


def test_second_derivatives_are_right(model):
    def penalty(model):
        gradients = torch.autograd.grad(objective(model), model.parameters(), create_graph=True)
        return sum(gradient.square().sum() for gradient in gradients)

    direction, expected = slope(penalty, model)
    gradients = torch.autograd.grad(penalty(model), model.parameters())
    assert along(direction, gradients) == pytest.approx(expected, rel=1e-4)


def test_a_backward_hook_changes_the_gradients_before_it(model):
    weight = model.attention.W_q.weight
    (plain,) = torch.autograd.grad(objective(model), weight)
    model.decoder.readout.register_full_backward_hook(lambda _, inputs, __: (3 * inputs[0],))
    assert_close(torch.autograd.grad(objective(model), weight)[0], 3 * plain)

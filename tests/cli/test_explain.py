import json

import numpy as np
import pytest

import mtattn


def tensors(result):
    return {
        name: np.array(each["values"])
        for name, each in json.loads(result.out).items()
        if isinstance(each, dict)
    }


def softmax(scores, mask):
    powers = np.exp(scores) * mask
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.parametrize("arguments", [[], ["--text", "The dog sleeps."]])
def test_without_a_run_the_tiny_example_adds_up(cli, arguments):
    t = tensors(cli("explain", "--json", *arguments))
    assert (t["queries"].shape, t["keys"].shape, t["values"].shape) == ((1, 2, 4), (1, 3, 4), (1, 3, 3))
    assert t["mask"][0, 0].tolist() == [[1, 1, 1], [1, 1, 0]]
    pairs = np.tanh(t["projected_queries"][:, :, :, None] + t["projected_keys"][:, :, None])
    assert t["pairs"] == pytest.approx(pairs, abs=1e-6)
    assert t["weights"] == pytest.approx(softmax(t["scores"], t["mask"]), abs=1e-6)
    assert t["context"] == pytest.approx(t["weights"][:, 0] @ t["values"], abs=1e-6)
    assert "(1, 1, 2, 1, 4) + (1, 1, 1, 3, 4)" in cli("explain").out


def test_a_step_has_the_numbers_that_translate_and_attend_give(cli, numbers_run):
    steps = [
        cli("explain", numbers_run, "--text", "one two five", "--step", n, "--json") for n in (1, 2, 3, 4)
    ]
    attention = json.loads(cli("attend", numbers_run, "--text", "one two five", "--json").out)
    assert [json.loads(step.out)["likeliest"][0] for step in steps] == attention["target"]
    ts = [*map(tensors, steps)]
    assert np.concatenate([t["weights"][0] for t in ts], 1) == pytest.approx(
        np.array(attention["weights"]), abs=1e-5
    )
    assert ts[1]["queries"][0] == pytest.approx(ts[1]["state"])
    assert ts[1]["context"] == pytest.approx(ts[1]["weights"][:, 0] @ ts[1]["keys"], abs=1e-5)
    best = mtattn.load(numbers_run).nbest(["one two five"], beam=1)[0][0]
    assert sum(np.log(t["next_tokens"][0]) for t in ts) == pytest.approx(best.log_probability, abs=1e-4)
    assert "takes 4 steps" in cli("explain", numbers_run, "--text", "one two five", "--step", 5).err


def test_with_the_previous_query_the_state_before_asks(cli, toy_run):
    first, second = (
        tensors(cli("explain", toy_run, "--text", "The dog sleeps.", "--step", n, "--json")) for n in (1, 2)
    )
    assert second["queries"][0] == pytest.approx(first["state"])
    assert list(second)[-3:] == ["context", "state", "next_tokens"]


def test_multi_head_scores_are_scaled_products(cli, numbers_config):
    mtattn.train(numbers_config, settings={"model.attention": "multi-head", "training.max_steps": 2})
    t = tensors(cli("explain", "--text", "one two", "--json"))
    products = t["projected_queries"] @ t["projected_keys"].swapaxes(2, 3)
    assert t["scores"] == pytest.approx(products / np.sqrt(8), abs=1e-6)
    assert "(1, 4, 1, 8) @ (1, 4, 8, 3)" in cli("explain", "--text", "one two").out

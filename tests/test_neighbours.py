"""A program that calls mtattn finds its global state as it left it, and its limits are kept."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import loky
import pytest
import torch

import mtattn
from mtattn.experiment import workers
from mtattn.model.hardware import without_tf32
from mtattn.runs.run import Run

CALLER = """
import os, random, signal, sys
import numpy, torch, torch._dynamo, mtattn

def state():
    cudnn, tiny = torch.backends.cudnn, torch.full([1_000_000], 2e-38)
    torch.backends.fp32_precision = "ieee"  # The other precisions must still follow this one.
    followed = cudnn.rnn.fp32_precision
    torch.backends.fp32_precision = "none"
    return {
        "torch's random numbers": torch.get_rng_state().tolist(),
        "other random numbers": (random.getstate(), numpy.random.get_state()[1].tolist()),
        "cuDNN": (cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision, cudnn.allow_tf32, followed),
        "denormals": int((tiny / 4).view(torch.int32).count_nonzero()),
        "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(),
        "signals": [*map(signal.getsignal, signal.valid_signals())],
        "path": sys.path[:],
    }

threads, flushes = int(sys.argv[2]), sys.argv[2] == "1"
torch.manual_seed(11)
torch.set_num_threads(threads)
torch.set_flush_denormal(flushes)
torch.set_grad_enabled(False)
signal.signal(signal.SIGTERM, print)
before = state()
run = mtattn.train(sys.argv[1], settings={"training.max_steps": 2, "training.threads": 3})
mtattn.evaluate(run, [("one two", "zwei eins")] * 9, metric="chrf")
print([key for key, value in state().items() if value != before[key]])
torch.set_num_threads(3)
print(int((torch.full([1_000_000], 2e-38) / 4).view(torch.int32).count_nonzero()) == 1_000_000 or flushes)
"""


@pytest.mark.parametrize("threads", ["1", "2"])
def test_training_leaves_the_callers_state_as_it_was(numbers_config, threads):
    done = subprocess.run(
        [sys.executable, "-c", CALLER, numbers_config, threads], capture_output=True, text=True
    )
    assert done.stdout.split() == ["[]", "True"], done.stderr


def test_threads_that_leave_in_any_order_give_cudnn_back():
    entered, may_leave, cudnn = Event(), Event(), torch.backends.cudnn
    before = cudnn.rnn.fp32_precision, cudnn.allow_tf32

    def first():
        with without_tf32:
            entered.set()
            may_leave.wait()

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(first)
        entered.wait()
        with without_tf32:
            may_leave.set()
            other.result()
            assert cudnn.rnn.fp32_precision == "ieee"
    assert (cudnn.rnn.fp32_precision, cudnn.allow_tf32) == before


@pytest.mark.parametrize(
    ("quota", "variable", "in_torch", "cores"),
    [(8, "1", 8, 1), (8, "2,1", 8, 2), (3, "", 8, 3), (8, "x", 2, 2)],
)
def test_a_comparison_keeps_to_the_lowest_limit(monkeypatch, quota, variable, in_torch, cores):
    monkeypatch.setattr(loky, "cpu_count", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(torch, "get_num_threads", lambda: in_torch)
    assert workers.count_cores() == workers.usual_processes() == cores


def test_a_training_keeps_to_a_containers_quota(numbers_config, monkeypatch, short_outputs):
    monkeypatch.setattr(loky, "cpu_count", lambda: 1)
    monkeypatch.setattr("mtattn.system._cores_obtained", float)
    torch.set_num_threads(2)
    try:
        run = mtattn.train(numbers_config, settings={"training.max_steps": 1})
    finally:
        torch.set_num_threads(1)
    assert Run.open(run).manifest.threads == 1

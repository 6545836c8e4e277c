"""Several processes, on this machine's loopback interface."""

import os
import signal
import socket
import subprocess
import sys

import pytest
import safetensors.torch
import torch

import mtattn
from mtattn.config.loading import load_config
from mtattn.runs.run import WEIGHTS, Run
from mtattn.training.loop import train
from mtattn.training.plan import plan_training

pytestmark = pytest.mark.skipif(
    os.name == "nt" and "WINEPREFIX" in os.environ, reason="under Wine, torch's own all_reduce fails"
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def arguments(config, out, settings):
    return ["-m", "mtattn", "train", "--config", config, "--out", out, *(f"--set={s}" for s in settings)]


def start_two(arguments):
    """As on two machines, where no one torchrun could stop both."""
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "TORCHELASTIC_RUN_ID": "test"}
    shared |= {"WORLD_SIZE": "2", "LOCAL_RANK": "0", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *arguments]
    return [
        subprocess.Popen(command, env=os.environ | shared | {"RANK": rank}, stderr=subprocess.PIPE, text=True)
        for rank in "01"
    ]


# 12 makes batches of one row, so a process has none.
@pytest.mark.parametrize("batch_tokens", [250, pytest.param(12, marks=pytest.mark.slow)])
def test_two_processes_give_the_updates_of_one(numbers_config, tmp_path, batch_tokens):
    settings = ["training.max_steps=8", f"training.batch_tokens={batch_tokens}", "training.clip_norm=0.3"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [*torchrun, *loopback, *arguments(numbers_config, tmp_path / "two", settings)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert (result.stdout.count("Kept the best"), result.stderr.count("dev BLEU")) == (1, 1)

    train(plan_training(load_config(numbers_config, settings), tmp_path / "one"))
    one, two = (Run.open(tmp_path / name) for name in ("one", "two"))
    assert two.read_log()[0].train_loss == pytest.approx(one.read_log()[0].train_loss, rel=1e-5)
    torch.testing.assert_close(
        *(safetensors.torch.load(r.read(WEIGHTS)) for r in (one, two)), rtol=0, atol=2e-4
    )


@pytest.mark.slow
def test_a_process_that_dies_ends_the_other_and_leaves_a_whole_checkpoint(numbers_config, tmp_path):
    settings = ["training.max_steps=100000", "training.checkpoint_every=5"]
    first, second = start_two(arguments(numbers_config, tmp_path / "run", settings))
    try:
        assert any("dev BLEU" in line for line in first.stderr)
        second.send_signal(signal.SIGKILL)
        last = first.communicate(timeout=60)[1].splitlines()[-1]
    finally:
        first.kill()
        second.kill()
        second.communicate()
    assert (first.returncode, last.startswith("error: another process")) == (1, True)
    assert len(mtattn.load(tmp_path / "run").translate(["one two"])) == 1


@pytest.mark.slow
def test_a_stop_of_either_process_saves_and_both_go_on_exactly(numbers_config, tmp_path):
    settings = ["training.max_steps=60", "training.checkpoint_every=10", "model.dropout=0.3"]

    def run(name, stop=False):
        first, second = start_two([*arguments(numbers_config, tmp_path / name, settings), "--resume"])
        if stop:
            assert any("dev BLEU" in line for line in first.stderr)
            second.terminate()
        return [(each.communicate(timeout=100)[1], each.returncode) for each in (first, second)]

    assert [status for _, status in run("stopped", stop=True)] == [143, 143]
    assert "going on from step" in run("stopped")[0][0]
    run("whole")
    assert (tmp_path / "stopped" / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()

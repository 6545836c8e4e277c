"""Threads and precision suit the system. What it offers is given, since a test must time nothing."""

import os
import subprocess
import sys

import pytest
import torch

import mtattn
from mtattn import system
from mtattn.config.loading import load_config
from mtattn.runs.run import WEIGHTS, Run
from mtattn.training import loop
from mtattn.training.plan import plan_training


@pytest.mark.parametrize(
    ("obtained", "cores"),
    [([3.9], 4), ([3.2, 3.1, 3.3], 3), ([2.0, 3.9], 4), ([0.4, 0.5, 0.4], 1), ([9.0], 4)],
)
def test_a_shared_core_is_not_free_unless_it_is_shared_for_a_moment_only(monkeypatch, obtained, cores):
    monkeypatch.setattr(system, "_cores_obtained", lambda _: obtained.pop(0))
    assert system.free_cores(4) == cores


def test_the_probe_counts_no_more_time_than_its_threads_had():
    assert 0 < system._cores_obtained(1) < 1.25


@pytest.fixture
def free(monkeypatch):
    """torch would take two threads. The list holds the cores that are free."""
    cores = [2]
    monkeypatch.setattr(system, "_cores_obtained", lambda _: cores[0])
    torch.set_num_threads(2)
    yield cores
    torch.set_num_threads(1)


def test_a_run_records_its_threads_and_keeps_them_when_resumed(numbers_config, tmp_path, free, short_outputs):
    def threads(steps, **settings):
        out = mtattn.train(
            numbers_config,
            out=tmp_path / "run",
            settings={"training": {"max_steps": steps, **settings}},
            resume=True,
        )
        return Run.open(out).manifest.threads

    free[0] = 1
    assert threads(1) == 1
    free[0] = 2
    assert (threads(2), threads(3, threads=2)) == (1, 2)


def test_a_training_that_stays_starved_is_told_once(free, monkeypatch, caplog):
    monkeypatch.setattr(system, "_SECONDS_BETWEEN_CHECKS", 0)
    watch, warnings = system.StarvationWatch(2), []
    for free[0] in (2, 1, 2, 1, 1, 1):
        watch.check()
        warnings.append(caplog.text.count("training.threads=1"))
    assert warnings == [0, 0, 0, 0, 1, 1]


@pytest.fixture
def native(monkeypatch):
    """What the processor says it offers. The numbers task counts as a large model."""
    offered = {"avx512_bf16": True}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: offered, raising=False)
    monkeypatch.setattr(loop, "_LARGE_OUTPUT_LAYER", 100)
    return offered


@pytest.fixture
def train(numbers_config, tmp_path, short_outputs):
    def train(name, steps, **settings):
        settings = {"training": {"max_steps": steps, **settings}}
        return Run.open(mtattn.train(numbers_config, out=tmp_path / name, settings=settings, resume=True))

    return train


def test_auto_takes_bfloat16_only_where_it_is_native_and_the_model_is_large(native, train, monkeypatch):
    chosen, asked, plain = (
        train("a", 2),
        train("b", 2, precision="bfloat16"),
        train("c", 2, precision="float32"),
    )
    assert (chosen.manifest.precision, plain.manifest.precision) == ("bfloat16", "float32")
    losses = [run.read_log()[-1].train_loss for run in (chosen, asked, plain)]
    assert losses[0] == losses[1] != losses[2]
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_LARGE_OUTPUT_LAYER", 500_000)
        assert train("small", 1).manifest.precision == "float32"
    native.clear()
    assert train("plain processor", 1).manifest.precision == "float32"


def test_a_resumed_run_keeps_its_precision_unless_the_processor_lacks_it(native, train, caplog):
    stored = train("stored", 1, precision="float32")
    assert train("stored", 2).manifest.precision == "float32"
    stored.manifest.model_copy(update={"precision": None}).write(stored.folder)
    assert train("stored", 3).manifest.precision == "float32"
    assert [train("run", steps).manifest.precision for steps in (1, 2)] == ["bfloat16"] * 2
    native.clear()
    assert train("run", 3).manifest.precision == "float32" and "this device lacks" in caplog.text


def test_resuming_in_bfloat16_is_bit_for_bit(native, numbers_config, tmp_path, short_outputs):
    def interrupt(progress):
        if progress == 4:
            raise KeyboardInterrupt

    config = load_config(numbers_config, ["training.max_steps=6", "training.checkpoint_every=3"])
    loop.train(plan_training(config, tmp_path / "whole"))
    with pytest.raises(KeyboardInterrupt):
        loop.train(plan_training(config, tmp_path / "broken"), interrupt)
    mtattn.train(out=tmp_path / "broken", resume=True)
    whole, broken = (Run.open(tmp_path / name) for name in ("whole", "broken"))
    assert broken.manifest.precision == "bfloat16" and broken.read(WEIGHTS) == whole.read(WEIGHTS)


@pytest.mark.skipif(not loop._has_bfloat16(torch.device("cpu")), reason="needs native bfloat16")
def test_onednn_forgets_old_kernels_when_python_trains(numbers_config):
    """Its own log shows that it builds a kernel again, which it never does with a large cache."""
    settings = {"training.max_steps": 8, "training.precision": "bfloat16", "model.embedding_size": 64}
    code = f"import torch, mtattn; mtattn.train({str(numbers_config)!r}, settings={settings})"
    environment = {key: value for key, value in os.environ.items() if "CACHE_CAPACITY" not in key}
    environment["ONEDNN_VERBOSE"] = "profile_create"
    log = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout
    built = [line.rpartition(",")[0] for line in log.splitlines() if "cache_miss" in line]
    assert len(built) > len(set(built)) > 32

"""Threads follow the cores that are free. The probe's result is given, since a test must time nothing."""

import pytest
import torch

import mtattn
from mtattn.runs.run import Run
from mtattn.training import processor


@pytest.mark.parametrize(
    ("obtained", "cores"),
    [([3.9], 4), ([3.2, 3.1, 3.3], 3), ([2.0, 3.9], 4), ([0.4, 0.5, 0.4], 1), ([9.0], 4)],
)
def test_a_shared_core_is_not_free_unless_it_is_shared_for_a_moment_only(monkeypatch, obtained, cores):
    monkeypatch.setattr(processor, "_cores_obtained", lambda _: obtained.pop(0))
    assert processor.free_cores(4) == cores


def test_the_probe_counts_no_more_time_than_its_threads_had():
    assert 0 < processor._cores_obtained(1) < 1.25


@pytest.fixture
def free(monkeypatch):
    """torch would take two threads. The list holds the cores that are free."""
    cores = [2]
    monkeypatch.setattr(processor, "_cores_obtained", lambda _: cores[0])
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
    monkeypatch.setattr(processor, "_SECONDS_BETWEEN_CHECKS", 0)
    watch, warnings = processor.StarvationWatch(2), []
    for free[0] in (2, 1, 2, 1, 1, 1):
        watch.check()
        warnings.append(caplog.text.count("training.threads=1"))
    assert warnings == [0, 0, 0, 0, 1, 1]

"""Real processes, stopped as a terminal or a system stops them."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from mtattn.runs.run import STATE, WEIGHTS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@contextmanager
def started(*arguments):
    """In a process group of its own, as a shell starts a command."""
    command = [sys.executable, "-m", "mtattn", *map(str, arguments)]
    with subprocess.Popen(command, start_new_session=True, **PIPES) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for_saves(process, folder, count):
    while len([*folder.glob(f"*/{STATE}")]) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def comparing(config, folder, steps):
    settings = [f"max_steps={steps}", "checkpoint_every=50", "threads=1"]
    flags = [f"--set=training.{setting}" for setting in settings]
    return ["compare", "--config", config, "--out", folder, "--json", *flags]


@pytest.mark.slow
def test_compare_saves_at_ctrl_c_and_goes_on(cli, numbers_config, tmp_path):
    command = [*comparing(numbers_config, tmp_path / "stopped", 120), "--attention=dot"]
    with started(*command) as process:
        wait_for_saves(process, tmp_path / "stopped", 1)
        os.killpg(process.pid, signal.SIGINT)
        err = process.communicate(timeout=100)[1]
    assert (process.returncode, "Run the same command again" in err, "Traceback" in err) == (130, True, False)

    resumed = cli(*command)
    assert "going on from step" in resumed.err
    (system,) = json.loads(resumed.out)["systems"]
    cli("train", *comparing(numbers_config, "whole", 120)[1:5], *command[6:9], "--set=model.attention=dot")
    assert (tmp_path / system["run"] / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()


@pytest.mark.slow
def test_no_worker_outlives_a_killed_compare(numbers_config, tmp_path):
    with started(*comparing(numbers_config, tmp_path, 10**6), "--attention=none,dot", "--jobs=2") as process:
        wait_for_saves(process, tmp_path, 2)
        process.kill()
        err = process.communicate(timeout=100)[1]  # the workers hold the same pipes, so this waits for them
    assert "Traceback" not in err


def test_a_closed_pipe_ends_translate_quietly(numbers_run):
    with started("translate", numbers_run) as process:
        process.stdout.close()
        process.stdin.write("one two\n")
        process.stdin.close()
        assert process.stderr.read() == ""

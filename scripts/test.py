"""Install, then run ruff, mypy and pytest. Any arguments go to pytest."""

import sys

from environment import run, set_up

if __name__ == "__main__":
    set_up("[dev]")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])

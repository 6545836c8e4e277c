"""The progress bar."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(steps: int) -> "tqdm[NoReturn]":
    """With the time left. It shows in a terminal or a notebook, and stays out of log files."""
    return tqdm(
        total=steps,
        bar_format="{percentage:3.0f}% |{bar}| step {n:,} of {total:,}, {elapsed} gone, {remaining} left",
        smoothing=0.005,  # a step takes as long as its sentences are, so average over many
        dynamic_ncols=True,
        leave=False,
        disable=not (steps and (sys.stderr.isatty() or "ipykernel" in sys.modules)),
    )

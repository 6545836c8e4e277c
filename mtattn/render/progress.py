"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm


@contextmanager
def progress_bar(steps: int) -> Iterator[Callable[[Path, int], None]]:
    """Yields a function to call with a run's folder and the step that it has just taken.

    The bar shows in a terminal or a notebook, and stays out of log files.
    """
    begun: set[Path] = set()
    with tqdm(
        total=steps,
        bar_format="{percentage:3.0f}% |{bar}| step {n:,} of {total:,}, {elapsed} gone, {remaining} left",
        smoothing=0.005,  # a step takes as long as its sentences are, so average over many
        dynamic_ncols=True,
        leave=False,
        disable=not (steps and (sys.stderr.isatty() or "ipykernel" in sys.modules)),
    ) as bar:

        def advance(folder: Path, step: int) -> None:
            if folder not in begun and not bar.disable:  # steps from before a resume say nothing of the speed
                bar.n += step - 1
                bar.last_print_n += step - 1
            begun.add(folder)
            bar.update()

        yield advance

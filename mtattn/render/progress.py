"""The progress bar."""

import importlib
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

STEPS = "step {n:,} of {total:,}"
_TIMES = "{elapsed} gone, {remaining} left"


class _NotebookBar(tqdm):  # type: ignore[type-arg]
    """A progress bar in HTML. tqdm's own needs ipywidgets, and its text looks like an error in a notebook."""

    _output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        text = self.format_meter(
            **{**self.format_dict, "bar_format": (self.bar_format or "").partition("| ")[2]}
        )
        bar = f'<progress value="{self.n}" max="{self.total}"></progress> {text}'
        shown = {"text/html": "" if msg == "" else bar, "text/plain": "" if msg == "" else text}
        if self._output:
            self._output.update(shown, raw=True)
        else:
            self._output = importlib.import_module("IPython.display").display(
                shown, raw=True, display_id=True
            )


@contextmanager
def progress_bar(total: int, count: str = STEPS) -> Iterator[Callable[[Path, int], None]]:
    """Yield a function that takes a run's folder and its work so far. The bar shows the sum of all runs."""
    done: dict[Path, int] = {}
    in_notebook = "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
    with (_NotebookBar if in_notebook else tqdm)(
        file=io.StringIO() if in_notebook else None,
        mininterval=0.5 if in_notebook else 0.1,
        miniters=1,  # otherwise tqdm would expect every model's steps to be as fast as the fastest model's
        total=total,
        bar_format="{percentage:3.0f}% |{bar}| " + f"{count}, {_TIMES}",
        smoothing=0.005,  # a step's time depends on the length of its sentences, so average over many steps
        dynamic_ncols=True,
        leave=False,
        disable=not (total and (sys.stderr.isatty() or in_notebook)),
    ) as bar:

        def advance(folder: Path, work: int) -> None:
            if folder in done:
                bar.update(work - done[folder])
            elif not bar.disable:  # work done before a run was resumed must not count towards the speed
                bar.n += work
                bar.last_print_n += work
            done[folder] = work

        yield advance

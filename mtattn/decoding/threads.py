"""Work on several batches at once. A decoding step is too small for torch to share out well by itself."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import nn

Job = TypeVar("Job")
Result = TypeVar("Result")
Module = TypeVar("Module", bound=nn.Module)
_MOST_WORKERS = 4  # they take turns at Python's lock, and each holds a batch in memory


def replica(module: Module) -> Module:
    """A module with the very same weights. What one thread notes on its layers, another does not see."""
    duplicate = copy.copy(module)
    duplicate._modules = {
        name: child if child is None else replica(child) for name, child in module._modules.items()
    }
    return duplicate


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`work` for each job, in order, with torch's threads divided among the workers."""
    threads = torch.get_num_threads()
    workers = min(threads, len(jobs), _MOST_WORKERS)
    if workers < 2:
        return [*map(work, jobs)]

    def begin() -> None:
        torch.get_num_threads()  # torch sets up a new thread at its first use, which would undo the next line
        torch.set_num_threads(threads // workers)

    try:
        with ThreadPoolExecutor(workers, initializer=begin) as pool:
            return [*pool.map(work, jobs)]
    finally:
        torch.set_num_threads(threads)

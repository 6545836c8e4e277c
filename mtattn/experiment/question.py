"""What a comparison asks: which systems, from which seeds."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mtattn.config.inert import inert_keys
from mtattn.config.loading import load_config, vary
from mtattn.config.schema import USUAL_KINDS, Config
from mtattn.errors import UserError
from mtattn.metrics.comparison import ATTENTION, CONFIGS

MAX_RUNS = 500


@dataclass(frozen=True)
class Question:
    """Each kind of attention, in each config, from each seed."""

    configs: Mapping[tuple[str, ...], Config]  # by the value of each of `keys`, as it was typed
    kinds: Sequence[str]  # none at all leaves each config its own
    seeds: Sequence[int]
    keys: Sequence[str] = ()

    @property
    def varied(self) -> str:
        return ", ".join(self.keys) or ATTENTION


def ask(
    names: Sequence[str],
    overrides: Sequence[str],
    grid: Mapping[str, Sequence[str]],
    kinds: Sequence[str] | None,
    seeds: Sequence[int] | None,
) -> Question:
    """Each named config with every combination of the grid's values."""
    stems = [Path(name).stem for name in names]
    files = dict(zip(stems if len({*stems}) == len(names) else names, names, strict=True))
    axes = [[*files], *([*dict.fromkeys(values)] for values in grid.values())]
    combinations = [*itertools.islice(itertools.product(*axes), MAX_RUNS + 1)]
    if len(combinations) * len(kinds or [0]) * len(seeds or [0]) > MAX_RUNS:
        raise UserError(f"this would train over the limit of {MAX_RUNS} models. Vary less at once.")
    several = len(files) > 1
    configs = {
        (*[file] * several, *values): load_config(
            files[file], overrides, map("=".join, zip(grid, values, strict=True))
        )
        for file, *values in combinations
    }
    first, keys = next(iter(configs.values())), [*[CONFIGS] * several, *grid]
    if kinds is None:
        kinds = [] if keys else [*USUAL_KINDS, first.model.attention]  # a user's own class races against ours
    systems = [vary(each, {ATTENTION: kind}) for each in configs.values() for kind in kinds] or [
        *configs.values()
    ]
    for key in grid:
        if all(key in inert_keys(each) for each in systems):
            raise UserError(
                f"{key} changes nothing here, since it needs {inert_keys(systems[0])[key]}. Vary another key."
            )
    return Question(configs, [*dict.fromkeys(kinds)], [*dict.fromkeys(seeds or [first.seed])], keys)

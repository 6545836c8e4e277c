"""What a comparison asks: which systems, from which seeds."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mtattn.config.inert import inert_keys, warn_of_inert
from mtattn.config.loading import Given, load_config, stem_of, vary
from mtattn.config.schema import USUAL_KINDS, Config, attention_kind, whole_number
from mtattn.errors import UserError, parsed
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
    names: Sequence[str | Given],
    overrides: Sequence[str],
    lists: Sequence[tuple[str, Sequence[str]]],
    usual_kinds: bool,
) -> Question:
    """Each named config with every combination of the values that are listed for some keys.

    Unless model.attention is one of those, a single config gets the `usual_kinds` or keeps its own.
    """
    grid: dict[str, list[str]] = {}
    for key, values in lists:
        if not values:
            raise UserError(f"there are no values of {key} to compare. Give some.")
        grid.setdefault(key, []).extend(values)
    kinds = [parsed("--attention", each, attention_kind) for each in grid.pop(ATTENTION, [])]
    seeds = [parsed("--seeds", each, whole_number) for each in grid.pop("seed", [])]
    stems = [stem_of(name) for name in names]
    labels = stems if len({*stems}) == len(names) else map(str, names)
    files = dict(zip(labels, names, strict=True))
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
    if usual_kinds and not (kinds or keys):
        kinds = [*USUAL_KINDS, first.model.attention]  # a user's own class races against ours
    systems = [vary(each, {ATTENTION: kind}) for each in configs.values() for kind in kinds] or [
        *configs.values()
    ]
    for key in grid:
        if all(key in inert_keys(each) for each in systems):
            raise UserError(
                f"{key} changes nothing here, since it needs {inert_keys(systems[0])[key]}. Vary another key."
            )
    warn_of_inert(systems)
    return Question(configs, [*dict.fromkeys(kinds)], [*dict.fromkeys(seeds or [first.seed])], keys)

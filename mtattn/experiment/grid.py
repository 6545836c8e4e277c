"""The grid of a comparison: which systems, from which seeds."""

import itertools
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mtattn.config.kinds import USUAL_KINDS
from mtattn.config.loading import Given, is_built_in, keys_of, load_config, stem_of, vary
from mtattn.config.schema import Config, attention_kind, whole_number
from mtattn.config.unused_settings import unused_keys, warn_of_unused
from mtattn.errors import UserError, parsed
from mtattn.evaluation.results import ATTENTION, CONFIGS

log = logging.getLogger(__name__)

MAX_RUNS = 500


@dataclass(frozen=True)
class Grid:
    """Each kind of attention, in each config, from each seed."""

    configs: Mapping[tuple[str, ...], Config]  # by the value of each of `keys`, as it was typed
    kinds: Sequence[str]  # none at all leaves each config its own
    seeds: Sequence[int]
    keys: Sequence[str] = ()
    changed_keys: Collection[str] | None = (
        None  # If there is one built-in config: what the user changed in it.
    )

    @property
    def size(self) -> int:
        """How many models there are."""
        return len(self.configs) * max(len(self.kinds), 1) * len(self.seeds)

    @property
    def varied(self) -> str:
        return ", ".join(self.keys) or ATTENTION


def make_grid(
    names: Sequence[str | Given],
    overrides: Sequence[str],
    lists: Sequence[tuple[str, Sequence[str]]],
    usual_kinds: bool,
) -> Grid:
    """Each named config with every combination of the values that are listed for some keys.

    Unless model.attention is one of those, a single config gets the `usual_kinds` or keeps its own.
    """
    varied: dict[str, list[str]] = {}
    for key, values in lists:
        if not values:
            raise UserError(f"there are no values of {key} to compare. Give some.")
        varied.setdefault(key, []).extend(values)
    kinds = [parsed("--attention", kind, attention_kind) for kind in varied.pop(ATTENTION, [])]
    seeds = [parsed("--seeds", seed, whole_number) for seed in varied.pop("seed", [])]
    stems = [stem_of(name) for name in names]
    labels = stems if len({*stems}) == len(names) else map(str, names)
    files = dict(zip(labels, names, strict=True))
    axes = [[*files], *([*dict.fromkeys(values)] for values in varied.values())]
    combinations = [*itertools.islice(itertools.product(*axes), MAX_RUNS + 1)]
    if len(combinations) * len(kinds or [0]) * len(seeds or [0]) > MAX_RUNS:
        raise UserError(f"this would train over the limit of {MAX_RUNS} models. Vary less at once.")
    configs = {}
    for file, *values in combinations:
        settings = [f"{key}={value}" for key, value in zip(varied, values, strict=True)]
        label = (file, *values) if len(files) > 1 else tuple(values)
        configs[label] = load_config(files[file], overrides, settings)
    keys = [CONFIGS, *varied] if len(files) > 1 else list(varied)
    systems = list(configs.values())
    first = systems[0]
    _warn_of_overruled(overrides, systems, kinds, seeds)
    if usual_kinds and not (kinds or keys):
        kinds = [*USUAL_KINDS, first.model.attention]  # a user's own class races against ours
    if kinds:
        systems = [vary(config, {ATTENTION: kind}) for config in systems for kind in kinds]
    for key in varied:
        if all(key in unused_keys(system) for system in systems):
            need = unused_keys(systems[0])[key]
            raise UserError(f"{key} changes nothing here, since it needs {need}. Vary another key.")
    warn_of_unused(systems)
    changed = {*keys_of(overrides), *varied} if len(names) == 1 and is_built_in(names[0]) else None
    return Grid(configs, [*dict.fromkeys(kinds)], [*dict.fromkeys(seeds or [first.seed])], keys, changed)


def _warn_of_overruled(
    overrides: Sequence[str], configs: Sequence[Config], kinds: Sequence[str], seeds: Sequence[int]
) -> None:
    stated, first = keys_of(overrides), configs[0].flat()
    for key, flag, values in ((ATTENTION, "--attention", kinds), ("seed", "--seeds", seeds)):
        if key in stated and values and first[key] not in values:
            log.warning(f"--set {key}={first[key]} is overruled by {flag}")
    if not seeds and len({config.seed for config in configs}) > 1:
        log.warning(
            f"the configs differ in seed, but systems share theirs: all get {first['seed']}. Add --seeds"
        )

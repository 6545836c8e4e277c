"""Results that are the dicts of `--json`, and draw themselves in a notebook."""

from typing import Any

import yaml

from mtattn.evaluation.results import Comparison
from mtattn.inspection.maps import AttentionMap


class Result(dict[str, Any]):
    def __init__(self, fields: Any = (), shown: AttentionMap | Comparison | None = None) -> None:
        super().__init__(fields)
        self._shown = shown

    def _repr_html_(self) -> str | None:
        from mtattn.render.pages import map_fragment, scores_fragment  # slow to import

        if isinstance(self._shown, AttentionMap):
            return map_fragment(self._shown)
        return scores_fragment(self._shown) if self._shown else None

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a pickle should open without mtattn


for _dumper in (yaml.Dumper, yaml.SafeDumper):  # PyYAML goes by the exact type
    _dumper.add_representer(Result, yaml.SafeDumper.represent_dict)

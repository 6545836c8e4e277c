"""Results that are the dicts of `--json`, and draw themselves in a notebook."""

from collections.abc import Mapping
from typing import Any

import yaml

from mtattn.analysis.trace import Tracer
from mtattn.config.decoding import Decoding
from mtattn.metrics.alignment import AttentionMap
from mtattn.metrics.comparison import Comparison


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


class NotebookTranslator(Tracer):
    def attend(
        self,
        text: str,
        *,
        reference: str | None = None,
        beam: int = 1,
        force: Mapping[int, int] | None = None,
    ) -> Result:
        """What `mtattn attend --json` prints. `force` maps steps to source tokens, both counted from 1."""
        found = self.forced_map(text, reference, Decoding(beam), force or {})
        return Result(found.to_json(), found)

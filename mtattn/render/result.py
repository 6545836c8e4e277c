"""Turn a result into the dict that `--json` prints. In a notebook, that dict is shown as a chart or a map."""

from dataclasses import asdict, replace
from itertools import compress
from typing import Any

import yaml

from mtattn.evaluation.results import Comparison, Measure, Series, System
from mtattn.inspection.maps import AttentionMap
from mtattn.render.findings import findings

Fields = dict[str, Any]

# For each measure, the names of its value and of the two ends of its interval.
_NAMES: dict[Measure, tuple[str, str, str]] = {
    "bleu": ("bleu", "low", "high"),
    "score": ("score", "score_low", "score_high"),
    "dropped": ("dropped", "dropped_low", "dropped_high"),
}
_P_VALUES: dict[Measure, str] = {"score": "p", "dropped": "dropped_p"}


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


for _dumper in (yaml.Dumper, yaml.SafeDumper):  # PyYAML does not treat a subclass of dict as a dict
    _dumper.add_representer(Result, yaml.SafeDumper.represent_dict)


def eval_json(comparison: Comparison, details: bool = False, language: str = "en") -> Fields:
    """Return an evaluation's results as a dict for JSON: one system's scores, or a comparison of several."""
    if len(comparison.systems) > 1:
        return comparison_json(comparison, details, language)
    return _system_json(comparison.systems[0], comparison, details, language)


def comparison_json(comparison: Comparison, details: bool = False, language: str = "en") -> Fields:
    baselines = {
        id(system): baseline
        for series in comparison.series
        for system, baseline in zip(series.seeds, series.baselines, strict=False)
    }
    systems = []
    for system in comparison.systems:
        training = system.training
        fields: Fields = {"name": system.name, "attention": training.attention, "seed": training.seed}
        fields |= {"run": training.run, **_system_json(system, comparison, details, language)}
        if baseline := baselines.get(id(system)):
            gains = _estimates(Series([system], [baseline]))
            for entry, gain in zip([*fields["buckets"], fields], gains, strict=True):
                entry["gain"] = gain
        systems.append(fields)
    return {
        "varied": comparison.varied,
        "beam": comparison.beam,
        "coverage": comparison.coverage,
        "metric": comparison.test.metric.name,
        "findings": [getattr(each, language) for each in findings(comparison)],
        "systems": systems,
        "means": [*map(_series_json, comparison.series)],
    }


def _series_json(series: Series) -> Fields:
    *buckets, overall = (cell and asdict(cell) for cell in series.cells())
    return {"name": series.name, "seconds": series.seconds, "all": overall, "buckets": buckets}


def _system_json(system: System, comparison: Comparison, details: bool, language: str) -> Fields:
    test = system.test
    *of_buckets, whole = _estimates(Series([system]))
    buckets: list[Fields] = [
        {"min": b.min, "max": b.max, "sentences": len(b.rows), **estimates, "unseen": system.is_unseen(b)}
        for b, estimates in zip(test.buckets, of_buckets, strict=True)
    ]
    whole |= {
        "metric": test.metric.name,
        "signature": test.signature,
        "sentences": len(system.outputs),
        "parameters": system.parameters,
        "unit": test.unit,
        "overlap": system.overlap and asdict(system.overlap),
        "findings": [getattr(each, language) for each in findings(replace(comparison, systems=[system]))],
    }
    for index, fields in enumerate([*buckets, whole]):
        fields |= asdict(system.details[index]) if system.details else {}
        fields |= asdict(system.diagnostics[index]) if system.diagnostics else {}
    if test.is_joined and system.dropping:
        whole["joined"] = [
            {
                "size": bucket.max,
                "length": test.median_length(bucket),
                "score": fields["score"],
                "length_ratio": ratio,
                "dropped": fields["dropped"],
                "score_if_split": if_split,
            }
            for bucket, fields, ratio, if_split in zip(
                test.buckets,
                buckets,
                system.length_ratios,
                Series([system]).if_split.means("score"),
                strict=False,
            )
        ]
    if details:
        whole["inputs"] = [
            {
                "line": test.inputs.numbers[row],
                "sentences": list(passage.sentences),
                "output": passage.output,
                "dropped": list(compress(passage.sentences, passage.dropped)),
                "partly_lost": list(compress(passage.sentences, passage.partly_lost)),
            }
            for row, passage in system.passages.items()
        ]
    return whole | {"buckets": buckets}


def _estimates(series: Series) -> list[Fields]:
    """Return the scores and intervals of each group or, if there is a baseline, the differences from it."""
    groups: list[Fields] = [{} for _ in series.first.test.groups]
    for measure, names in _NAMES.items():
        scale = 100 if measure == "dropped" else 1  # In JSON, "dropped" is a fraction from 0 to 1.
        for fields, cell in zip(groups, series.cells(measure), strict=True):
            found = (cell.gain if series.baselines else cell.score) if cell else None
            values = (found.value, found.low, found.high) if found else (None, None, None)
            fields |= {name: value and value / scale for name, value in zip(names, values, strict=True)}
            if series.baselines and measure in _P_VALUES:
                fields[_P_VALUES[measure]] = found.p if found else None
    return groups

"""Turn what an earlier version stored into today's form, as it is read. docs/runs.md has the formats."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

# A run's config states every setting. If it lacks one of these, the run was trained with the value here.
LATER_KEYS = {"model.query": "previous"}
RETIRED_KEYS = {"training.engine"}


def changed_defaults(is_fine_tuning: bool) -> set[str]:
    """Return the keys whose default may be another than when a run of an earlier version began."""
    return {"model.query", "training.learning_rate"} if is_fine_tuning else {"model.query"}


def manifest(fields: dict[str, Any]) -> dict[str, Any]:
    recipe = dict.fromkeys(["groups_twins", "has_placeholders", "skips_cell_errors"], False)
    older = {"recipe": recipe, "precision": "float32"}
    return older | {key: value for key, value in fields.items() if value is not None}


def checkpoint(fields: Any) -> Any:
    """Fill in the dev score, which was always BLEU in format 1."""
    if isinstance(fields, dict) and fields.get("dev_score") is None:
        return fields | {"dev_score": fields.get("dev_bleu")}
    return fields


def optimizer(tensors: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """Return the description of a saved optimiser. Before version 0.3, only AdamW's tensors were saved."""
    if "optimizer" in tensors:
        return json.loads(tensors["optimizer"].numpy().tobytes())
    state = {
        name: {
            key: {"tensor": f"{key}.{name}", "shape": () if key == "step" else shape}
            for key in ("step", "exp_avg", "exp_avg_sq")
        }
        for name, shape in shapes.items()
        if f"step.{name}" in tensors  # A weight that has had no gradient has no state.
    }
    return {"kind": "AdamW", "state": state}


def system_name(name: str, varied: str) -> str:
    """Add the keys to the name of a compared system, which had only their values before version 0.4."""
    keys = [key for key in varied.split(", ") if key not in ("--config", "model.attention")]
    parts = name.split(", ")
    others = len(parts) - len(keys)
    if others < 0 or any(f"{key}=" in name for key in keys):
        return name
    return ", ".join([*parts[:others], *map("{}={}".format, keys, parts[others:])])

"""The settings that cannot take effect, given the others."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mtattn.config.schema import Config, DataConfig

log = logging.getLogger(__name__)

# A config may well state these for the sake of its other uses: another kind of attention, or new weights.
_HARMLESS = {"model.attention_size", "model.source_init_std"}


def warn_of_inert(configs: Sequence[Config]) -> None:
    """Of each setting that was changed from its default, and takes effect in none of these configs."""
    defaults, ours = Config.model_construct(data=DataConfig.model_construct()).flat(), configs[0].flat()
    defaults["model.query"] = configs[0].default_query
    harmless = _HARMLESS | ({"model.query"} if configs[0].model.decoder == "recurrent" else set())
    for key, need in inert_keys(configs[0]).items():
        if (
            key not in harmless
            and ours[key] not in (None, defaults[key])
            and all(key in inert_keys(each) for each in configs)
        ):
            log.warning(f"{key} has no effect, since it needs {need}")


def inert_keys(config: Config) -> dict[str, str]:
    """Each such key, with what it would need."""
    data, model = config.data, config.model
    parts = {model.encoder, model.decoder}
    needs = {
        "model.scale_dot": (model.attention == "dot", "model.attention: dot"),
        "model.window": (model.attention == "local", "model.attention: local"),
        "model.heads": (
            model.attention == "multi-head" or "self-attention" in parts,
            "model.attention: multi-head, or self-attention",
        ),
        "model.attention_size": (model.attention != "none" or model.summary == "attention", "attention"),
        "model.positions": ("self-attention" in parts, "a self-attention encoder or decoder"),
        "model.cell": ("recurrent" in parts, "a recurrent encoder or decoder"),
        "model.query": (
            model.decoder == "recurrent" and model.attention != "none",
            "a recurrent decoder with attention",
        ),
        "model.summary": (
            model.decoder == "recurrent" or model.attention == "none",
            "a recurrent decoder, or model.attention: none",
        ),
        "model.source_init_std": (not config.training.init_from, "new weights, not training.init_from"),
        "data.toy_pairs": (bool(data.toy), "data.toy"),
        "data.vocab_size": ("subwords" in data.token_kinds, "a side of subwords"),
        "data.columns": (
            any(isinstance(files, Path) for files in (data.train, data.dev, data.test)),
            "a table. To swap aligned files, exchange their names",
        ),
        **dict.fromkeys(["data.max_length", "data.encoding"], (not data.toy, "files")),
    }
    return {key: need for key, (works, need) in needs.items() if not works}

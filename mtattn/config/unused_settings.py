"""Find the settings that have no effect, because of the values of other settings."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mtattn.config.schema import Config, DataConfig, kinds_using
from mtattn.errors import listing

log = logging.getLogger(__name__)

# These get no warning. A config often sets them for its other uses: another attention, or new weights.
_HARMLESS = {"model.attention_size", "model.source_init_std"}


def warn_of_unused(configs: Sequence[Config]) -> None:
    """Warn of each setting that the user changed, but that has no effect in any of these configs."""
    first = configs[0]
    defaults = Config.model_construct(data=DataConfig.model_construct()).flat()
    defaults["model.query"] = first.default_query
    harmless = set(_HARMLESS)
    if first.model.decoder == "recurrent" or first.model.query == "current":  # as a Transformer's always is
        harmless.add("model.query")
    for key, need in unused_keys(first).items():
        is_changed = first.flat()[key] not in (None, defaults[key])
        is_never_used = all(key in unused_keys(config) for config in configs)
        if is_changed and is_never_used and key not in harmless:
            log.warning(f"{key} has no effect, since it needs {need}")


def unused_keys(config: Config) -> dict[str, str]:
    """Return each key that has no effect in this config, with what it needs to have one."""
    data, model = config.data, config.model
    parts = {model.encoder, model.decoder}

    def of_attention(setting: str) -> tuple[bool, str]:
        kinds = kinds_using(setting)
        return model.attention in kinds, f"model.attention: {listing(kinds)}"

    has_heads, with_heads = of_attention("heads")
    needs = {
        "model.scale_dot": of_attention("scale_dot"),
        "model.window": of_attention("window"),
        "model.heads": (has_heads or "self-attention" in parts, f"{with_heads}, or self-attention"),
        "model.attention_size": (model.attention != "none" or model.summary == "attention", "attention"),
        "model.positions": ("self-attention" in parts, "a self-attention encoder or decoder"),
        "model.attention_args": ("." in model.attention, "a class of your own in model.attention"),
        "model.positions_args": (
            model.positions in model.own_classes,
            "a class of your own in model.positions",
        ),
        "model.cell": ("recurrent" in parts, "a recurrent encoder or decoder"),
        "model.lexical": (model.decoder == "recurrent", "a recurrent decoder"),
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
            any(isinstance(entry, Path) for entry in data.entries),
            "a table without columns of its own. To swap aligned files, exchange their names",
        ),
        **dict.fromkeys(["data.max_length", "data.encoding"], (not data.toy, "files")),
    }
    return {key: need for key, (works, need) in needs.items() if not works}

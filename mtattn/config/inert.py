"""The settings that cannot take effect, given the others."""

from mtattn.config.schema import Config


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
        **dict.fromkeys(["data.max_length", "data.encoding", "data.columns"], (not data.toy, "files")),
    }
    return {key: need for key, (works, need) in needs.items() if not works}

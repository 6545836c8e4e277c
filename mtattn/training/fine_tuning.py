"""Start from an earlier run. Its weights fit only its own tokenisers and sizes, so those carry over."""

import logging

from mtattn.config.loading import vary
from mtattn.config.schema import Config, ModelConfig
from mtattn.errors import UserError, shortened
from mtattn.runs.run import Run
from mtattn.text.pairs import Corpus, sample
from mtattn.text.tokenizers import UNKNOWN, Tokenizers
from mtattn.training.resuming import shown

log = logging.getLogger(__name__)

_SHAPE_KEYS = [key for key in ModelConfig.model_fields if key not in ("dropout", "source_init_std")]


def inherit_settings(config: Config, parent: Run) -> Config:
    """The config with the parent's model. A setting that says otherwise is refused."""
    ours, theirs = config.flat(), parent.config.flat()
    keys = ["data.vocab_size", "data.tokens", *(f"model.{key}" for key in _SHAPE_KEYS)]
    stated = config.stated_keys
    # A run never decides by itself what is imported.
    stated |= {key for key in ("model.attention", "model.positions") if "." in theirs[key]}
    if not (config.data.own_grammar and parent.config.data.toy):
        stated.add("data.toy")
    else:
        stated.discard("data.toy")
    if config.data.token_kinds == parent.config.data.token_kinds:
        stated.discard("data.tokens")
    for key in filter(stated.__contains__, ["data.toy", *keys]):
        if ours[key] != theirs[key]:
            raise UserError(
                f"{key} is {shown(ours[key])}, but {shown(theirs[key])} in {parent.folder}, "
                "which this training starts from. Make them agree."
            )
    return vary(config, {key: theirs[key] for key in keys})


def inherit_tokenizers(parent: Run, corpus: Corpus) -> Tokenizers:
    tokenizers = parent.tokenizers()
    if corpus.languages != parent.languages:
        log.warning(f"{parent.folder} was trained on other languages, so its subwords may fit these badly")
    sources, targets = zip(*corpus.train, strict=True)
    tokens = [token for text in sample(targets, 1000) for token in tokenizers.target.encode(text)]
    if 5 * tokens.count(UNKNOWN) > len(tokens):
        raise UserError(
            f"{parent.folder} lacks the {tokenizers.target.unit} for much of these targets, so it could "
            "never write them. Remove training.init_from, or name a run with the same target language."
        )
    for verb, texts, tokenizer in (
        ("read", sources, tokenizers.source),
        ("write", targets, tokenizers.target),
    ):
        if lost := sorted({item for text in texts for item in tokenizer.unknown(text)}):
            named = " ".join(shortened(item, 30) for item in lost[:20])
            log.warning(f"{parent.folder} cannot {verb} {len(lost):,} of these {tokenizer.unit}: {named}")
    return tokenizers

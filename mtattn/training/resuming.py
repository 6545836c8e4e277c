"""Start from an earlier run, to resume it or to fine-tune it."""

import logging
import math
from collections.abc import Collection, Mapping

from mtattn import __version__
from mtattn.config.kinds import REGISTERED_CLASSES
from mtattn.config.loading import vary
from mtattn.config.schema import Config, ModelConfig, ResolvedConfig
from mtattn.corpus.reading import describe
from mtattn.errors import UserError, listing, shortened
from mtattn.files import quoted
from mtattn.runs.provenance import INCIDENTAL, changed_code
from mtattn.runs.run import CONFIG, Run
from mtattn.text.pairs import Corpus, sample
from mtattn.text.tokenizers import UNKNOWN, Tokenizers

log = logging.getLogger(__name__)

_MAY_CHANGE = INCIDENTAL | {
    f"training.{key}"
    for key in ("max_steps", "max_epochs", "patience", "checkpoint_every", "engine", "precision", "init_from")
}
_RESOLVED = [
    "data.vocab_size",
    "model.query",
    "training.batch_tokens",
    "training.warmup_steps",
    "training.checkpoint_every",
]
_SHAPE_KEYS = [key for key in ModelConfig.model_fields if key not in ("dropout", "source_init_std")]


def with_stored_settings(config: Config, chosen: Collection[str], earlier: Run) -> Config:
    """Return a built-in config, changed to have the settings with which the `earlier` training began.

    A built-in config can differ between versions of mtattn, and that must not prevent resuming. The keys in
    `chosen`, which the user set, are not changed.

    There is one exception, if this version of mtattn began the training: the config keeps its number of steps
    if that is higher. So a training that was shortened with --set can go on to its full length.
    """
    ours, theirs, began = config.flat(), earlier.config.flat(), earlier.config.data
    if (config.data.toy is None, config.data.corpus) != (began.toy is None, began.corpus):
        return config  # The run began with a completely different config.
    is_longer = (config.training.max_steps or math.inf) >= earlier.config.training.max_steps
    free = _MAY_CHANGE if earlier.manifest.mtattn == __version__ and is_longer else INCIDENTAL
    left_open = {key for key in [*_RESOLVED, "training.max_steps"] if ours[key] is None}
    changed = [key for key in changed_settings(config, earlier) if key not in {*free, *left_open, *chosen}]
    if {"model.attention", "model.positions"}.intersection(changed):
        refuse_unnamed_classes(earlier, named=[config.model.attention, config.model.positions])
    if stated := [key for key in changed if key in config.stated_keys]:
        log.info(f"{earlier.folder} keeps its own {listing(stated, 'and')}, unlike today's built-in config")
    return vary(config, {key: theirs[key] for key in changed}) if changed else config


def refuse_unnamed_classes(run: Run, named: Collection[str]) -> None:
    """Raise a UserError if the saved model needs a user-written class that is not in `named`.

    `named` lists the classes that the user asked for. A class that the user passed in Python is allowed too.
    Importing any other class could run a stranger's code, since a saved model may come from anyone.
    """
    for name in run.config.model.own_classes:
        if name not in named and name not in REGISTERED_CLASSES:
            raise UserError(
                f"{run.folder} needs the class {name}, and importing it runs that module's code. "
                f"If you trust it, run: {_resume_command(run)}"
            )


def _resume_command(run: Run) -> str:
    """Return the shell command that resumes a saved training with its original settings.

    If the model has user-written classes, the command includes --config, which permits importing them.
    """
    config = f" --config {quoted(run.folder / CONFIG)}" if run.config.model.own_classes else ""
    return f"mtattn train --resume --out {quoted(run.folder)}{config}"


def keep_resolved_defaults(config: Config, earlier: Run) -> Config:
    """Return the config, with its unset settings, such as the batch size, copied from the `earlier` training.

    These are the values that mtattn calculated from the data when that training began.
    """
    ours, theirs = config.flat(), earlier.config.flat()
    keys = _RESOLVED if config.training.max_epochs else [*_RESOLVED, "training.max_steps"]
    return vary(config, {key: theirs[key] for key in keys if ours[key] is None})


def changed_settings(config: Config, earlier: Run) -> dict[str, str]:
    """Return a dict from each setting that differs between `config` and the `earlier` training to a message.

    An example item is "model.heads": "model.heads was 4 and is now 8".
    """
    ours, theirs = config.flat(), earlier.config.flat()
    return {
        key: f"{key} was {shown(theirs[key])} and is now {shown(ours[key])}"
        for key in ours
        if ours[key] != theirs[key]
    }


def refuse_changes(config: Config, checksums: Mapping[str, str], earlier: Run) -> None:
    """Raise a UserError if changed settings or changed data prevent resuming the `earlier` training.

    Some changes are allowed, such as more steps or another device. `checksums` has the current checksums of
    the train, dev and test pairs.
    """
    changes = [phrase for key, phrase in changed_settings(config, earlier).items() if key not in _MAY_CHANGE]
    before, steps = earlier.config.training.max_steps, config.training.max_steps
    if steps and steps < before:
        changes.append(f"training.max_steps has fallen from {before} to {steps}")
    if changes:
        raise UserError(
            f"cannot resume {earlier.folder}: {listing(changes, 'and')}. To use the new settings, train into "
            "another --out, with training.init_from to start from these weights. To go on as the run began: "
            f"{_resume_command(earlier)}"
        )
    for part in ("train", "dev", "test"):
        if checksums.get(part) != earlier.manifest.data_sha256.get(part):
            files = getattr(config.data, part)
            raise UserError(
                f"cannot resume {earlier.folder}: the pairs of data.{part}"
                f"{f' ({describe(files)})' if files else ''} have changed. Give the earlier pairs, "
                "or train into another --out, with training.init_from to start from these weights."
            )


def warn_of_edits(earlier: Run) -> None:
    """Log a warning if the model's code or the training code has changed since the `earlier` training began.

    The steps that are already done used the old code.
    """
    for change in changed_code(earlier):
        log.warning(
            f"{change.code} has changed since {earlier.folder} began. To train with it from the start, "
            "choose another --out"
        )


def why_finished(config: ResolvedConfig, earlier: Run) -> str | None:
    """Return a message that says why the `earlier` training has ended, and how to train it for longer.

    Return None if it still has steps to take under this config.
    """
    if not earlier.manifest.finished:
        return None
    training, progress = config.training, earlier.read_log()
    if progress[-1].step >= training.max_steps:
        keys = (
            "both training.max_steps and training.max_epochs" if training.max_epochs else "training.max_steps"
        )
        return f"after {progress[-1].step:,} steps. To train it for longer, raise {keys}"
    if training.patience and not any(checkpoint.best for checkpoint in progress[-training.patience :]):
        return "early, with no better dev score. To train it for longer, raise or remove training.patience"
    return None


def shown(value: object) -> str:
    """Return a config setting's value as text for a message. For example, None gives "not set"."""
    if isinstance(value, dict):
        return listing(map(str, value.values()), "and")
    return "not set" if value is None else str(value)


def inherit_settings(config: Config, parent: Run) -> Config:
    """Return the config, with the architecture and vocabulary settings of `parent`, the model to fine-tune.

    Raise a UserError if the user gave one of these settings a different value.
    """
    ours, theirs = config.flat(), parent.config.flat()
    keys = ["data.vocab_size", "data.tokens", *(f"model.{key}" for key in _SHAPE_KEYS)]
    stated = config.stated_keys
    # A user-written class is never inherited: the user must name it, since importing it runs its code.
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
    """Return the tokenisers of `parent`, the model to fine-tune, after checking them on the new corpus.

    Warn about the words or characters that are not in their vocabularies. Raise a UserError if more than a
    fifth of the target tokens are unknown.
    """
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

"""Start from an earlier run, to resume it or to fine-tune it."""

import json
import logging
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mtattn import __version__, migrations
from mtattn.config.kinds import REGISTERED_CLASSES
from mtattn.config.loading import vary
from mtattn.config.schema import PART_KEYS, Config, ModelConfig, ResolvedConfig
from mtattn.corpus.unpacking import matches
from mtattn.errors import UserError, listing, some_of
from mtattn.files import quoted
from mtattn.runs.identity import INCIDENTAL, changed_code, differences, shown
from mtattn.runs.run import CONFIG, Manifest, Run
from mtattn.text.pairs import Corpus, sample
from mtattn.text.tokenizers import UNKNOWN, Tokenizers

log = logging.getLogger(__name__)

_MAY_CHANGE = {
    f"training.{key}" for key in ("max_steps", "max_epochs", "patience", "checkpoint_every", "precision")
}
# If the user leaves these open, they are worked out from the data and from each other.
_WORKED_OUT = {"data.vocab_size"} | {
    f"training.{key}" for key in ("max_steps", "batch_tokens", "warmup_steps", "checkpoint_every")
}
_SHAPE_KEYS = [key for key in ModelConfig.model_fields if key not in ("dropout", "source_init_std")]


def with_stored_settings(config: Config, run: Run, chosen: Collection[str] | None) -> Config:
    """Give the config what it meant when the run began, if another version of mtattn began the run.

    Defaults may have changed since then, and so may a built-in config. For such a config, `chosen` has the
    keys that the user set.
    """
    if run.manifest.mtattn == __version__:
        return config
    ours, theirs, began = config.flat(), run.config.flat(), run.config.data
    keys = migrations.changed_defaults(bool(config.training.init_from)) - config.stated_keys
    if chosen is not None and (not config.data.toy, config.data.corpus) == (not began.toy, began.corpus):
        keys = ours.keys() - {*INCIDENTAL, *chosen, *(_WORKED_OUT - config.stated_keys)}
        if any(ours[key] != theirs[key] for key in keys & {"model.attention", "model.positions"}):
            refuse_unnamed_classes(run, named=[config.model.attention, config.model.positions])
    if changed := [key for key in ours if key in keys and ours[key] not in (None, theirs[key])]:
        log.info(f"{run.folder} keeps its own {listing(changed, 'and')}, from an earlier version of mtattn")
    return vary(config, {key: theirs[key] for key in keys})


def keep_worked_out(config: Config, earlier: Run) -> Config:
    """Fill the settings that the user left open with what was worked out when the run began."""
    keys = (_WORKED_OUT | {"model.query"}) - config.stated_keys
    keys -= {"training.max_steps"} if config.training.max_epochs else set()
    return vary(config, {key: earlier.config.flat()[key] for key in keys})


def check_data_is_there(config: Config, run: Run) -> None:
    """If the files of a run's pairs are gone, give the flags that name their new place."""
    if not (gone := [path for path in config.data.paths if not _is_there(path)]):
        return
    common = Path(os.path.commonpath(path.parent for path in gone if path.anchor == gone[0].anchor))

    def moved(path: Path) -> str:
        is_moved = path in gone and path.is_relative_to(common)
        return ("FOLDER" / path.relative_to(common) if is_moved else path).as_posix()

    flags = []
    for key in PART_KEYS:
        files = config.data.model_dump()[key.removeprefix("data.")]
        value = (
            moved(files) if isinstance(files, Path) else json.dumps(files, default=moved, ensure_ascii=False)
        )
        flags += ["--set", quoted(f"{key}={value}")] * ("FOLDER/" in value)
    raise UserError(
        f"cannot resume {run.folder}: there is no {gone[0]}. Add this, with the place to which {common} "
        f"has moved as FOLDER: {' '.join(flags)}"
    )


def _is_there(path: Path) -> bool:
    with suppress(UserError):  # A pattern matches no file.
        return matches(path)[0].exists()
    return False


def check_resumable(earlier: Run, config: ResolvedConfig, manifest: Manifest) -> None:
    changes, edits = differences(earlier, config, manifest), changed_code(earlier)
    refused = [phrase for key, phrase in changes.items() if key not in {*_MAY_CHANGE, *edits}]
    before, steps = earlier.config.training.max_steps, config.training.max_steps
    if steps < before:
        refused.append(f"training.max_steps has fallen from {before} to {steps}")
    if refused:
        way_back = "give the earlier pairs." if changes.keys() & PART_KEYS else _resume_command(earlier)
        raise UserError(
            f"cannot resume {earlier.folder}: {listing(refused, 'and')}. Train into another --out, with "
            f"training.init_from to start from these weights. To go on as the run began: {way_back}"
        )
    for key in sorted(changes.keys() & _MAY_CHANGE):
        log.info(changes[key])


def refuse_unnamed_classes(run: Run, named: Collection[str]) -> None:
    """Refuse a run's own class that the user has not `named`, since importing it runs its code."""
    for name in run.config.model.own_classes:
        if name not in named and name not in REGISTERED_CLASSES:
            raise UserError(
                f"{run.folder} needs the class {name}, and importing it runs that module's code. "
                f"If you trust it, run: {_resume_command(run)} --config {quoted(run.folder / CONFIG)}"
            )


def _resume_command(run: Run) -> str:
    return f"mtattn train --resume --out {quoted(run.folder)}"


def why_finished(config: ResolvedConfig, earlier: Run) -> str | None:
    """Say why the run has ended and how to train it for longer, or return None if it has steps left."""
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


def inherit_settings(config: Config, parent: Run) -> Config:
    """Give the config the parent's architecture and vocabulary. A stated value must agree with those."""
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
    """Return the parent's tokenisers, and say what they cannot read or write in the new corpus."""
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
            log.warning(
                f"{parent.folder} cannot {verb} {len(lost):,} of these {tokenizer.unit}: {some_of(lost)}"
            )
    return tokenizers

"""The path from a config to the first step of training.

`plan_training` makes every decision, and needs no torch. The loop in loop.py then follows its plan.
"""

import importlib.util
import logging
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import fmean

from mtattn.config.loading import (
    Override,
    PythonConfig,
    is_built_in,
    keys_of,
    load_config,
    resolve,
    stem_of,
    vary,
)
from mtattn.config.schema import MAX_COUNT, Config, ResolvedConfig
from mtattn.config.unused_settings import warn_of_unused
from mtattn.corpus.summary import say_totals
from mtattn.errors import UserError
from mtattn.evaluation.metrics import metric_of
from mtattn.files import check_writable
from mtattn.runs.folders import (
    RUNS,
    FolderTakenError,
    check_free,
    earlier_run,
    free_folder,
    last_folder,
)
from mtattn.runs.run import CONFIG, WEIGHTS, Checkpoint, Manifest, Recipe, Run, SeenSources, ShowProgress
from mtattn.text.lexicon import Lexicon
from mtattn.text.pairs import Corpus, HeldOut, Pair, sample
from mtattn.text.tokenizers import MAX_TOKENS, Tokenizers
from mtattn.training.data import Data, Examples, prepare_data
from mtattn.training.resuming import (
    changed_settings,
    inherit_settings,
    keep_resolved_defaults,
    refuse_changes,
    refuse_unnamed_classes,
    warn_of_edits,
    why_finished,
    with_stored_settings,
)

log = logging.getLogger(__name__)
_TOKEN_BUDGET = 1_700_000  # target tokens that a default training sees: minutes on a laptop
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 40
# Defaults for a corpus of single words, read letter by letter. Such a corpus is small, so a model soon
# memorises it, and none of its tokens is rare.
_FOR_SPELLINGS = {"model.dropout": 0.35, "model.source_init_std": 1, "training.learning_rate": 3e-3}
_LONGEST_SPELLING = 30  # characters, on average
_FINE_TUNING_RATE = 2e-4  # At the usual rate, a model forgets nearly all that it knew.


@dataclass(frozen=True)
class TrainingPlan:
    """All that the training loop needs: the settings, the data, the folder, and the weights to start from."""

    config: ResolvedConfig
    folder: Path
    earlier: Run | None  # the run that is resumed
    parent: Run | None  # the run whose weights are fine-tuned
    tokenizers: Tokenizers
    train: Examples
    dev: list[Pair]
    test: list[Pair]
    manifest: Manifest
    seen: SeenSources
    lexicon: Lexicon | None
    some_trained: HeldOut  # a sample of the training pairs
    has_default_length: bool  # The user did not say how long to train.


def start_training(
    source: str | PythonConfig | None,
    overrides: Sequence[Override],
    out: Path | None,
    resume: bool,
    show_progress: ShowProgress,
) -> Path:
    """Train a model, and return the folder in which it is saved.

    `source` is the config: a file's path, a built-in name or a `PythonConfig`. `overrides` change its
    settings.
    """
    if is_follower():
        logging.getLogger("mtattn").setLevel(logging.ERROR)
    plan = plan_training(source, overrides, out, resume)
    if plan.earlier and (reason := why_finished(plan.config, plan.earlier)):
        from mtattn.runs.weights import read_tensors

        read_tensors(plan.earlier, WEIGHTS)  # Do not say that the weights were kept if they are damaged.
        log.info(f"{plan.folder} has finished {reason}")
        return plan.folder
    while True:
        try:
            _train_with_progress(plan, show_progress)
            return plan.folder
        except FolderTakenError:
            if out or resume:
                raise
            log.info(f"another training has just taken {plan.folder}")
            plan = replace(plan, folder=free_folder(_run_name(source, plan.config), after=plan.folder))


def plan_training(
    source: str | PythonConfig | None, overrides: Sequence[Override], out: Path | None, resume: bool
) -> TrainingPlan:
    """Prepare a training from the config `source`, and return its plan: settings, data and folder.

    The plan resumes a saved training, fine-tunes a trained model, or starts a new model.
    """
    if source is None and not (resume and out):
        raise UserError("give a config with --config, or go on with a run by --resume --out RUN.")
    config = load_config(source or _config_file_of(out), overrides)
    folder = out or (_last_folder(source, config) if resume else None)
    if not is_follower():
        if folder and not resume:
            check_free(folder)
        check_writable(folder or RUNS)
    warn_of_unused([config])

    if earlier := earlier_run(folder) if folder and resume else None:
        if source and is_built_in(source):
            config = with_stored_settings(config, keys_of(overrides), earlier)
        plan = plan_resume(config, earlier)
        warn_of_edits(earlier)
        for change in changed_settings(plan.config, earlier).values():
            log.info(change)
        return plan

    plan = plan_new(config)
    folder = folder or free_folder(_run_name(source, plan.config))
    if resume:
        log.info(f"{folder} has no checkpoint yet, so training starts afresh")
    return replace(plan, folder=folder)


def plan_new(
    config: Config, folder: Path = RUNS, cache: dict[object, Data] | None = None, recipe: Recipe | None = None
) -> TrainingPlan:
    """Plan a training from its first step, with new weights or with those of `training.init_from`.

    Plans that share a `cache` read and encode each corpus only once.
    """
    stated, parent, recipe = config.stated_keys, None, recipe or Recipe()
    if config.training.init_from:
        parent = Run.open(config.training.init_from)
        config = inherit_settings(config, parent)
        parent = replace(parent, allow_import=config.model.custom_module)
        # A parent without a lexicon has no tokens for the placeholders.
        recipe = replace(
            recipe, has_placeholders=parent.manifest.recipe.has_placeholders and bool(parent.lexicon())
        )
    _check_tensorboard(config)
    cache, key = {} if cache is None else cache, (config.data, config.training.init_from)
    if key not in cache:
        cache[key] = prepare_data(config.data, recipe, parent=parent)
        _announce(cache[key])
    resolved = _with_training_defaults(_with_corpus_defaults(config, stated, cache[key]), cache[key])
    return _plan(resolved, folder, cache[key], config, parent=parent)


def plan_resume(config: Config, earlier: Run) -> TrainingPlan:
    """Return the plan for continuing the saved training `earlier` with this config.

    Raise a UserError if the data has changed, or a setting that must stay the same.
    """
    stated, asked = config.stated_keys, config
    if config.training.init_from:
        config = inherit_settings(config, earlier)
    _check_tensorboard(config)
    config = keep_resolved_defaults(config, earlier)
    data = prepare_data(config.data, earlier.manifest.recipe, earlier=earlier)
    _announce(data)
    config = _with_corpus_defaults(config, stated, data)
    if earlier.config.training.init_from and "training.learning_rate" not in stated:
        config = vary(config, {"training.learning_rate": earlier.config.training.learning_rate})
    refuse_changes(config, data.corpus.checksums, earlier)
    return _plan(_with_training_defaults(config, data), earlier.folder, data, asked, earlier=earlier)


def is_follower() -> bool:
    """Tell whether this is one of torchrun's parallel training processes, other than the first (rank 0).

    Only the first process writes files.
    """
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"


def _plan(
    config: ResolvedConfig,
    folder: Path,
    data: Data,
    asked: Config,
    earlier: Run | None = None,
    parent: Run | None = None,
) -> TrainingPlan:
    """Build a `TrainingPlan` from the complete `config` and the prepared data.

    `asked` is the config as the user gave it. The plan holds the training pairs only as token ids, so that
    the memory of their text can be freed.
    """
    return TrainingPlan(
        config,
        folder,
        earlier,
        parent,
        data.tokenizers,
        data.train,
        data.corpus.dev,
        data.corpus.test,
        data.manifest,
        data.seen,
        data.lexicon,
        HeldOut.of(
            [pair for pair in sample(data.corpus.train) if len(pair.source) < MAX_TOKENS // 4], merge=True
        ),
        has_default_length=not (asked.training.max_steps or asked.training.max_epochs),
    )


def _config_file_of(folder: Path | None) -> Path:
    """Return the path of the config.yaml in a saved training's folder, for resuming without --config."""
    assert folder is not None
    refuse_unnamed_classes(Run.open(folder), named=[])
    return folder / CONFIG


def _run_name(source: str | PythonConfig | None, config: Config) -> str:
    return f"{stem_of(source or 'run')}-{config.model.attention}"


def _last_folder(source: str | PythonConfig | None, config: Config) -> Path | None:
    """Return the folder of the most recent training with this config's name and kind of attention, or None.

    This is the training that --resume continues when the user gives no --out folder.
    """
    names = [_run_name(source, config)]  # Older versions gave this name to a fine-tuning too.
    if config.training.init_from and "model.attention" not in config.stated_keys:
        with suppress(UserError):  # The parent is no longer needed, so it may be gone.
            names.insert(0, _run_name(source, Run.open(config.training.init_from).config))
    return next(filter(None, map(last_folder, names)), None)


def _train_with_progress(plan: TrainingPlan, show_progress: ShowProgress) -> None:
    from mtattn.training.loop import train  # torch is slow to import, so bad data is refused before this.

    steps, metric = plan.config.training.max_steps, metric_of(plan.config.data).label
    log.info(f"training {plan.folder} for {steps:,} steps")
    with show_progress(0 if is_follower() else steps) as advance:

        def report(progress: int | Checkpoint) -> None:
            if isinstance(progress, Checkpoint):
                log.info(_describe(progress, metric))
            else:
                advance(plan.folder, progress)

        train(plan, report)


def _describe(checkpoint: Checkpoint, metric: str) -> str:
    losses = f"train loss {checkpoint.train_loss:5.2f}  dev loss {checkpoint.dev_loss:5.2f}"
    saved = "  saved" if checkpoint.best else ""
    return f"step {checkpoint.step:>6,}  {losses}  dev {metric} {checkpoint.score:5.1f}{saved}"


def _with_corpus_defaults(config: Config, stated: set[str], data: Data) -> Config:
    """Return the config, with defaults that depend on the corpus, such as the vocabulary size, filled in.

    The keys in `stated`, which the user set, keep their values.
    """
    defaults: dict[str, object] = {**data.defaults, "model.query": config.model.query or config.default_query}
    if _are_spellings(data.corpus):
        defaults |= {key: value for key, value in _FOR_SPELLINGS.items() if key not in stated}
    if config.training.init_from and "training.learning_rate" not in stated:
        defaults["training.learning_rate"] = _FINE_TUNING_RATE
    return vary(config, defaults)


def _announce(data: Data) -> None:
    if data.corpus.ledgers:  # A toy corpus has no files.
        say_totals(data.corpus.ledgers)
    log.info(
        f"{len(data.train.sources):,} training, {len(data.corpus.dev):,} dev and {len(data.corpus.test):,} "
        f"test pairs; vocabularies of {len(data.tokenizers.source):,} and {len(data.tokenizers.target):,}"
    )


def _are_spellings(corpus: Corpus) -> bool:
    source, mean = corpus.languages.source, fmean(len(pair.source) for pair in sample(corpus.train))
    return source.character_tokens and source.has_spaces and mean <= _LONGEST_SPELLING


def _with_training_defaults(asked: Config, data: Data) -> ResolvedConfig:
    """Return a complete config, with the training settings that the user left unset calculated from the data.

    They are the batch size, the number of steps, the warm-up steps and the steps between checkpoints.
    """
    config, train, largest_batch = asked.training, data.train, 400 if _are_spellings(data.corpus) else 800
    tokens = train.target_tokens
    batch_tokens = config.batch_tokens or min(max(tokens // 50, 200), largest_batch)
    steps_per_epoch = len(train.epoch(batch_tokens, Random(0)))
    limits = [limit for limit in (config.max_steps, (config.max_epochs or 0) * steps_per_epoch) if limit]
    epochs = min(max(_TOKEN_BUDGET / tokens, _FEWEST_EPOCHS), _MOST_EPOCHS)
    steps = min(*limits, MAX_COUNT) if limits else round(epochs * steps_per_epoch)
    warmup = min(steps // 20, 1000) if config.warmup_steps is None else config.warmup_steps
    if warmup > steps:
        log.warning(
            f"training.warmup_steps is {warmup:,}, so in {steps:,} steps the learning rate never reaches "
            "its peak. Lower it"
        )
    if config.curriculum > steps:
        log.warning(
            f"training.curriculum is {config.curriculum:,}, so in {steps:,} steps the longest sentences are "
            "never let in. Lower it"
        )
    defaults = {
        "training.batch_tokens": batch_tokens,
        "training.max_steps": steps,
        "training.warmup_steps": warmup,
        "training.checkpoint_every": config.checkpoint_every or min(max(math.ceil(steps / 8), 50), 2000),
    }
    return resolve(asked, defaults)


def _check_tensorboard(config: Config) -> None:
    if config.training.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise UserError("training.tensorboard needs one more package: pip install tensorboard")

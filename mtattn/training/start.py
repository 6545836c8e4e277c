"""From a config to a trained run."""

import importlib.util
import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean

from mtattn.config.loading import Given, is_built_in, keys_of, load_config, resolve, stem_of, vary
from mtattn.config.schema import MAX_COUNT, Config, ResolvedConfig, TrainingConfig
from mtattn.config.unused_settings import warn_of_unused
from mtattn.corpus.summary import say_totals
from mtattn.errors import UserError
from mtattn.evaluation.metrics import metric_of
from mtattn.files import check_writable
from mtattn.runs.folders import check_free, default_folder
from mtattn.runs.run import WEIGHTS, Checkpoint, Manifest, Run, SeenSources, ShowProgress
from mtattn.text.pairs import Corpus, Pair, sample
from mtattn.text.tokenizers import (
    Tokenizers,
)
from mtattn.training.data import Data, Examples, prepare_data
from mtattn.training.resuming import (
    as_it_began,
    changed_settings,
    earlier_run,
    inherit_settings,
    keep_resolved_defaults,
    refuse_changes,
    warn_of_edits,
    why_finished,
)

log = logging.getLogger(__name__)
_TOKEN_BUDGET = 1_700_000  # target tokens that a default training sees: minutes on a laptop
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 40
# A list of words is small, so it is soon learnt by heart, and none of its tokens is rare.
_FOR_SPELLINGS = {"model.dropout": 0.35, "model.source_init_std": 1, "training.learning_rate": 3e-3}
_LONGEST_SPELLING = 30  # characters, on average


def is_follower() -> bool:
    """Whether torchrun started this process, and not as the first."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"


def start_training(
    source: str | Given, overrides: Sequence[str], out: Path | None, resume: bool, show_progress: ShowProgress
) -> Path:
    """Train with the config from `source`, and return the run's folder."""
    config = load_config(source, overrides)
    name = f"{stem_of(source)}-{config.model.attention}"
    folder = out or default_folder(name, resume)
    if is_follower():
        logging.getLogger("mtattn").setLevel(logging.ERROR)  # the first process says it all
    else:
        if not resume:
            check_free(folder)
        check_writable(folder)
    warn_of_unused([config])
    earlier = earlier_run(folder) if resume else None
    if earlier and is_built_in(source):
        config = as_it_began(config, keys_of(overrides), earlier)
    prepared = prepare(config, earlier)
    if earlier:
        warn_of_edits(earlier)
        for phrase in changed_settings(prepared.config, earlier).values():
            log.info(phrase)
        if reason := why_finished(prepared.config, earlier):
            from mtattn.runs.weights import read_tensors

            read_tensors(earlier, WEIGHTS)  # or else we would say that they were kept
            log.info(f"{folder} has finished {reason}")
            return folder
    elif resume:
        log.info(f"{folder} has no checkpoint yet, so training starts afresh")

    from mtattn.training.loop import train  # only now, so that bad data is refused without the wait for torch

    if not (out or resume):
        folder = default_folder(name, resume)  # another training may have taken it meanwhile
    steps = prepared.config.training.max_steps
    log.info(f"training {folder} for {steps:,} steps")
    with show_progress(0 if is_follower() else steps) as advance:

        def report(progress: int | Checkpoint) -> None:
            if isinstance(progress, Checkpoint):
                log.info(_describe(progress, metric_of(prepared.config.data).label))
            else:
                advance(folder, progress)

        train(prepared, folder, report, resume)
    return folder


def _describe(checkpoint: Checkpoint, metric: str) -> str:
    losses = f"train loss {checkpoint.train_loss:5.2f}  dev loss {checkpoint.dev_loss:5.2f}"
    saved = "  saved" if checkpoint.best else ""
    return f"step {checkpoint.step:>6,}  {losses}  dev {metric} {checkpoint.score:5.1f}{saved}"


@dataclass(frozen=True)
class Prepared:
    config: ResolvedConfig
    manifest: Manifest
    tokenizers: Tokenizers
    train: Examples
    dev: list[Pair]
    test: list[Pair]
    seen: SeenSources
    default_budget: bool  # the user did not say how long to train


def prepare(config: Config, earlier: Run | None = None) -> Prepared:
    """`earlier` is the run that this training resumes."""
    return _prepare(config, earlier, {})


def prepare_all(configs: Iterable[Config]) -> list[Prepared]:
    """Each corpus is read and encoded once."""
    known: dict[object, Data] = {}
    return [_prepare(config, None, known) for config in configs]


def _prepare(config: Config, earlier: Run | None, known: dict[object, Data]) -> Prepared:
    stated = config.stated_keys
    if config.training.tensorboard:
        check_tensorboard()
    parent = (earlier or Run.open(config.training.init_from)) if config.training.init_from else None
    if parent:
        config = inherit_settings(config, parent)
    default_budget = not (config.training.max_steps or config.training.max_epochs)
    if earlier:
        config = keep_resolved_defaults(config, earlier)
    origin = config.data, config.training.init_from
    if origin not in known:
        known[origin] = prepare_data(config.data, earlier, parent)
        _announce(known[origin])
    data = known[origin]
    config = vary(config, {**data.defaults, "model.query": config.model.query or config.default_query})
    if spellings := _are_spellings(data.corpus):
        config = vary(config, {key: value for key, value in _FOR_SPELLINGS.items() if key not in stated})
    if earlier:
        refuse_changes(config, data.corpus.checksums, earlier)
    resolved = resolve(config, _training_defaults(config.training, data.train, 400 if spellings else 800))
    dev, test = data.corpus.dev, data.corpus.test
    return Prepared(
        resolved, data.manifest, data.tokenizers, data.train, dev, test, data.seen, default_budget
    )


def _announce(data: Data) -> None:
    say_totals(data.corpus.ledgers)
    log.info(
        f"{len(data.train.sources):,} training, {len(data.corpus.dev):,} dev and {len(data.corpus.test):,} "
        f"test pairs; vocabularies of {len(data.tokenizers.source):,} and {len(data.tokenizers.target):,}"
    )


def _are_spellings(corpus: Corpus) -> bool:
    source, mean = corpus.languages.source, fmean(len(pair.source) for pair in sample(corpus.train))
    return source.character_tokens and source.has_spaces and mean <= _LONGEST_SPELLING


def _training_defaults(config: TrainingConfig, train: Examples, largest_batch: int) -> dict[str, int]:
    tokens = train.target_tokens
    batch_tokens = config.batch_tokens or min(max(tokens // 50, 200), largest_batch)
    steps_per_epoch = len(train.epoch(batch_tokens, Random(0)))
    limits = [limit for limit in (config.max_steps, (config.max_epochs or 0) * steps_per_epoch) if limit]
    epochs = min(max(_TOKEN_BUDGET / tokens, _FEWEST_EPOCHS), _MOST_EPOCHS)
    steps = min(*limits, MAX_COUNT) if limits else round(epochs * steps_per_epoch)
    warmup = min(steps // 20, 1000) if config.warmup_steps is None else config.warmup_steps
    if warmup > steps:
        log.warning(
            f"training.warmup_steps is {warmup:,}, so in {steps:,} steps the rate never gets full. Lower it"
        )
    if config.curriculum > steps:
        log.warning(
            f"training.curriculum is {config.curriculum:,}, so in {steps:,} steps the longest sentences are "
            "never let in. Lower it"
        )
    return {
        "training.batch_tokens": batch_tokens,
        "training.max_steps": steps,
        "training.warmup_steps": warmup,
        "training.checkpoint_every": config.checkpoint_every or min(max(math.ceil(steps / 8), 50), 2000),
    }


def check_tensorboard() -> None:
    if not importlib.util.find_spec("tensorboard"):
        raise UserError("training.tensorboard needs one more package: pip install tensorboard")

"""Turn a config into a plan: prepare the data, and work out each setting that the user left open.

This needs no torch. The loop in loop.py follows the plan, and chooses only what depends on the machine.
"""

import importlib.util
import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from mtattn.config.loading import resolve
from mtattn.config.schema import MAX_COUNT, Config, ResolvedConfig, TrainingConfig
from mtattn.corpus.messages import say_totals
from mtattn.corpus.parts import load_corpus
from mtattn.errors import UserError
from mtattn.runs.folders import RUNS
from mtattn.runs.run import Run
from mtattn.text.pairs import TODAYS_RECIPE, Recipe
from mtattn.training.data import Data, prepare_data
from mtattn.training.resuming import check_data_is_there, check_resumable, inherit_settings, keep_worked_out

log = logging.getLogger(__name__)
_TOKEN_BUDGET = 1_700_000  # target tokens that a default training sees: minutes on a laptop
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 40
# A corpus of single words, read letter by letter, is soon memorised, and none of its tokens is rare.
_FOR_SPELLINGS = {"model.dropout": 0.35, "model.source_init_std": 1, "training.learning_rate": 3e-3}
_FINE_TUNING_RATE = 2e-4  # At the usual rate, a model forgets nearly all that it knew.


@dataclass(frozen=True)
class TrainingPlan:
    config: ResolvedConfig
    folder: Path
    data: Data
    earlier: Run | None  # the run that is resumed
    parent: Run | None  # the run whose weights are fine-tuned
    has_default_length: bool  # The user did not say how long to train.


def plan_training(
    config: Config,
    folder: Path = RUNS,
    earlier: Run | None = None,
    recipe: Recipe | None = None,
    cache: dict[object, Data] | None = None,
) -> TrainingPlan:
    """Plan a new training, or the rest of an `earlier` one. Plans that share a `cache` share their data."""
    if config.training.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise UserError("training.tensorboard needs one more package: pip install tensorboard")
    has_default_length = not (config.training.max_steps or config.training.max_epochs)
    parent, recipe = None, recipe or TODAYS_RECIPE
    if earlier:
        check_data_is_there(config, earlier)
        config = inherit_settings(config, earlier) if config.training.init_from else config
        config, recipe = keep_worked_out(config, earlier), earlier.manifest.recipe
    elif config.training.init_from:
        parent = Run.open(config.training.init_from, config.model.custom_module)
        config = inherit_settings(config, parent)
        # A parent without a lexicon has no tokens for the placeholders.
        recipe = replace(
            recipe, has_placeholders=parent.manifest.recipe.has_placeholders and bool(parent.lexicon())
        )

    cache, key = {} if cache is None else cache, (config.data, config.training.init_from, recipe)
    if key not in cache:
        corpus = load_corpus(config.data, recipe)
        cache[key] = data = prepare_data(corpus, config.data, recipe, earlier, parent)
        say_totals(corpus.ledgers)
        log.info(
            f"{len(data.train.sources):,} training, {len(data.dev):,} dev and {len(data.test):,} test pairs; "
            f"vocabularies of {len(data.tokenizers.source):,} and {len(data.tokenizers.target):,}"
        )
    data = cache[key]

    defaults: dict[str, object] = {"model.query": config.default_query}
    defaults |= _FOR_SPELLINGS if data.are_spellings else {}
    defaults |= {"training.learning_rate": _FINE_TUNING_RATE} if config.training.init_from else {}
    unstated = {key: value for key, value in defaults.items() if key not in config.stated_keys}
    resolved = resolve(config, unstated | data.settings | _schedule(config.training, data))
    if earlier:
        check_resumable(earlier, resolved, data.manifest)
    return TrainingPlan(resolved, folder, data, earlier, parent, has_default_length)


def _schedule(config: TrainingConfig, data: Data) -> dict[str, int]:
    """Work out the size of a batch and the numbers of steps, from the size of the data."""
    tokens = data.train.target_tokens
    batch_tokens = config.batch_tokens or min(max(tokens // 50, 200), 400 if data.are_spellings else 800)
    steps_per_epoch = len(data.train.epoch(batch_tokens, Random(0)))
    limits = [limit for limit in (config.max_steps, (config.max_epochs or 0) * steps_per_epoch) if limit]
    epochs = min(max(_TOKEN_BUDGET / tokens, _FEWEST_EPOCHS), _MOST_EPOCHS)
    steps = min(*limits, MAX_COUNT) if limits else round(epochs * steps_per_epoch)
    warmup = min(steps // 20, 1000) if config.warmup_steps is None else config.warmup_steps
    for key, value, effect in (
        ("warmup_steps", warmup, "the learning rate never reaches its peak"),
        ("curriculum", config.curriculum, "the longest sentences are never let in"),
    ):
        if value > steps:
            log.warning(f"training.{key} is {value:,}, so in {steps:,} steps {effect}. Lower it")
    return {
        "training.batch_tokens": batch_tokens,
        "training.max_steps": steps,
        "training.warmup_steps": warmup,
        "training.checkpoint_every": config.checkpoint_every or min(max(math.ceil(steps / 8), 50), 2000),
    }

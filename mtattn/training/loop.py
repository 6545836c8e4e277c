"""The training loop."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from mtattn.config.schema import ModelConfig
from mtattn.errors import UserError, counted
from mtattn.metrics.learning import OnProgress
from mtattn.model.seq2seq import Seq2Seq
from mtattn.nn import check_attention
from mtattn.run import Run
from mtattn.training.checkpoints import Checkpoints
from mtattn.training.prepare import Prepared
from mtattn.training.schedule import rate_factor
from mtattn.training.team import Team, join_team
from mtattn.training.update import Updater
from mtattn.translator import load_model

log = logging.getLogger(__name__)


def train(prepared: Prepared, folder: Path, report: OnProgress = lambda progress: None) -> None:
    """Train a model into a new run folder."""
    config = prepared.config
    with _cpu_settings(config.training.threads), join_team(config.training.device) as team:
        model = _first_model(prepared).to(team.device)
        if team.leads:
            run = Run.create(folder, config, prepared.manifest, prepared.tokenizers, prepared.test)
            _fit(model, prepared, team, Checkpoints(model, run, prepared, report), report)
            run.finish()
        else:
            _fit(model, prepared, team, None, report)


def _fit(
    model: Seq2Seq, prepared: Prepared, team: Team, checkpoints: Checkpoints | None, report: OnProgress
) -> None:
    config = prepared.config.training
    assert config.max_steps and config.checkpoint_every and config.batch_tokens
    updater = Updater(model, prepared.train, prepared.config, team)
    batches = prepared.train.batches(config.batch_tokens, prepared.config.seed)
    for step, rows in zip(range(1, config.max_steps + 1), batches, strict=False):
        rate = config.learning_rate * rate_factor(step, config.warmup_steps or 0, config.max_steps)
        loss = updater.step(step, rows, rate)
        if not math.isfinite(loss):
            raise UserError(
                f"the loss stopped being finite at step {step:,}. Train again with a lower "
                "training.learning_rate. Any weights saved earlier are still in the run."
            )
        if checkpoints:
            checkpoints.count(loss, prepared.train.tokens_in(rows))
        report(step)
        if step % config.checkpoint_every == 0 or step == config.max_steps:
            if checkpoints:
                checkpoints.take(step, rate)
            stale = team.total(checkpoints.since_best if checkpoints else 0)
            if stale == config.patience and step < config.max_steps:
                log.info(f"stopping early: no better dev BLEU in {counted(config.patience, 'checkpoint')}")
                return


def _first_model(prepared: Prepared) -> Seq2Seq:
    config, tokenizers = prepared.config, prepared.tokenizers
    torch.manual_seed(config.seed)
    model = Seq2Seq(config.model, len(tokenizers.source), len(tokenizers.target))
    if config.training.init_from:
        parent = Run.open(config.training.init_from, config.model.custom_module)
        model.load_state_dict(load_model(parent, tokenizers).state_dict())
    if config.model.custom_module:
        _warn_of_faults(model, config.model)
    return model


def _warn_of_faults(model: Seq2Seq, config: ModelConfig) -> None:
    """Only a warning, since a researcher may break a rule on purpose."""
    try:
        check_attention(
            model.get_submodule("decoder.context.layer"), config.decoder_size, config.context_size
        )
    except Exception as fault:  # the user's code may raise anything
        log.warning(f"{config.attention} fails mtattn.nn.check_attention: {fault}")


@contextmanager
def _cpu_settings(threads: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    # Sharp attention and long chains of gradients make numbers below 1e-38, which a CPU handles very slowly.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)

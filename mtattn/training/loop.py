"""The training loop."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import torch
from torch.nn.functional import cross_entropy

from mtattn.batching import Batch, make_batch
from mtattn.config.schema import ModelConfig, TrainingConfig
from mtattn.devices import choose_device
from mtattn.errors import UserError
from mtattn.metrics.learning import Checkpoint, OnProgress
from mtattn.model.seq2seq import Seq2Seq
from mtattn.nn import check_attention
from mtattn.run import Run
from mtattn.training.checkpoints import Checkpoints
from mtattn.training.prepare import Prepared
from mtattn.training.sampling import split_some
from mtattn.training.schedule import rate_factor
from mtattn.translator import load_model

log = logging.getLogger(__name__)


def train(prepared: Prepared, folder: Path, report: OnProgress = lambda progress: None) -> Checkpoint:
    """Train a model into a new run folder, and return the checkpoint whose weights were kept."""
    config, tokenizers = prepared.config, prepared.tokenizers
    device = choose_device(config.training.device)
    with _cpu_settings(config.training.threads):
        torch.manual_seed(config.seed)
        model = Seq2Seq(config.model, len(tokenizers.source), len(tokenizers.target)).to(device)
        if config.training.init_from:
            parent = Run.open(config.training.init_from, config.model.custom_module)
            model.load_state_dict(load_model(parent, tokenizers).state_dict())
        if config.model.custom_module:
            _warn_of_faults(model, config.model)
        run = Run.create(folder, config, prepared.manifest, tokenizers, prepared.test)
        torch.manual_seed(config.seed + 1)  # the kinds drew different amounts, but get the same dropout
        checkpoints = Checkpoints(model, run, prepared.dev, report)
        _fit(model, prepared, checkpoints, report)
        checkpoints.try_average()
    run.finish()
    return checkpoints.best


def _warn_of_faults(model: Seq2Seq, config: ModelConfig) -> None:
    """Only a warning, since a researcher may break a rule on purpose."""
    try:
        check_attention(
            model.get_submodule("decoder.context.layer"), config.decoder_size, config.context_size
        )
    except Exception as fault:  # the user's code may raise anything
        log.warning(f"{config.attention} fails mtattn.nn.check_attention: {fault}")


def _fit(model: Seq2Seq, prepared: Prepared, checkpoints: Checkpoints, report: OnProgress) -> None:
    config = prepared.config.training
    assert config.max_steps and config.checkpoint_every
    optimizer = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True
    )
    losses = []
    batches = _batches(prepared, device=next(model.parameters()).device)
    for step, batch in zip(range(1, config.max_steps + 1), batches, strict=False):
        rate = config.learning_rate * rate_factor(step, config.warmup_steps or 0, config.max_steps)
        optimizer.param_groups[0]["lr"] = rate
        losses.append(_update(model, optimizer, batch, config))
        if not math.isfinite(losses[-1]):
            raise UserError(
                f"the loss stopped being finite at step {step:,}. Train again with a lower "
                "training.learning_rate. Any weights saved earlier are still in the run."
            )
        report(step)
        if step % config.checkpoint_every == 0 or step == config.max_steps:
            checkpoints.take(step, rate, train_loss=sum(losses) / len(losses))
            losses.clear()
            if checkpoints.since_best == config.patience and step < config.max_steps:
                log.info(f"stopping early: no better dev BLEU since step {checkpoints.best.step:,}")
                return


def _batches(prepared: Prepared, device: torch.device) -> Iterator[Batch]:
    config, data, seed = prepared.config.training, prepared.train, prepared.config.seed
    assert config.batch_tokens
    halves = prepared.tokenizers.source.halves() if config.subword_sampling else {}
    for number, rows in enumerate(data.batches(config.batch_tokens, seed)):
        sources = [data.sources[row] for row in rows]
        if halves:
            rng = Random(f"{seed} cuts {number}")
            sources = [split_some(ids, halves, config.subword_sampling, rng) for ids in sources]
        yield make_batch(sources, [data.targets[row] for row in rows], device)


def _update(model: Seq2Seq, optimizer: torch.optim.Optimizer, batch: Batch, config: TrainingConfig) -> float:
    """One step of gradient descent. Returns the mean loss for each token."""
    logits = model(batch.source, batch.lengths, batch.previous, batch.real)  # (tokens, V)
    loss = cross_entropy(logits, batch.target[batch.real], label_smoothing=config.label_smoothing)
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
    optimizer.step()
    return loss.item()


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

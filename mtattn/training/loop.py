"""The training loop."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch
from torch.nn.functional import cross_entropy

from mtattn.batching import Batch, make_batch
from mtattn.config.schema import TrainingConfig
from mtattn.devices import choose_device
from mtattn.errors import UserError
from mtattn.model.seq2seq import Seq2Seq
from mtattn.run import WEIGHTS, Run
from mtattn.training.prepare import Prepared
from mtattn.training.progress import Checkpoint, OnStep
from mtattn.training.schedule import rate_factor
from mtattn.training.validation import DevScore, Validator


def train(prepared: Prepared, folder: Path, on_step: OnStep = lambda checkpoint: None) -> Checkpoint:
    """Train a model into a new run folder, and return the checkpoint whose weights were kept."""
    config, tokenizers = prepared.config, prepared.tokenizers
    device = choose_device(config.training.device)
    run = Run.create(folder, config, prepared.manifest, tokenizers, prepared.test)
    with _cpu_settings(config.training.threads):
        torch.manual_seed(config.seed)
        model = Seq2Seq(config.model, len(tokenizers.source), len(tokenizers.target)).to(device)
        torch.manual_seed(config.seed + 1)  # the kinds drew different amounts, but get the same dropout
        best = _fit(model, prepared, run, on_step)
    run.finish()
    return best


def _fit(model: Seq2Seq, prepared: Prepared, run: Run, on_step: OnStep) -> Checkpoint:
    config, data = prepared.config.training, prepared.train
    assert config.max_steps and config.batch_tokens and config.checkpoint_every
    device = next(model.parameters()).device
    optimizer = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True
    )
    validator = Validator(model, prepared)
    best_score, losses, started = DevScore(-math.inf, math.inf), [], time.monotonic()

    batches = data.batches(config.batch_tokens, prepared.config.seed)
    for step, rows in zip(range(1, config.max_steps + 1), batches, strict=False):
        rate = config.learning_rate * rate_factor(step, config.warmup_steps or 0, config.max_steps)
        optimizer.param_groups[0]["lr"] = rate
        batch = make_batch([data.sources[row] for row in rows], [data.targets[row] for row in rows], device)
        losses.append(_update(model, optimizer, batch, config))
        if not math.isfinite(losses[-1]):
            raise UserError(
                f"the loss stopped being finite at step {step:,}. Train again with a lower "
                f"training.learning_rate. Any weights saved earlier are still in {run.folder}."
            )

        checkpoint = None
        if step % config.checkpoint_every == 0 or step == config.max_steps:
            score = validator.measure()
            seconds, train_loss = time.monotonic() - started, sum(losses) / len(losses)
            checkpoint = Checkpoint(
                step, seconds, rate, train_loss, score.loss, score.bleu, score.beats(best_score)
            )
            if checkpoint.best:
                best, best_score = checkpoint, score
                run.write(
                    WEIGHTS, safetensors.torch.save({k: v.cpu() for k, v in model.state_dict().items()})
                )
            run.log(asdict(checkpoint))
            losses.clear()
        on_step(checkpoint)
    return best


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

"""The training loop."""

import itertools
import logging
import math
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from mtattn import system
from mtattn.config.schema import ModelConfig, TrainingConfig
from mtattn.errors import UserError, counted
from mtattn.evaluation.metrics import metric_of
from mtattn.model.hardware import ProcessGroup, join_process_group, without_tf32
from mtattn.model.seq2seq import Seq2Seq
from mtattn.nn import Attention
from mtattn.nn.checking import KEEPS_STATE, keeps_state, run_checks
from mtattn.runs.folders import check_unchanged, locked
from mtattn.runs.identity import with_origin
from mtattn.runs.run import WEIGHTS, Checkpoint, OnProgress, Run
from mtattn.runs.weights import load_model, read_tensors
from mtattn.system import StarvationWatch, free_cores
from mtattn.training.checkpoints import Checkpointer, Progress, divergence, restore_state
from mtattn.training.plan import TrainingPlan
from mtattn.training.update import Updater, rate_factor

log = logging.getLogger(__name__)


# Converting to bfloat16 takes time, so on a CPU it is faster only for large matrix products. It is used if
# the output layer, the largest product, has at least this many weights. That layer is the same for every kind
# of attention, so all the models of a comparison get the same precision.
_LARGE_OUTPUT_LAYER = 500_000


def train(plan: TrainingPlan, report: OnProgress = lambda _: None) -> None:
    """Build the model, train it as the plan says, and save it in the plan's folder."""
    config, data, tokenizers = plan.config, plan.data, plan.data.tokenizers
    with join_process_group(config.training.device) as group, _torch_restored(group.device):
        threads = _threads(config.training, plan.earlier, group)
        _use_threads(threads)
        torch.default_generator.manual_seed(config.seed)
        model = Seq2Seq(config.model, len(tokenizers.source), len(tokenizers.target))
        _check_layer(model.attention, config.model)
        precision = _precision(plan, group.device)
        updater = Updater(model.to(group.device), data.train, config, group, precision)
        with locked(plan.folder) if group.is_main else nullcontext():
            if group.is_main:
                check_unchanged(plan.folder, plan.earlier)
            progress = _load_starting_point(plan, model, updater)
            if not group.agrees(progress.step):
                raise UserError(f"the machines have different copies of {plan.folder}. Copy the first one's.")

            checkpoints = None  # Only the main process scores and saves.
            if group.is_main:
                manifest = with_origin(data.manifest, config, plan.earlier)
                manifest = manifest.model_copy(update={"threads": threads, "precision": precision})
                run = Run.create(
                    plan.folder, config, manifest, tokenizers, data.test, data.seen, data.lexicon
                )
                checkpoints = Checkpointer(run, plan, model, updater.optimizer, progress)
            with without_tf32 if precision == "float32" else nullcontext():
                _take_steps(plan, updater, group, progress, checkpoints, report)
            if checkpoints:
                run.finish(checkpoints.score_on_training_pairs())
                _warn_if_still_improving(plan, progress)


def _take_steps(
    plan: TrainingPlan,
    updater: Updater,
    group: ProcessGroup,
    progress: Progress,
    checkpoints: Checkpointer | None,
    report: OnProgress,
) -> None:
    """Take the remaining steps. After a signal such as Ctrl-C, save the state and raise `Stopped`."""
    config = plan.config.training
    batches = enumerate(plan.data.train.batches(config.batch_tokens, plan.config.seed, config.curriculum), 1)
    watch = StarvationWatch(torch.get_num_threads() if group.device.type == "cpu" else 1)
    with system.deferred() as received:
        for step, rows in itertools.islice(batches, progress.step, config.max_steps):
            if config.patience and group.all_reduce(progress.since_best * group.is_main) >= config.patience:
                log.info(f"stopping early: no better dev score in {counted(config.patience, 'checkpoint')}")
                break
            rate = config.learning_rate * rate_factor(step, config.warmup_steps, config.max_steps)
            loss = updater.step(step, rows, rate)
            if not math.isfinite(loss):
                raise divergence(step)
            report(step)
            watch.check()
            if checkpoints:
                checkpoints.count(step, loss, plan.data.train.tokens_in(rows))
                if step % config.checkpoint_every == 0 or step == config.max_steps:
                    report(checkpoints.take(rate))
            if group.all_reduce(len(received)):
                if checkpoints:
                    checkpoints.save()
                log.info(f"stopped after step {step:,} of {config.max_steps:,}, and saved")
                raise system.Stopped(received[0] if received else signal.SIGTERM, plan.folder)


def _check_layer(layer: Attention | None, config: ModelConfig) -> None:
    """Refuse a layer that keeps state on itself. Other faults get a warning, as they may be on purpose."""
    if layer is None:
        return
    if keeps_state(layer, config.decoder_size, config.context_size):
        raise UserError(f"{config.attention}: {KEEPS_STATE}")
    try:
        if config.attention in config.own_classes:
            run_checks(layer, config.decoder_size, config.context_size)
    except Exception as fault:  # the user's code may raise anything
        log.warning(f"{config.attention} fails mtattn.nn.check_attention: {fault}")


def _load_starting_point(plan: TrainingPlan, model: Seq2Seq, updater: Updater) -> Progress:
    """Load the state of a resumed run, or the weights of a parent. Return the progress so far."""
    if plan.earlier:
        progress = restore_state(plan.earlier, model, updater.optimizer)
        if progress.best and progress.best.step < progress.step:
            # The saved best weights may stay the best, so find out now if they are damaged.
            read_tensors(plan.earlier, WEIGHTS)
        log.info(f"going on from step {progress.step:,}")
        return progress
    if plan.parent:
        model.load_state_dict(load_model(plan.parent, plan.data.tokenizers).state_dict())
    return Progress()


def _warn_if_still_improving(plan: TrainingPlan, progress: Progress) -> None:
    metric = metric_of(plan.config.data)
    if plan.has_default_length and (rise := last_rise(progress.checkpoints, metric.better)):
        log.warning(
            f"the default budget of {progress.step:,} steps ended with dev {metric.label} still improving "
            f"(by {rise:.1f} in the last quarter). For a better model, train anew with a higher "
            f"training.max_steps, such as {2 * progress.step}"
        )


def last_rise(checkpoints: list[Checkpoint], better: int) -> float | None:
    """Return the dev score's gain in the last quarter of the steps, if it is 1 or more and the loss fell."""
    last = checkpoints[-1]
    before = next((each for each in reversed(checkpoints) if each.step <= 0.76 * last.step), last)
    rise = better * (last.dev_score - before.dev_score)
    return rise if rise >= 1 and last.dev_loss < before.dev_loss else None


def _threads(config: TrainingConfig, earlier: Run | None, group: ProcessGroup) -> int:
    """Choose the number of threads. A resumed run keeps its own, since another rounds sums differently."""
    usual = min(torch.get_num_threads(), system.allowed_cores())
    if config.threads or earlier or group.device.type != "cpu" or group.size > 1:
        kept = earlier.manifest.threads if earlier else None
        return config.threads or min(kept or usual, usual)
    if (free := free_cores(usual)) < usual:
        log.info(f"other programs are busy, so training takes {free} of the {usual} threads")
    return free


def _precision(plan: TrainingPlan, device: torch.device) -> str:
    """Choose "float32" or "bfloat16". A resumed run keeps its own, if the device has it."""
    config, earlier = plan.config, plan.earlier
    if config.training.precision != "auto":
        return config.training.precision
    kept = earlier.manifest.precision if earlier else None
    if not _has_bfloat16(device):
        if kept == "bfloat16":
            log.warning("the run began in bfloat16, which this device lacks, so it goes on in float32")
        return "float32"
    if kept or device.type == "cuda":
        return kept or "bfloat16"
    is_large = len(plan.data.tokenizers.target) * config.model.embedding_size >= _LARGE_OUTPUT_LAYER
    return "bfloat16" if is_large else "float32"


def _has_bfloat16(device: torch.device) -> bool:
    """Tell whether the device's hardware supports bfloat16. On other devices, torch imitates it slowly."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    offered = torch.cpu.get_capabilities()
    return bool(offered.get("avx512_bf16") or offered.get("amx_bf16"))


def _use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    # Sharp attention and long chains of gradients make numbers below 1e-38, which a CPU handles very slowly.
    # So they count as 0. Further threads would keep that setting for good, which a user's program must not.
    if threads == 1 or system.is_own_process:
        torch.set_flush_denormal(True)


@contextmanager
def _torch_restored(device: torch.device) -> Iterator[None]:
    """After the block, give torch back its random numbers, its threads, and its treatment of tiny floats."""
    threads, flushes = torch.get_num_threads(), sys.float_info.min / 2 == 0
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(flushes)
        torch.set_num_threads(threads)

"""The training loop."""

import itertools
import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch

from mtattn import system
from mtattn.config.schema import TrainingConfig
from mtattn.errors import UserError, counted
from mtattn.evaluation.metrics import metric_of
from mtattn.model.custom import check_layer
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.folders import check_free, locked
from mtattn.runs.run import WEIGHTS, OnProgress, Run, last_rise
from mtattn.runs.weights import load_model, read_tensors
from mtattn.system import StarvationWatch, free_cores
from mtattn.training.checkpoints import Checkpointer, Progress, check_finite, restore_state
from mtattn.training.hardware import ProcessGroup, join_process_group
from mtattn.training.resuming import earlier_run, identified, refuse_changes
from mtattn.training.start import Prepared
from mtattn.training.update import Updater, rate_factor

log = logging.getLogger(__name__)


# bfloat16 pays for its conversions only in large products. This counts the weights of the largest, the output
# layer, which is the same for every kind of attention. So the models of a comparison all choose alike.
_LARGE_OUTPUT_LAYER = 500_000


def train(
    prepared: Prepared, folder: Path, report: OnProgress = lambda _: None, resume: bool = False
) -> None:
    """Train a model into a new run folder or, with `resume`, go on from whatever was saved there."""
    config, tokenizers = prepared.config, prepared.tokenizers
    with _torch_settings(config.training), join_process_group(config.training.device) as group:
        torch.manual_seed(config.seed)
        model = Seq2Seq(config.model, len(tokenizers.source), len(tokenizers.target))
        check_layer(model.attention, config.model)
        updater = Updater(model.to(group.device), prepared.train, config, group)
        with locked(folder) if group.is_main else nullcontext():
            if group.is_main and not resume:
                check_free(folder)
            earlier = earlier_run(folder) if resume else None
            torch.set_num_threads(threads := _threads(config.training, earlier, group))
            updater.precision = _precision(prepared, earlier, group.device)
            progress = _starting_point(prepared, earlier, model, updater)
            if not group.agrees(progress.step):
                raise UserError(f"the machines have different copies of {folder}. Give each the first one's.")
            chosen = {"threads": threads, "precision": updater.precision}
            manifest = identified(prepared.manifest, config, earlier).model_copy(update=chosen)
            run = checkpoints = None
            if group.is_main:
                run = Run.create(folder, config, manifest, tokenizers, prepared.test, prepared.seen)
                checkpoints = Checkpointer(run, prepared, model, updater.optimizer, progress)
            if stopped_by := _fit(prepared, updater, group, progress, checkpoints, report):
                raise system.Stopped(stopped_by, folder)
            if run:
                run.finish()
                metric = metric_of(config.data)
                if prepared.default_budget and (rise := last_rise(progress.checkpoints, metric.better)):
                    log.warning(
                        f"the default budget of {progress.step:,} steps ended with dev {metric.label} "
                        f"still improving (by {rise:.1f} in the last quarter). For a better model, train "
                        f"anew with a higher training.max_steps, such as {2 * progress.step}"
                    )


def _fit(
    prepared: Prepared,
    updater: Updater,
    group: ProcessGroup,
    progress: Progress,
    checkpoints: Checkpointer | None,  # only the main process has them
    report: OnProgress,
) -> int | None:
    """Take the steps that are left. Returns the signal that cut them short, if one did."""
    config = prepared.config.training
    batches = enumerate(
        prepared.train.batches(config.batch_tokens, prepared.config.seed, config.curriculum), 1
    )
    watch = StarvationWatch(torch.get_num_threads() if group.device.type == "cpu" else 1)
    with system.deferred() as received:
        for step, rows in itertools.islice(batches, progress.step, config.max_steps):
            if config.patience and group.all_reduce(progress.since_best * group.is_main) >= config.patience:
                log.info(f"stopping early: no better dev score in {counted(config.patience, 'checkpoint')}")
                break
            rate = config.learning_rate * rate_factor(step, config.warmup_steps, config.max_steps)
            loss = updater.step(step, rows, rate)
            check_finite(loss, step)
            report(step)
            watch.check()
            if checkpoints:
                checkpoints.count(step, loss, prepared.train.tokens_in(rows))
                if step % config.checkpoint_every == 0 or step == config.max_steps:
                    report(checkpoints.take(rate))
            if group.all_reduce(len(received)):
                if checkpoints:
                    checkpoints.save()
                log.info(f"stopped after step {step:,} of {config.max_steps:,}, and saved")
                return received[0] if received else signal.SIGTERM
    return None


def _starting_point(prepared: Prepared, earlier: Run | None, model: Seq2Seq, updater: Updater) -> Progress:
    """Load the saved state, or else the weights to fine-tune, if there are any."""
    config = prepared.config
    if earlier:
        refuse_changes(config, prepared.manifest.data_sha256, earlier)
        progress = restore_state(earlier, model, updater.optimizer)
        if progress.best and progress.best.step < progress.step:
            read_tensors(earlier, WEIGHTS)  # they may stay the best, so find out now if they are damaged
        log.info(f"going on from step {progress.step:,}")
        return progress
    if config.training.init_from:
        parent = Run.open(config.training.init_from, config.model.custom_module)
        model.load_state_dict(load_model(parent, prepared.tokenizers).state_dict())
    return Progress()


def _threads(config: TrainingConfig, earlier: Run | None, group: ProcessGroup) -> int:
    """Choose the threads. A resumed run keeps its own, since their number decides how sums are rounded."""
    usual = torch.get_num_threads()
    if config.threads or earlier or group.device.type != "cpu" or group.size > 1:
        kept = earlier.manifest.threads if earlier else None
        return config.threads or min(kept or usual, usual)
    if (free := free_cores(usual)) < usual:
        log.info(f"other programs are busy, so training takes {free} of the {usual} threads")
    return free


def _precision(prepared: Prepared, earlier: Run | None, device: torch.device) -> str:
    """Choose float32 or bfloat16. A resumed run keeps its choice, unless this device lacks bfloat16."""
    config = prepared.config
    if config.training.precision != "auto":
        return config.training.precision
    kept = earlier.manifest.precision if earlier else None
    if not _has_bfloat16(device):
        if kept == "bfloat16":
            log.warning("the run began in bfloat16, which this device lacks, so it goes on in float32")
        return "float32"
    if kept or device.type == "cuda":
        return kept or "bfloat16"
    if earlier:  # It is older than this choice, so it was trained in float32.
        return "float32"
    is_large = len(prepared.tokenizers.target) * config.model.embedding_size >= _LARGE_OUTPUT_LAYER
    return "bfloat16" if is_large else "float32"


def _has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware itself has bfloat16. torch can imitate it anywhere, but only slowly."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    if not hasattr(torch.cpu, "get_capabilities"):  # An older torch cannot tell.
        return False
    offered = torch.cpu.get_capabilities()
    return bool(offered.get("avx512_bf16") or offered.get("amx_bf16"))


@contextmanager
def _torch_settings(config: TrainingConfig) -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(config.threads or threads)
    # Sharp attention and long chains of gradients make numbers below 1e-38, which a CPU handles very slowly.
    torch.set_flush_denormal(True)
    # Unless it is told otherwise, cuDNN rounds float32 to TF32.
    cudnn: Any = torch.backends.cudnn
    precisions = cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision
    if config.precision == "float32":
        cudnn.rnn.fp32_precision = cudnn.conv.fp32_precision = "ieee"
    try:
        yield
    finally:
        cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision = precisions
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)

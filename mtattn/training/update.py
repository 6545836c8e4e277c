"""One step of gradient descent."""

import logging
from random import Random

import torch
from torch import Tensor, nn

from mtattn.config.schema import Config, TrainingConfig
from mtattn.fast.engine import MISMATCH, fast_loss, probe
from mtattn.model.batching import Batch, make_batch
from mtattn.model.seq2seq import Seq2Seq
from mtattn.training.distributed import ProcessGroup
from mtattn.training.examples import Examples

log = logging.getLogger(__name__)


def plain_loss(model: Seq2Seq, batch: Batch, smoothing: float) -> Tensor:
    """The cross-entropy, summed over the batch's real tokens."""
    logits = model(batch.source, batch.lengths, batch.previous, batch.real)  # (tokens, V)
    targets = batch.target[batch.real]
    return nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum")


def _engines_agree(model: Seq2Seq) -> bool:
    batch = probe()
    weights = [parameter for parameter in model.eval().parameters() if parameter.requires_grad]
    plain = torch.autograd.grad(plain_loss(model, batch, 0), weights, materialize_grads=True)
    try:
        fast = torch.autograd.grad(fast_loss(model, batch, 0), weights, materialize_grads=True)
        agree = all((a - b).norm() <= 1e-3 * b.norm() + 1e-5 for a, b in zip(fast, plain, strict=True))
    except MISMATCH:
        agree = False
    model.train()
    if not agree:
        log.warning("the fast engine does not match the code in model/, so training uses the plain one")
    return agree


class _Loss(nn.Module):
    """A module, since that is what DistributedDataParallel wraps."""

    def __init__(self, model: Seq2Seq, config: TrainingConfig, device: torch.device) -> None:
        super().__init__()
        self.model, self._smoothing = model, config.label_smoothing
        on_gpu = device.type == "cuda"
        self._mixed = config.precision == "bfloat16" or (
            config.precision == "auto" and on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        fast = config.engine == "fast" and not on_gpu and _engines_agree(model)
        self._loss = fast_loss if fast else plain_loss

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(batch.source.device.type, torch.bfloat16, enabled=self._mixed):
            return self._loss(self.model, batch, self._smoothing)


class Updater:
    def __init__(self, model: Seq2Seq, data: Examples, config: Config, group: ProcessGroup) -> None:
        self._parameters, self._data, self._config, self._group = [*model.parameters()], data, config, group
        self._loss = group.distribute(_Loss(model, config.training, group.device))
        self.optimizer = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.98), weight_decay=config.training.weight_decay, fused=True
        )

    def step(self, number: int, rows: list[int], learning_rate: float) -> float:
        """Learn from these rows, and return their mean loss for each token: NaN if training has diverged."""
        data, group = self._data, self._group
        self._seed_dropout(number)
        # A process whose share is empty must still join in the backward pass, so it repeats a row in vain.
        own, weight = (group.shard(rows), 1 / data.tokens_in(rows)) if group.shard(rows) else (rows[:1], 0.0)
        sources, targets = [data.sources[row] for row in own], [data.targets[row] for row in own]
        loss = self._loss(make_batch(sources, targets, group.device)) * weight
        self.optimizer.zero_grad()
        (loss * group.size).backward()  # the group averages its gradients, and we want their sum
        norm = nn.utils.clip_grad_norm_(self._parameters, self._config.training.clip_norm)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        return group.all_reduce(loss.detach().where(norm.isfinite(), torch.nan))

    def _seed_dropout(self, step: int) -> None:
        """A step's random numbers follow from its number, so all kinds share them and no state is carried."""
        seed = Random(f"{self._config.seed} {self._group.rank} {step}").getrandbits(32)
        torch.default_generator.manual_seed(seed)
        if self._group.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

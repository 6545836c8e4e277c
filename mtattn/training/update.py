"""One step of gradient descent."""

import torch
from torch import Tensor, nn

from mtattn.batching import Batch, make_batch
from mtattn.config.schema import TrainingConfig
from mtattn.fast.engine import fast_loss
from mtattn.model.seq2seq import Seq2Seq
from mtattn.training.examples import Examples
from mtattn.training.team import Team


def plain_loss(model: Seq2Seq, batch: Batch, smoothing: float) -> Tensor:
    """The cross-entropy, summed over the batch's real tokens."""
    logits = model(batch.source, batch.lengths, batch.previous, batch.real)  # (tokens, V)
    targets = batch.target[batch.real]
    return nn.functional.cross_entropy(logits.float(), targets, label_smoothing=smoothing, reduction="sum")


class _Loss(nn.Module):
    """A module, since that is what DistributedDataParallel wraps."""

    def __init__(self, model: Seq2Seq, config: TrainingConfig, device: torch.device) -> None:
        super().__init__()
        self.model, self._smoothing = model, config.label_smoothing
        on_gpu = device.type == "cuda"
        self._mixed = config.precision == "bfloat16" or (
            config.precision == "auto" and on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        self._loss = plain_loss if config.engine == "plain" or on_gpu or self._mixed else fast_loss

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(batch.source.device.type, torch.bfloat16, enabled=self._mixed):
            return self._loss(self.model, batch, self._smoothing)


class Updater:
    def __init__(self, model: Seq2Seq, data: Examples, config: TrainingConfig, team: Team) -> None:
        self._parameters, self._data, self._config, self._team = [*model.parameters()], data, config, team
        self._loss = team.together(_Loss(model, config, team.device))
        self.optimizer = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True
        )

    def step(self, rows: list[int], learning_rate: float) -> float:
        """Learn from these rows of the data, and return their mean loss for each token."""
        data, team = self._data, self._team
        tokens = sum(len(data.targets[row]) + 1 for row in rows)
        # A process whose share is empty must still join in the backward pass, so it repeats a row in vain.
        own, weight = (team.share(rows), 1 / tokens) if team.share(rows) else (rows[:1], 0.0)
        batch = make_batch(
            [data.sources[row] for row in own], [data.targets[row] for row in own], team.device
        )
        loss = self._loss(batch) * weight
        self.optimizer.zero_grad()
        (loss * team.size).backward()  # the team averages its gradients, and we want their sum
        nn.utils.clip_grad_norm_(self._parameters, self._config.clip_norm)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        return team.total(loss.detach())

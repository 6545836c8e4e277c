"""One step of training: the loss, the learning rate, and the update of the weights.

docs/changing.md shows how to edit these.
"""

from random import Random

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from mtattn.config.schema import ResolvedConfig
from mtattn.model.hardware import ProcessGroup
from mtattn.model.seq2seq import Seq2Seq, make_batch
from mtattn.training.data import Examples


def loss(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Return the loss summed over a batch's real tokens, from their logits (tokens, V) and targets (tokens,).

    A token's loss is -log p(target). With label smoothing ε, the wanted distribution has 1 - ε on the
    target and ε spread over the whole vocabulary, so that the model never becomes certain.
    """
    return cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum")


def rate_factor(step: int, warmup_steps: int, max_steps: int) -> float:
    """Return the share of the full learning rate for a step, counted from 1.

    It rises in a line, and then falls in a line towards 0.

    Adam's first estimates of a gradient's size are rough, so the first steps are small. The last ones
    are small so that the weights settle.
    """
    if step <= warmup_steps:
        return step / warmup_steps
    return (max_steps + 1 - step) / (max_steps - warmup_steps)


class Updater:
    """Holds the optimiser, and updates the model's weights from one batch at a time."""

    def __init__(
        self, model: Seq2Seq, data: Examples, config: ResolvedConfig, group: ProcessGroup, precision: str
    ) -> None:
        self._data, self._config, self._group = data, config, group
        self._parameters = list(model.parameters())
        self._model = group.distribute(model)
        self._in_bfloat16 = precision == "bfloat16"  # If so, the large products are rounded to 16 bits.
        # Any of torch's optimisers can stand here. Its state is saved and restored through `state_dict`.
        self.optimizer = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.98), weight_decay=config.training.weight_decay, fused=True
        )

    def step(self, number: int, rows: list[int], learning_rate: float) -> float:
        """Learn from these rows, and return their mean loss for each token: NaN if training has diverged."""
        data, group, training = self._data, self._group, self._config.training
        self._seed_dropout(number)
        own_rows, weight = group.shard(rows), 1 / data.tokens_in(rows)
        # This process must still take part in the backward pass, so it repeats a row with weight 0.
        if not own_rows:
            own_rows, weight = rows[:1], 0.0
        sources = [data.sources[row] for row in own_rows]
        targets = [data.targets[row] for row in own_rows]
        batch = make_batch(sources, targets, group.device)

        self.optimizer.zero_grad()
        with torch.autocast(group.device.type, torch.bfloat16, enabled=self._in_bfloat16):
            logits = self._model(batch)  # (tokens, V)
            mean_loss = weight * loss(logits, batch.target[batch.real], training.label_smoothing)
        (mean_loss * group.size).backward()  # the group averages its gradients, and we want their sum
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, training.clip_norm, foreach=True)
        for parameter_group in self.optimizer.param_groups:
            parameter_group["lr"] = learning_rate
        self.optimizer.step()
        return group.all_reduce(mean_loss.detach().where(norm.isfinite(), torch.nan))

    def _seed_dropout(self, step: int) -> None:
        """Seed the random numbers from the step's number.

        So all kinds of attention share them, and resuming needs no random state.
        """
        seed = Random(f"{self._config.seed} {self._group.rank} {step}").getrandbits(32)
        torch.default_generator.manual_seed(seed)
        if self._group.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

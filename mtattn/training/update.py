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
    """Return the cross-entropy of `logits` (tokens, V), summed over the `targets` (tokens,).

    A token's loss is -log p(target). Label smoothing spreads a little of the wanted probability over the
    whole vocabulary, so that the model never becomes certain.
    """
    return cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum")


def rate_factor(step: int, warmup_steps: int, max_steps: int) -> float:
    """Return the factor of the learning rate. It rises linearly to 1, and then falls to almost 0.

    The first updates are small because Adam's first estimates are rough, and the last so that the weights
    settle.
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
        self._in_bfloat16 = precision == "bfloat16"  # If so, large matrix products use 16-bit floats.
        # Any of torch's optimisers can stand here. Its state is saved and restored through `state_dict`.
        self.optimizer = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.98), weight_decay=config.training.weight_decay, fused=True
        )

    def step(self, number: int, rows: list[int], learning_rate: float) -> float:
        """Update the weights once, on the batch of training pairs with the indices `rows`."""
        data, group, training = self._data, self._group, self._config.training
        self._seed_dropout(number)
        own_rows, weight = group.shard(rows), 1 / data.tokens_in(rows)
        # With several processes, this one may get no pair. It must still take part in the backward pass,
        # so it repeats a pair with weight 0.
        if not own_rows:
            own_rows, weight = rows[:1], 0.0
        sources = [data.sources[row] for row in own_rows]
        targets = [data.targets[row] for row in own_rows]
        batch = make_batch(sources, targets, group.device)

        self.optimizer.zero_grad()
        with torch.autocast(group.device.type, torch.bfloat16, enabled=self._in_bfloat16):
            logits = self._model(batch)  # (tokens, V)
            mean_loss = weight * loss(logits, batch.target[batch.real], training.label_smoothing)
        (mean_loss * group.size).backward()  # the processes average their gradients, but we want the sum
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, training.clip_norm, foreach=True)
        for parameter_group in self.optimizer.param_groups:
            parameter_group["lr"] = learning_rate
        self.optimizer.step()
        return group.all_reduce(mean_loss.detach().where(norm.isfinite(), torch.nan))

    def _seed_dropout(self, step: int) -> None:
        """Seed dropout from the step's number, so that compared models and resumed runs draw the same."""
        seed = Random(f"{self._config.seed} {self._group.rank} {step}").getrandbits(32)
        torch.default_generator.manual_seed(seed)
        if self._group.device.type == "cuda":
            with torch.cuda.device(self._group.device):
                torch.cuda.manual_seed(seed)

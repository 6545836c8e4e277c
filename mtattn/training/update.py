"""One step of gradient descent."""

from random import Random

import torch

from mtattn.config.resolved import ResolvedConfig
from mtattn.kernels import clip_gradients, cross_entropy, fast_engine
from mtattn.model.batching import make_batch
from mtattn.model.seq2seq import Seq2Seq
from mtattn.training.distributed import ProcessGroup
from mtattn.training.examples import Examples


class Updater:
    def __init__(self, model: Seq2Seq, data: Examples, config: ResolvedConfig, group: ProcessGroup) -> None:
        self._parameters, self._data, self._config, self._group = [*model.parameters()], data, config, group
        self._model = group.distribute(model)
        training, on_gpu = config.training, group.device.type == "cuda"
        self._fast = training.engine == "fast" and not on_gpu
        self._bfloat16 = training.precision == "bfloat16" or (
            training.precision == "auto"
            and on_gpu
            and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        self.optimizer = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.98), weight_decay=training.weight_decay, fused=True
        )

    def step(self, number: int, rows: list[int], learning_rate: float) -> float:
        """Learn from these rows, and return their mean loss for each token: NaN if training has diverged."""
        data, group, training = self._data, self._group, self._config.training
        self._seed_dropout(number)
        # A process whose shard is empty must still join in the backward pass, so it repeats a row in vain.
        own, weight = (group.shard(rows), 1 / data.tokens_in(rows)) if group.shard(rows) else (rows[:1], 0.0)
        batch = make_batch(
            [data.sources[row] for row in own], [data.targets[row] for row in own], group.device
        )
        self.optimizer.zero_grad()
        with fast_engine(self._fast, self._bfloat16):
            with torch.autocast(group.device.type, torch.bfloat16, enabled=self._bfloat16 and not self._fast):
                logits = self._model(batch)  # (tokens, V)
                loss = cross_entropy(logits, batch.target[batch.real], training.label_smoothing) * weight
            (loss * group.size).backward()  # the group averages its gradients, and we want their sum
        norm = clip_gradients(self._parameters, training.clip_norm)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        return group.all_reduce(loss.detach().where(norm.isfinite(), torch.nan))

    def _seed_dropout(self, step: int) -> None:
        """A step's random numbers follow from its number, so all kinds share them and no state is carried."""
        seed = Random(f"{self._config.seed} {self._group.rank} {step}").getrandbits(32)
        torch.default_generator.manual_seed(seed)
        if self._group.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

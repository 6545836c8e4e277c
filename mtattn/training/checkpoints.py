"""Score the model on the dev set while it trains, save it, and restore it to resume.

Everything that the next step depends on is in one file, so killing the process cannot leave it half saved. A
step's learning rate, batch and dropout are computed from the step's number, so they are not saved.
"""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from pydantic import NonNegativeInt, TypeAdapter
from torch import Tensor, nn
from torch.optim import Optimizer

from mtattn import migrations
from mtattn.errors import UserError, listing
from mtattn.evaluation.metrics import Bleu, metric_of
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.identity import EDIT, OWN_CLASS, changed_code
from mtattn.runs.run import STATE, WEIGHTS, Checkpoint, Run, StoredCheckpoint, damaged
from mtattn.runs.weights import read_tensors, write_tensors
from mtattn.text.pairs import HeldOut
from mtattn.training.plan import TrainingPlan
from mtattn.translators.base import Likelihood
from mtattn.translators.run import RunTranslator


@dataclass
class Progress:
    step: NonNegativeInt = 0
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)  # the losses of the steps since the last checkpoint
    checkpoints: list[StoredCheckpoint] = field(default_factory=list)

    @property
    def best(self) -> Checkpoint | None:
        return next((each for each in reversed(self.checkpoints) if each.best), None)

    @property
    def since_best(self) -> int:
        return sum(each.step > best.step for each in self.checkpoints) if (best := self.best) else 0


def save_state(run: Run, model: nn.Module, optimizer: Optimizer, progress: Progress) -> None:
    """Save the weights, the optimiser's state and the progress, in one file."""
    tensors = {f"weights.{name}": tensor for name, tensor in model.state_dict().items()}
    names, state = _parameter_names(model, optimizer), optimizer.state_dict()
    described = {
        "kind": type(optimizer).__name__,
        "param_groups": _take_tensors(state["param_groups"], "param_groups", tensors),
        "state": {
            names[index]: {
                key: _take_tensors(value, f"{key}.{names[index]}", tensors) for key, value in own.items()
            }
            for index, own in state["state"].items()
        },
    }
    for name, value in (("optimizer", described), ("progress", asdict(progress))):
        tensors[name] = torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8)
    write_tensors(run, STATE, tensors)


def restore_state(run: Run, model: nn.Module, optimizer: Optimizer) -> Progress:
    """Load the saved state into the model and the optimiser, and return the progress."""
    tensors = read_tensors(run, STATE)
    try:
        model.load_state_dict({name: tensors[f"weights.{name}"] for name in model.state_dict()})
        described = migrations.optimizer(tensors, {name: one.shape for name, one in model.named_parameters()})
        saved, names = _put_tensors(described, tensors), _parameter_names(model, optimizer)
        groups = saved.get("param_groups") or optimizer.state_dict()["param_groups"]
        before, now = _shape(saved["kind"], groups), _shape(type(optimizer).__name__, optimizer.param_groups)
        if before != now:
            raise UserError(
                f"{run.folder} was trained with {before}, but training/update.py now has {now}. "
                "Undo that edit, or train into another --out."
            )
        state = {index: saved["state"][name] for index, name in enumerate(names) if name in saved["state"]}
        optimizer.load_state_dict({"state": state, "param_groups": groups})
        return TypeAdapter(Progress).validate_json(tensors["progress"].numpy().tobytes())
    except (KeyError, RuntimeError, TypeError, ValueError):
        if changed_code(run).keys() & {EDIT, OWN_CLASS}:
            raise UserError(
                f"{run.folder / STATE} does not fit the model's code, which was edited since the run began. "
                "Undo that edit, or train into another --out."
            ) from None
        raise damaged(run.folder / STATE) from None


def _shape(kind: str, groups: Sequence[Any]) -> str:
    """Describe an optimiser by its kind, and by the number of tensors in each of its groups."""
    return f"{kind} on groups of {listing((str(len(group['params'])) for group in groups), 'and')} tensors"


def _parameter_names(model: nn.Module, optimizer: Optimizer) -> list[str]:
    names = {parameter: name for name, parameter in model.named_parameters()}
    return [names[parameter] for group in optimizer.param_groups for parameter in group["params"]]


def _take_tensors(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """Move the tensors of nested dicts and lists into `tensors`, and leave their names for JSON."""
    if isinstance(value, Tensor):
        tensors[name] = value
        return {"tensor": name, "shape": value.shape}
    if isinstance(value, dict):
        return {key: _take_tensors(item, f"{name}.{key}", tensors) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_take_tensors(item, f"{name}.{index}", tensors) for index, item in enumerate(value)]
    return value


def _put_tensors(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Undo `_take_tensors`. `view` checks each size, which a fused optimiser would not."""
    if isinstance(value, dict) and value.keys() == {"tensor", "shape"}:
        return tensors[value["tensor"]].view(value["shape"]).clone()
    if isinstance(value, dict):
        return {key: _put_tensors(item, tensors) for key, item in value.items()}
    return [_put_tensors(item, tensors) for item in value] if isinstance(value, list) else value


def divergence(step: int) -> UserError:
    return UserError(
        f"the loss or its gradient stopped being finite at step {step:,}. Train into another folder with "
        "a lower training.learning_rate. Any weights saved earlier are still in the run."
    )


class Checkpointer:
    """Records a training's steps. At each checkpoint, it scores the model on the dev set and saves it."""

    def __init__(
        self, run: Run, plan: TrainingPlan, model: Seq2Seq, optimizer: Optimizer, progress: Progress
    ) -> None:
        self._run, self._plan, self._progress = run, plan, progress
        self._model, self._optimizer = model, optimizer
        self._metric = metric_of(run.config.data)
        self._tokens, self._since = 0, time.monotonic()
        self._started = self._since - progress.seconds
        self._publish()  # An earlier process may have been killed before it wrote these files.
        self._draw(progress.checkpoints)

    def count(self, step: int, loss: float, tokens: int) -> None:
        self._progress.step = step
        self._progress.losses.append(loss)
        self._tokens += tokens

    def take(self, learning_rate: float) -> Checkpoint:
        """Score the model on the dev set, and save. Of two equal scores, the lower loss wins."""
        progress, before = self._progress, self._progress.best
        speed = self._tokens / max(time.monotonic() - self._since, 1e-3)
        (dev_score, dev_bleu, dev_loss), better = self._measure(), self._metric.better
        best = not before or (better * dev_score, -dev_loss) > (better * before.dev_score, -before.dev_loss)
        seconds, train_loss = time.monotonic() - self._started, fmean(progress.losses)
        checkpoint = Checkpoint(
            progress.step, seconds, speed, learning_rate, train_loss, dev_loss, dev_bleu, best, dev_score
        )
        progress.checkpoints.append(checkpoint)
        progress.losses.clear()
        self.save()
        self._draw([checkpoint])
        self._tokens, self._since = 0, time.monotonic()
        return checkpoint

    def save(self) -> None:
        self._progress.seconds = time.monotonic() - self._started
        save_state(self._run, self._model, self._optimizer, self._progress)
        self._publish()

    def score_on_training_pairs(self) -> float:
        """Score the best weights on a sample of the training pairs, to show whether they were memorised."""
        self._model.load_state_dict(read_tensors(self._run, WEIGHTS))
        translator = RunTranslator(self._model.eval(), self._plan.data.tokenizers, self._run).quiet()
        pairs = self._plan.data.some_trained
        return self._metric.tally(translator.translate(pairs.sources), pairs.references).score

    def _publish(self) -> None:
        """Write the training's log file, and save the current weights if their dev score is the best yet."""
        if best := self._progress.best:
            self._run.write_log(self._progress.checkpoints)
            if best.step == self._progress.step:
                write_tensors(self._run, WEIGHTS, self._model.state_dict())

    def _draw(self, checkpoints: list[Checkpoint]) -> None:
        if checkpoints and self._run.config.training.tensorboard:
            write_curves(self._run.folder, checkpoints)

    def _measure(self) -> tuple[float, float, float]:
        """Return the dev score and BLEU with greedy decoding, and the dev loss without label smoothing."""
        run, (sources, references) = self._run, zip(*self._plan.data.dev, strict=True)
        translator = RunTranslator(self._model.eval(), self._plan.data.tokenizers, run).quiet()
        total = sum(translator.score(sources, references), Likelihood(0, 0))
        if not math.isfinite(total.log_probability):
            raise divergence(self._progress.step)
        dev = HeldOut.of(self._plan.data.dev, run.config.data.merges_references("dev")).without_blanks()
        outputs, metric, bleu = translator.translate(dev.sources), self._metric, Bleu(self._metric.tokenizer)
        scores = {kind: kind.tally(outputs, dev.references).score for kind in {metric, bleu}}
        self._model.train()
        return scores[metric], scores[bleu], -total.log_probability / total.tokens


def write_curves(folder: Path, checkpoints: Sequence[Checkpoint]) -> None:
    """Write the checkpoints for TensorBoard, which discards what it had from the first one's step on."""
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder / "tensorboard", purge_step=checkpoints[0].step) as writer:
        for checkpoint in checkpoints:
            for name, value in asdict(checkpoint).items():
                if isinstance(value, float):
                    writer.add_scalar(name, value, checkpoint.step)

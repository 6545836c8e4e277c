"""All that the next step depends on, in one file, so that a kill cannot leave its parts at odds.

The learning rate, the batch and the dropout of a step follow from its number, so they need no saving.
"""

import json
from dataclasses import asdict, dataclass, field

import torch
from pydantic import NonNegativeInt, TypeAdapter
from torch import Tensor, nn
from torch.optim import Optimizer

from mtattn.runs.learning import Checkpoint
from mtattn.runs.run import STATE, Run, damaged
from mtattn.runs.weights import read_tensors, write_tensors

_ADAM = ("step", "exp_avg", "exp_avg_sq")


@dataclass
class Progress:
    step: NonNegativeInt = 0
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)  # of the steps since the last checkpoint
    checkpoints: list[Checkpoint] = field(default_factory=list)

    @property
    def best(self) -> Checkpoint | None:
        return next((each for each in reversed(self.checkpoints) if each.best), None)

    @property
    def since_best(self) -> int:
        return sum(each.step > best.step for each in self.checkpoints) if (best := self.best) else 0


def save_state(run: Run, model: nn.Module, optimizer: Optimizer, progress: Progress) -> None:
    tensors = {f"weights.{name}": tensor for name, tensor in model.state_dict().items()}
    for name, parameter in model.named_parameters():
        tensors |= {f"{key}.{name}": value for key, value in optimizer.state.get(parameter, {}).items()}
    tensors["progress"] = torch.frombuffer(
        bytearray(json.dumps(asdict(progress)), "ascii"), dtype=torch.uint8
    )
    write_tensors(run, STATE, tensors)


def restore_state(run: Run, model: nn.Module, optimizer: Optimizer) -> Progress:
    tensors = read_tensors(run, STATE)
    try:
        model.load_state_dict({name: tensors[f"weights.{name}"] for name in model.state_dict()})
        moments = {
            index: _moments(tensors, name, parameter)
            for index, (name, parameter) in enumerate(model.named_parameters())
            if f"step.{name}" in tensors  # a weight that has had no gradient has none
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return TypeAdapter(Progress).validate_json(tensors["progress"].numpy().tobytes())
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise damaged(run.folder / STATE) from None


def _moments(tensors: dict[str, Tensor], name: str, parameter: Tensor) -> dict[str, Tensor]:
    """`view` refuses a wrong size, which the fused optimiser would not check."""
    return {
        key: tensors[f"{key}.{name}"].view(() if key == "step" else parameter.shape).clone() for key in _ADAM
    }

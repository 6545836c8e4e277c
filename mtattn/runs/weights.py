"""Tensors in a run's files. The safetensors format holds numbers only, so reading it runs no code."""

import json
import logging
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

from mtattn.errors import UserError
from mtattn.model.seq2seq import Seq2Seq
from mtattn.runs.identity import OWN_CLASS, changed_code
from mtattn.runs.run import CONFIG, WEIGHTS, Run, damaged
from mtattn.text.tokenizers import Tokenizers

log = logging.getLogger(__name__)


def write_tensors(run: Run, name: str, tensors: Mapping[str, Tensor]) -> None:
    # Copies, since safetensors refuses tensors that share memory, as a recurrent layer's do on a GPU.
    copies = {key: tensor.to("cpu", copy=True).contiguous() for key, tensor in tensors.items()}
    identity = run.manifest.identity
    run.write(name, safetensors.torch.save(copies, {"run": identity} if identity else None))


def read_tensors(run: Run, name: str) -> dict[str, Tensor]:
    content = run.read(name)
    try:
        tensors = safetensors.torch.load(content)
        if any(tensor.isnan().any() for tensor in tensors.values()):
            raise damaged(run.folder / name)
    except (safetensors.SafetensorError, KeyError, RuntimeError, ValueError):
        raise damaged(run.folder / name) from None
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if run.manifest.identity not in (None, (header.get("__metadata__") or {}).get("run")):
        raise UserError(
            f"{run.folder / name} is from another run. Put this run's own file back. To start from another "
            "run's weights, use training.init_from."
        )
    return tensors


def load_model(run: Run, tokenizers: Tokenizers) -> Seq2Seq:
    run.check_import()
    if not run.manifest.finished:
        if not (run.folder / WEIGHTS).exists():
            raise UserError(
                f"{run.folder} has no {WEIGHTS} yet: its training has not reached a checkpoint. "
                "Wait for one or, if it was stopped, train again with --resume."
            )
        log.warning(f"the training of {run.folder} has not finished; using its best weights so far")
    if run.config.model.own_classes and (change := changed_code(run).get(OWN_CLASS)):
        log.warning(f"{change} since {run.folder} was trained, and is used as it is now")
    weights = read_tensors(run, WEIGHTS)
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers as they were
        model = Seq2Seq(run.config.model, len(tokenizers.source), len(tokenizers.target))
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise UserError(
            f"{run.folder / WEIGHTS} does not fit the {CONFIG} beside it. "
            "Undo any edit to that, or copy the whole run folder again."
        ) from None
    return model

"""A user's own attention layer, which `model.attention` names as module.Class."""

import importlib
import logging
import sys
import traceback
from pathlib import Path

import torch
from torch import nn

from mtattn.config.classes import GIVEN
from mtattn.config.schema import ModelConfig
from mtattn.errors import UserError
from mtattn.nn import Attention
from mtattn.nn.checking import KEEPS_STATE, call_attention, keeps_state, run_checks
from mtattn.nn.wrapping import as_attention

log = logging.getLogger(__name__)


def custom_attention(config: ModelConfig) -> Attention:
    """Import the class, build it, and see that what it returns fits the decoder."""
    try:
        layer = _import_class(config.attention)(
            config.decoder_size, config.context_size, config.attention_size
        )
        queries, states = torch.ones(2, 1, config.decoder_size), torch.ones(2, 3, config.context_size)
        with torch.no_grad():
            output, _ = call_attention(
                as_attention(layer).eval(), [queries, states, states], torch.tensor([3, 2])
            )
        if output.shape[-1] != config.context_size:
            raise UserError(f"the output is {output.shape[-1]} wide, not key_size ({config.context_size}).")
    except UserError as error:
        raise UserError(f'model.attention is "{config.attention}", but {error}') from None
    except Exception as error:  # the user's code may raise anything
        raise UserError(
            f'model.attention is "{config.attention}", which failed{_place(error, config.attention)} with '
            f"{type(error).__name__}: {error}. It is built as Class(query_size, key_size, hidden_size), "
            "and called as layer(queries, keys, values, valid_lens)."
        ) from None
    return as_attention(layer.train())


def check_layer(layer: Attention | None, config: ModelConfig) -> None:
    """Most faults get only a warning, since a researcher may break a rule on purpose."""
    if layer is None:
        return
    if keeps_state(layer, config.decoder_size, config.context_size):
        raise UserError(f"{config.attention}: {KEEPS_STATE}")
    try:
        if config.custom_module:
            run_checks(layer, config.decoder_size, config.context_size)
    except Exception as fault:  # the user's code may raise anything
        log.warning(f"{config.attention} fails mtattn.nn.check_attention: {fault}")


def _import_class(path: str) -> type[nn.Module]:
    if issubclass(given := GIVEN.get(path, object), nn.Module):
        return given
    module_name, _, name = path.rpartition(".")
    if str(Path.cwd()) not in sys.path:  # last, so that no file there can stand in for an installed package
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module_name), name, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"there is no module {error.name}. Put its file in the working directory, or install it."
        ) from None
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise UserError(
            f"{module_name} has no class {name} that derives from torch.nn.Module. Check the name."
        )
    return found


def _place(error: Exception, path: str) -> str:
    """The last line of the user's module that the error passed through."""
    module = path.rpartition(".")[0]
    frames = [
        each for each in traceback.walk_tb(error.__traceback__) if each[0].f_globals["__name__"] == module
    ]
    return f" at {frames[-1][0].f_code.co_filename}, line {frames[-1][1]}," if frames else ""

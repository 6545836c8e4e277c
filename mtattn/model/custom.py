"""A user's own layers, which `model.attention` and `model.positions` name as module.Class."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn

from mtattn import system
from mtattn.config.kinds import REGISTERED_CLASSES
from mtattn.config.schema import ModelConfig
from mtattn.errors import UserError
from mtattn.nn import Attention, SelfAttention
from mtattn.nn.checking import as_attention, call_attention


def custom_attention(config: ModelConfig) -> Attention:
    """Build the user's own attention, and try it once."""
    with _explained("model.attention", config.attention, "Class(query_size, key_size, hidden_size)"):
        sizes = config.decoder_size, config.context_size, config.attention_size
        layer = _import_class(config.attention)(*sizes, **(config.attention_args or {}))
        queries, states = torch.ones(2, 1, config.decoder_size), torch.ones(2, 3, config.context_size)
        with torch.no_grad():
            output, _ = call_attention(
                as_attention(layer).eval(), [queries, states, states], torch.tensor([3, 2])
            )
        if output.shape[-1] != config.context_size:
            raise UserError(f"the output is {output.shape[-1]} wide, not key_size ({config.context_size}).")
    return as_attention(layer.train())


def custom_self_attention(config: ModelConfig, cached: bool) -> SelfAttention:
    with _explained("model.positions", config.positions, "Class(size, heads)"):
        layer = _import_class(config.positions)(
            config.context_size, config.heads, **(config.positions_args or {})
        )
        if not isinstance(layer, SelfAttention) or type(layer).forward is not Attention.forward:
            raise UserError("it must derive from mtattn.nn.SelfAttention, and define score and not forward.")
        layer.has_decoder_cache = cached
        inputs = torch.linspace(-1, 1, 3 * config.context_size).sin().view(1, 3, -1)
        with torch.no_grad():
            whole, _ = call_attention(layer.eval(), [inputs] * 3, None)
            last = layer(inputs[:, 2:], inputs, inputs)[0] if cached else whole[:, 2:]
        if not torch.allclose(last, whole[:, 2:], atol=1e-4):
            raise UserError(
                "its last query gets another answer when asked alone, as it is in decoding. "
                "Take the positions from self.positions(queries, keys)."
            )
    return layer.train()


@contextmanager
def _explained(key: str, name: str, call: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f'{key} is "{name}", but {error}') from None
    except Exception as error:  # the user's code may raise anything
        raise UserError(
            f'{key} is "{name}", which failed{_place(error, name)} with {type(error).__name__}: {error}. '
            f"It is built as {call} with any {key}_args, and called as "
            "layer(queries, keys, values, valid_lens)."
        ) from None


def _import_class(path: str) -> type[nn.Module]:
    if issubclass(given := REGISTERED_CLASSES.get(path, object), nn.Module):
        return given
    module_name, _, name = path.rpartition(".")
    here = str(Path.cwd())
    if is_added := here not in sys.path:
        sys.path.append(here)  # It comes last, so that no file there hides an installed package.
    try:
        found = getattr(importlib.import_module(module_name), name, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"there is no module {error.name}. Put its file in the working directory, or install it."
        ) from None
    finally:
        if is_added and not system.is_own_process:
            sys.path.remove(here)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise UserError(
            f"{module_name} has no class {name} that derives from torch.nn.Module. Check the name."
        )
    return found


def _place(error: Exception, path: str) -> str:
    """Return where in the user's module the error happened, as in " at my.py, line 12,"."""
    module = path.rpartition(".")[0]
    lines = traceback.walk_tb(error.__traceback__)
    own = [
        f" at {frame.f_code.co_filename}, line {line},"
        for frame, line in lines
        if frame.f_globals["__name__"] == module
    ]
    return own[-1] if own else ""

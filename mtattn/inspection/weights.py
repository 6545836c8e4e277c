"""The ways to replace a model's attention weights, by the names that `eval --weights` takes."""

import re

from mtattn.decoding.interventions import HeadOff, Shuffled, Uniform
from mtattn.decoding.loop import UNCHANGED, Intervention
from mtattn.errors import UserError
from mtattn.inspection.trace import walk
from mtattn.model.seq2seq import Seq2Seq
from mtattn.text.tokenizers import END


def replacement(name: str, model: Seq2Seq) -> Intervention:
    if kind := {"uniform": Uniform, "shuffled": Shuffled}.get(name.lower()):
        return kind()
    (first,) = walk(model, [END], [END], UNCHANGED).steps  # Only a step tells the heads of a user's class.
    assert first.weights is not None
    heads = first.weights.shape[1]
    layers = model.config.layers if model.config.decoder == "self-attention" else 1
    found = re.fullmatch(r"head-off=([0-9]{1,4})", name.lower())
    if not (found and 1 <= int(found[1]) <= heads):
        raise UserError(
            f'--weights is "{name}". Choose uniform, shuffled, or head-off=N with N up to {heads}.'
        )
    return HeadOff(*divmod(int(found[1]) - 1, heads // layers))

"""What a model loses when its attention weights are replaced."""

import re
from collections.abc import Sequence

from mtattn.decoding.interventions import HeadOff, Shuffled, Uniform
from mtattn.decoding.loop import UNCHANGED, Intervention
from mtattn.errors import UserError
from mtattn.evaluation.evaluate import evaluate
from mtattn.evaluation.results import WEIGHTS, Comparison, System
from mtattn.evaluation.test_set import TestSet
from mtattn.runs.run import Run
from mtattn.text.tokenizers import END
from mtattn.translators.base import Decoding
from mtattn.translators.run import RunTranslator


def ablate(run: Run, benchmark: TestSet, names: Sequence[str], decoding: Decoding, device: str) -> Comparison:
    run.require_attention()
    tracer, model = RunTranslator.load(run, device).for_scoring(), run.config.model
    (first,) = tracer.walk([END], [END]).steps
    assert first.weights is not None
    layers = model.layers if model.decoder == "self-attention" else 1
    heads = first.weights.shape[1] // layers
    changes = {"as trained": UNCHANGED} | {name: _intervention(name, layers, heads) for name in names}
    systems = []
    for name, change in changes.items():
        scores, _ = evaluate(tracer.under(change), benchmark, decoding)
        systems.append(System(name, scores, model.attention, run.config.seed, str(run.folder)))
    return Comparison(systems, WEIGHTS, decoding.beam)


def _intervention(name: str, layers: int, heads: int) -> Intervention:
    if kind := {"uniform": Uniform, "shuffled": Shuffled}.get(name.lower()):
        return kind()
    found = re.fullmatch(r"head-off=([0-9]{1,4})", name.lower())
    if not (found and 1 <= int(found[1]) <= layers * heads):
        raise UserError(
            f'--weights is "{name}". Choose uniform, shuffled, or head-off=N with N up to {layers * heads}.'
        )
    return HeadOff(*divmod(int(found[1]) - 1, heads))

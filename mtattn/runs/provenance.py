"""Has the code changed since a run began? Only this module answers that."""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mtattn import __version__
from mtattn.config.classes import joint_fingerprint
from mtattn.config.schema import METRICS
from mtattn.runs.run import Run

_PACKAGE = Path(__file__).parent.parent
# Decoding and the metric count too, since the dev score chooses which weights are kept.
# What reads the corpus need not: a run has checksums of the pairs themselves.
_TRAINING_CODE = (
    "nn/*.py",
    "model/*.py",
    "training/*.py",
    "config/kinds.py",
    "corpus/parts.py",
    "corpus/joining.py",
    "text/tokenizers.py",
    "decoding/loop.py",
    "decoding/search.py",
)


@dataclass(frozen=True)
class Change:
    code: str  # for a message
    is_upgrade: bool = False  # and not the user's edit


def changed_code(run: Run) -> list[Change]:
    """List the code that has changed. A run that is too old to have noted its code has no changes."""
    began, changes = run.manifest, [*filter(None, [changed_own_class(run)])]
    if began.model_sha256 not in (None, training_fingerprint(run.config.data.metric)):
        changes.append(Change("mtattn's training code", is_upgrade=began.mtattn != __version__))
    return changes


def changed_own_class(run: Run) -> Change | None:
    classes = run.config.model.own_classes
    if run.manifest.attention_sha256 in (None, joint_fingerprint(classes)):
        return None
    return Change(f"the code of {' or '.join(classes)}")


@cache
def training_fingerprint(metric: str = "bleu") -> str:
    """Hash all the code that affects a training with this metric, without comments, docstrings or layout."""
    files = [file for pattern in _TRAINING_CODE for file in sorted(_PACKAGE.glob(pattern))]
    code = [*(ast.parse(file.read_bytes()) for file in files), *_metric_classes(METRICS[metric])]
    return hashlib.sha256(ascii(list(_parts(code))).encode()).hexdigest()


def _metric_classes(name: str) -> list[ast.ClassDef]:
    """Return a metric's class and its base classes. Other metrics may change without harm to the run."""
    module = ast.parse((_PACKAGE / "evaluation/metrics.py").read_bytes())
    needed, classes = {name}, []
    for node in reversed(module.body):  # A base class stands above its subclasses.
        if isinstance(node, ast.ClassDef) and node.name in needed:
            classes.append(node)
            needed |= set(map(ast.unparse, node.bases))
    return classes


def _parts(node: object) -> Iterator[object]:
    """Like `ast.dump`, but the same in every version of Python, since empty fields are left out."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # a docstring
    if isinstance(node, ast.AST):
        yield type(node).__name__
        for name, value in ast.iter_fields(node):
            if parts := list(_parts(value)):
                yield name, parts
    elif isinstance(node, list):
        for item in node:
            yield from _parts(item)
    elif node is not None:
        yield node

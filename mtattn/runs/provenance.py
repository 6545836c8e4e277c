"""Has the code changed since a run began? Only this module answers that."""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mtattn import __version__
from mtattn.config.classes import joint_fingerprint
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
    "evaluation/metrics.py",
)


@dataclass(frozen=True)
class Change:
    code: str  # for a message
    is_upgrade: bool = False  # and not the user's edit


def changed_code(run: Run, only_own_class: bool = False) -> list[Change]:
    """A run that is too old to have noted its code has no changes."""
    began, classes = run.manifest, run.config.model.own_classes
    changes = []
    if began.attention_sha256 not in (None, joint_fingerprint(classes)):
        changes.append(Change(f"the code of {' or '.join(classes)}"))
    if not only_own_class and began.model_sha256 not in (None, training_fingerprint()):
        changes.append(Change("mtattn's training code", is_upgrade=began.mtattn != __version__))
    return changes


@cache
def training_fingerprint() -> str:
    """It changes with all code that affects training, but not with its comments, docstrings or layout."""
    files = [file for pattern in _TRAINING_CODE for file in sorted(_PACKAGE.glob(pattern))]
    parts = [part for file in files for part in _parts(ast.parse(file.read_bytes()))]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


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

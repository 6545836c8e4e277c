"""Tell whether mtattn's code, or a user's own class, has changed since a run began."""

import ast
import hashlib
import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType

from mtattn import __version__
from mtattn.config.kinds import REGISTERED_CLASSES
from mtattn.config.schema import FILE_KEYS, METRICS, Config
from mtattn.runs.run import Manifest, Run

# Settings that may differ between equal trainings, such as where the data is and which hardware is used.
# The sentence pairs themselves must still be the same.
INCIDENTAL = {*FILE_KEYS, "data.toy", "data.encoding", "data.columns"}
INCIDENTAL |= {"training.device", "training.threads", "training.tensorboard"}


_PACKAGE = Path(__file__).parent.parent
# Decoding and the metric count too, since the dev score chooses which weights are kept.
# The code that reads the corpus is left out, since a run has checksums of the pairs themselves.
_TRAINING_CODE = (
    "nn/*.py",
    "model/*.py",
    "training/*.py",
    "config/kinds.py",
    "corpus/parts.py",
    "text/tokenizers.py",
    "text/items.py",
    "decoding/loop.py",
    "decoding/search.py",
)


@dataclass(frozen=True)
class Change:
    code: str  # names the changed code in a message
    is_upgrade: bool = False  # The change came with a new version, and is not the user's edit.


def with_origin(manifest: Manifest, config: Config, earlier: Run | None) -> Manifest:
    """Return a copy of the manifest (a training's run.json) with an id and checksums of the code filled in.

    The id is a hash of the settings and the data, so two equal trainings write equal files. A training that
    resumes an `earlier` one keeps the id and the checksums of that one.
    """
    if earlier:
        origin = {"mtattn", "identity", "parent_sha256", "attention_sha256", "model_sha256"}
        return manifest.model_copy(update=earlier.manifest.model_dump(include=origin))
    settings = {key: value for key, value in config.flat().items() if key not in INCIDENTAL}
    attention = joint_fingerprint(config.model.own_classes)
    start = json.dumps([settings, manifest.data_sha256, manifest.parent_sha256, attention])
    identity = hashlib.sha256(start.encode()).hexdigest()[:16]
    return manifest.model_copy(
        update={
            "identity": identity,
            "attention_sha256": attention,
            "model_sha256": training_fingerprint(config.data.metric),
        }
    )


def changed_code(run: Run) -> list[Change]:
    """List which code has been edited since this training began: the user's classes, mtattn's own, or both.

    The list is empty for an old training that saved no checksums of its code.
    """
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
    """Return a hash of mtattn's source code that affects training, including the code of this dev `metric`.

    Comments, docstrings and layout do not change the hash.
    """
    files = [file for pattern in _TRAINING_CODE for file in sorted(_PACKAGE.glob(pattern))]
    code = [*(ast.parse(file.read_bytes()) for file in files), *_metric_classes(METRICS[metric])]
    return hashlib.sha256(ascii(list(_parts(code))).encode()).hexdigest()


def _metric_classes(name: str) -> list[ast.ClassDef]:
    """Return the syntax trees of the metric class `name`, such as "Bleu", and of its base classes.

    Only these classes of evaluation/metrics.py are hashed, since editing another metric cannot affect the
    training.
    """
    module = ast.parse((_PACKAGE / "evaluation/metrics.py").read_bytes())
    needed, classes = {name}, []
    for node in reversed(module.body):  # A base class stands above its subclasses.
        if isinstance(node, ast.ClassDef) and node.name in needed:
            classes.append(node)
            needed |= set(map(ast.unparse, node.bases))
    return classes


def _parts(node: object) -> Iterator[object]:
    """Yield the type names and field values of a Python syntax tree, so that the code can be hashed.

    Docstrings are left out. So are empty fields, so that every version of Python gives the same hash.
    """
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


def joint_fingerprint(names: Sequence[str]) -> str | None:
    """Return the checksums of the code of the user's classes in `names`, joined by "+" into one string.

    Each name is "module.Class". Return None if there are no names, or if none of their code is found.
    """
    return "+".join(filter(None, map(fingerprint, names))) or None


def fingerprint(name: str) -> str | None:
    """Return a checksum of the code of the user's class `name` ("module.Class"), to detect later edits.

    Return None if the code is not found. The module is not imported.
    """
    module, _, class_name = name.rpartition(".")
    kind = REGISTERED_CLASSES.get(name)
    if module == "__main__":
        kind = kind or getattr(sys.modules[module], class_name, None)
    elif module and (file := _file_of(module)):
        return hashlib.sha256(file.read_bytes().replace(b"\r", b"")).hexdigest()
    if kind is None:
        return None
    code = list(_code_of(kind, kind.__module__, set()))
    return hashlib.sha256(repr(code).encode()).hexdigest()


def _file_of(module: str) -> Path | None:
    places = (Path(folder, *module.split(".")) for folder in [*sys.path, ""])
    files = (file for place in places for file in (place / "__init__.py", place.with_suffix(".py")))
    return next(filter(os.path.isfile, files), None)


def _code_of(thing: object, module: str, seen: set[int]) -> Iterator[object]:
    """Yield the bytecode and the constants of a class or function, so that they can be hashed.

    This is for code with no source file, as in a notebook. Whatever `thing` uses from the same `module` is
    included too. `seen` holds the ids of the objects that were already visited.
    """
    if id(thing) in seen:
        return
    seen.add(id(thing))
    inner: list[object] = []
    if isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        inner = [*thing.co_consts, *(vars(sys.modules[module]).get(name) for name in thing.co_names)]
    elif isinstance(thing, tuple):
        inner = [*thing]
    elif isinstance(thing, property):
        inner = [thing.fget]
    elif isinstance(thing, type) and thing.__module__ == module:
        inner = [*(value for key, value in vars(thing).items() if key != "__firstlineno__"), *thing.__bases__]
    elif getattr(thing, "__module__", None) == module:  # a function, perhaps under a decorator
        inner = [getattr(thing, name, None) for name in ("__code__", "__defaults__", "__wrapped__")]
        inner += (getattr(thing, "__kwdefaults__", None) or {}).values()
    for part in inner:
        if isinstance(part, int | float | str):
            yield part
        else:
            yield from _code_of(part, module, seen)

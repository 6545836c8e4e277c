"""Tell whether two runs are the same. A run is its settings, its data, and the code that trained it."""

import hashlib
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType

from mtattn import __version__
from mtattn.config.kinds import REGISTERED_CLASSES
from mtattn.config.schema import FILE_KEYS, Config, describe
from mtattn.errors import UserError, listing
from mtattn.runs.run import Manifest, Run

log = logging.getLogger(__name__)

# These settings say where the data is and which hardware is used, so equal runs may differ in them.
INCIDENTAL = {*FILE_KEYS, "data.toy", "data.encoding", "data.columns"}
INCIDENTAL |= {"training.device", "training.threads", "training.tensorboard"}
# What else may differ. An EDIT is the user's change to mtattn, and an UPGRADE came with another version.
RECIPE, PARENT, OWN_CLASS, EDIT, UPGRADE = "recipe", "parent", "own class", "edit", "upgrade"


def differences(run: Run, config: Config, manifest: Manifest) -> dict[str, str]:
    """Say how a planned training differs from a stored run: a phrase for each key, or other thing."""
    ours, theirs, stored = config.flat(), run.config.flat(), run.manifest
    if _has_same_parent(run, config.training.init_from):
        del ours["training.init_from"]
    found = {
        key: f"{key} was {shown(theirs[key])} and is now {shown(ours[key])}"
        for key in ours
        if ours[key] != theirs[key] and key not in INCIDENTAL
    }
    for part in ("train", "dev", "test"):
        if manifest.data_sha256.get(part) != stored.data_sha256.get(part):
            files = describe(getattr(config.data, part))
            found[f"data.{part}"] = f"the pairs of data.{part}{f' ({files})' * bool(files)} have changed"
    if manifest.recipe != stored.recipe:
        found[RECIPE] = "its data was prepared in another way"
    if len({manifest.parent_sha256, stored.parent_sha256} - {None}) > 1:
        found[PARENT] = "it started from other weights than training.init_from has now"
    return found | changed_code(run)


def _has_same_parent(run: Run, parent: Path | None) -> bool:
    """Tell whether `parent` is the run that this one started from, even if it has moved since."""
    if not (parent and (began_from := run.config.training.init_from)):
        return False
    with suppress(UserError):
        if Run.open(parent).weights_sha256() == run.manifest.parent_sha256:
            return True
    return parent.resolve() == began_from.resolve()


def changed_code(run: Run) -> dict[str, str]:
    began, found = run.manifest, {}
    if began.attention_sha256 not in (None, _classes_checksum(run.config)):
        found[OWN_CLASS] = f"the code of {listing(run.config.model.own_classes)} has changed"
    if began.model_sha256 not in (None, package_checksum()):
        found[EDIT if began.mtattn == __version__ else UPGRADE] = "mtattn's code has changed"
    return found


def warn_of_edits(run: Run) -> None:
    for change in changed_code(run).values():
        log.warning(
            f"{change} since {run.folder} began. To train with it from the start, choose another --out"
        )


def shown(value: object) -> str:
    if isinstance(value, dict):
        return listing(map(str, value.values()), "and")
    return "not set" if value is None else str(value)


def with_origin(manifest: Manifest, config: Config, earlier: Run | None) -> Manifest:
    """Add to the manifest how the run began: the checksums of its code, and one of all that defines it."""
    if earlier:
        origin = {"mtattn", "identity", "parent_sha256", "attention_sha256", "model_sha256"}
        return manifest.model_copy(update=earlier.manifest.model_dump(include=origin))
    settings = {key: value for key, value in config.flat().items() if key not in INCIDENTAL}
    classes = _classes_checksum(config)
    start = json.dumps([settings, manifest.data_sha256, manifest.parent_sha256, classes])
    identity = hashlib.sha256(start.encode()).hexdigest()[:16]
    return manifest.model_copy(
        update={"identity": identity, "attention_sha256": classes, "model_sha256": package_checksum()}
    )


@cache
def package_checksum() -> str:
    files = sorted(Path(__file__).parent.parent.rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)).replace(b"\r", b"")).hexdigest()


def _classes_checksum(config: Config) -> str | None:
    return "+".join(filter(None, map(fingerprint, config.model.own_classes))) or None


def fingerprint(name: str) -> str | None:
    """Return a checksum of the user's class "module.Class", if its code is found. Nothing is imported."""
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
    """Yield the bytecode and constants of a class without a file, and of what it uses from its module."""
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

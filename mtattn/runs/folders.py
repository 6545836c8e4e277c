"""Choose a folder for a run, keep other trainings out of it, and decide what a command may overwrite.

A file that the user names is replaced, unless the command reads it or it is part of a run or a comparison.
A file whose name mtattn chooses is replaced only if mtattn made it.
"""

import itertools
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mtattn.errors import UserError
from mtattn.files import PARTIAL, check_writable
from mtattn.runs.run import LOG, MANIFEST, STATE, WEIGHTS, Manifest, Run

log = logging.getLogger(__name__)

RUNS = Path("runs")
LOCK = "training.lock"
# The files of a comparison.
RESULTS, REPORT, FIGURES = "comparison.json", "report.html", ("bleu.png", "bleu.svg")
# What a training leaves if it is killed at its very start, and what file browsers leave.
_LITTER = {LOCK, MANIFEST + PARTIAL, ".DS_Store", "Thumbs.db", "desktop.ini"}
_OUR_MARKS = {REPORT: b": mtattn report</title>", RESULTS: b'"varied":'}


class FolderTakenError(UserError):
    """Another training is using the folder, or has used it since this training was planned."""


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and all(path.name in _LITTER for path in folder.iterdir()))


def holds_nothing_trained(folder: Path) -> bool:
    """Tell whether a training began in this folder, but has saved no weights, state or log.

    If so, a new training may use the folder.
    """
    if not (folder / MANIFEST).exists() or any((folder / name).exists() for name in (WEIGHTS, STATE, LOG)):
        return False
    with suppress(UserError):
        return not Manifest.read(folder).finished
    return False


def check_free(folder: Path) -> None:
    if holds_nothing_trained(folder):
        return
    if (folder / MANIFEST).exists():
        raise UserError(
            f"{folder} holds a run already. Add --resume to go on with it, or choose another --out."
        )
    if not is_free(folder):
        raise UserError(f"{folder} is not an empty folder. Choose a new one for --out.")


def earlier_run(folder: Path) -> Run | None:
    """Return the training (run) that is saved in `folder`, so that it can be resumed.

    Return None if no progress is saved there, since starting from the beginning then loses nothing.
    """
    if not (folder / MANIFEST).exists():
        check_free(folder)
        return None
    saved = Manifest.read(folder).finished or (folder / STATE).exists() or (folder / WEIGHTS).exists()
    return Run.open(folder) if saved else None


def check_unchanged(folder: Path, earlier: Run | None) -> None:
    """Raise FolderTakenError if another training has written to `folder` since `earlier` was read from it.

    `earlier` is the saved training that the folder held then, or None if it held none. Call this while the
    folder is locked.
    """
    now = earlier_run(folder)
    if (now and (now.manifest, now.config)) != (earlier and (earlier.manifest, earlier.config)):
        raise FolderTakenError(f"another training has just written to {folder}. Run the command again.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock a folder inside the `with` block, so that no other training can write to it.

    Raise FolderTakenError if it is locked already. The lock is released even if this process is killed.
    """
    import filelock  # slow to import, and only training needs it

    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / LOCK, timeout=0, fallback_to_soft=False))
        except filelock.Timeout:
            raise FolderTakenError(
                f"another training is writing {folder}. Stop it, or choose another --out."
            ) from None
        except OSError as error:  # a plain marker file would remain after a kill, and prevent resuming
            log.warning(f"cannot lock {folder} ({error.strerror}), so let no other training write there")
        yield


def default_folders(name: str) -> Iterator[Path]:
    """Yield runs/NAME, runs/NAME-2, runs/NAME-3, and so on."""
    yield RUNS / name
    yield from (RUNS / f"{name}-{number}" for number in itertools.count(2))


def free_folder(name: str, after: Path | None = None) -> Path:
    """Return the first of runs/NAME, runs/NAME-2, runs/NAME-3 and so on that is empty or does not exist.

    If `after` is given, only the folders that come after it in this sequence are tried.
    """
    candidates = default_folders(name)
    while after and next(candidates) != after:
        continue
    return next(filter(is_free, candidates))


def last_folder(name: str) -> Path | None:
    """Return the one of runs/NAME, runs/NAME-2 and so on whose run.json was written most recently.

    Return None if no training is saved in any of these folders.
    """
    runs = [
        folder for folder in itertools.islice(default_folders(name), 1000) if (folder / MANIFEST).is_file()
    ]
    return max(runs, key=lambda run: (run / MANIFEST).stat().st_mtime_ns, default=None)


def trained_runs() -> list[Path]:
    return [
        path.parent for path in RUNS.rglob(WEIGHTS) if path.is_file() and path.with_name(MANIFEST).is_file()
    ]


def newest_run() -> Path:
    """Return the folder under ./runs in which a model's weights were saved most recently."""
    if not (runs := trained_runs()):
        raise UserError('there is no trained run under ./runs. Name one, or run "mtattn train --config toy".')
    return max(runs, key=lambda run: (run / WEIGHTS).stat().st_mtime_ns)


def check_named(path: Path, flag: str, inputs: Iterable[Path] = ()) -> None:
    """Raise a UserError if `path`, the output file that the user named with the option `flag`, is not usable.

    That is so if it cannot be written, if it is one of the command's `inputs`, or if it would overwrite a
    file that a saved model or comparison needs.
    """
    if path.is_dir():
        raise UserError(f"{flag} is {path}, which is a folder. Name a file.")
    if not path.parent.is_dir():
        raise UserError(f"{flag} is {path}, but there is no folder {path.parent}. Make it first.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UserError(f"{flag} is {path}, which this command reads. Choose another name.")
    in_a_run = (path.parent / MANIFEST).exists() and path.name.lower() in (
        MANIFEST,
        "source.json",
        "target.json",
    )
    if in_a_run or (path.name.lower() == RESULTS and _is_ours(path)):
        raise UserError(f"{flag} is {path}, which belongs to a run or a comparison. Choose another name.")
    check_writable(path.parent)


def foreign_file(folder: Path, names: Iterable[str] = (RESULTS, REPORT, *FIGURES)) -> Path | None:
    """Return the first file in `folder` that has one of these `names` but was not written by mtattn.

    Return None if there is no such file. This check keeps mtattn from overwriting a user's file.
    """
    return next(
        (folder / name for name in names if (folder / name).exists() and not _is_ours(folder / name)), None
    )


def _is_ours(path: Path) -> bool:
    """Tell whether mtattn wrote this report or results file, by looking for a known text near its start.

    For a chart image, the comparison.json in the same folder is checked instead.
    """
    marked = path.with_name(RESULTS) if path.name in FIGURES else path
    if not marked.is_file():
        return False
    with marked.open("rb") as file:
        return _OUR_MARKS[marked.name.lower()] in file.read(4096)

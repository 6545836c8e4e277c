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
SHARED = "share.html"
_OUR_MARKS = {REPORT: b": mtattn report</title>", SHARED: b": mtattn</title>", RESULTS: b'"varied":'}


class FolderTakenError(UserError):
    """Another training is using the folder, or has used it since this training was planned."""


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and all(path.name in _LITTER for path in folder.iterdir()))


def holds_nothing_trained(folder: Path) -> bool:
    """Tell whether a training began here but saved nothing, so that a new one may use the folder."""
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
    """Return the run to resume, or None if the folder holds no progress."""
    if not (folder / MANIFEST).exists():
        check_free(folder)
        return None
    saved = Manifest.read(folder).finished or (folder / STATE).exists() or (folder / WEIGHTS).exists()
    return Run.open(folder) if saved else None


def check_unchanged(folder: Path, earlier: Run | None) -> None:
    """Refuse a folder that another training has written to since `earlier` was read from it."""
    now = earlier_run(folder)
    if (now and (now.manifest, now.config)) != (earlier and (earlier.manifest, earlier.config)):
        raise FolderTakenError(f"another training has just written to {folder}. Run the command again.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other trainings out of the folder. The lock ends even if this process is killed."""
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
    """Return the first default folder that is free or, with `after`, the first such one after that."""
    candidates = default_folders(name)
    while after and next(candidates) != after:
        continue
    return next(filter(is_free, candidates))


def last_folder(name: str) -> Path | None:
    """Return the default folder whose run was written last, if there is one."""
    runs = [
        folder for folder in itertools.islice(default_folders(name), 1000) if (folder / MANIFEST).is_file()
    ]
    return max(runs, key=lambda run: (run / MANIFEST).stat().st_mtime_ns, default=None)


def trained_runs() -> list[Path]:
    return [
        path.parent for path in RUNS.rglob(WEIGHTS) if path.is_file() and path.with_name(MANIFEST).is_file()
    ]


def newest_run() -> Path:
    if not (runs := trained_runs()):
        raise UserError('there is no trained run under ./runs. Name one, or run "mtattn train --config toy".')
    return max(runs, key=lambda run: (run / WEIGHTS).stat().st_mtime_ns)


def check_named(path: Path, flag: str, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output file that cannot be written, is an input, or belongs to a run or a comparison."""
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
    """Return a file with one of these names that mtattn did not write, and so must not replace."""
    return next(
        (folder / name for name in names if (folder / name).exists() and not _is_ours(folder / name)), None
    )


def _is_ours(path: Path) -> bool:
    """Tell by a mark near its start whether mtattn wrote a file. A figure goes by the results beside it."""
    marked = path.with_name(RESULTS) if path.name in FIGURES else path
    if not marked.is_file():
        return False
    with marked.open("rb") as file:
        return _OUR_MARKS[marked.name.lower()] in file.read(4096)

"""The one rule for what a command may overwrite.

A file that the user names is replaced, unless the command reads it or it is part of a run or a comparison.
A file whose name we choose is replaced only if we made it.
"""

from collections.abc import Iterable
from pathlib import Path

from mtattn.errors import UserError
from mtattn.files import check_writable
from mtattn.runs.folders import FIGURES, REPORT, RESULTS
from mtattn.runs.run import MANIFEST

_OUR_MARKS = {REPORT: b": mtattn report</title>", RESULTS: b'"varied":'}


def check_named(path: Path, flag: str, inputs: Iterable[Path] = ()) -> None:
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
    """One of these that is there, and that we did not make."""
    return next(
        (folder / name for name in names if (folder / name).exists() and not _is_ours(folder / name)), None
    )


def _is_ours(path: Path) -> bool:
    """A figure has no mark of its own, and is ours if the results beside it are."""
    marked = path.with_name(RESULTS) if path.name in FIGURES else path
    if not marked.is_file():
        return False
    with marked.open("rb") as file:
        return _OUR_MARKS[marked.name.lower()] in file.read(4096)

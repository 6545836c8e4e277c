"""From the entries of data.train to files, where a path may have wildcards."""

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix, exists
from pathlib import Path

from mtattn.config.schema import AlignedFiles, Entry, TableFile
from mtattn.errors import UserError


def expanded(entries: Sequence[Entry]) -> list[Entry]:
    """Return one entry for each table, and for each two aligned files.

    A table may be named a second time to give it its own columns. It then keeps its first place in the order.
    """
    with_columns = {
        path: TableFile(file=path, columns=entry.columns)
        for entry in entries
        if isinstance(entry, TableFile)
        for path in matches(entry.file)
    }
    files: list[Entry] = []
    for entry in entries:
        if isinstance(entry, Path):
            files += matches(entry)
            continue
        if isinstance(entry, TableFile):
            files += [with_columns[path] for path in matches(entry.file)]
            continue
        sources, targets = matches(entry.source), matches(entry.target)
        if _distinctions(sources) != _distinctions(targets):
            raise UserError(
                f"the files that match {entry} do not pair up by name. List each two by themselves."
            )
        files += [AlignedFiles(source=one, target=other) for one, other in zip(sources, targets, strict=True)]
    if twice := next(
        (file for file, n in Counter(files).items() if n > 1 and not isinstance(file, TableFile)), None
    ):
        raise UserError(f"{twice} is named twice. Name it once.")
    return list(
        dict.fromkeys(with_columns.get(file, file) if isinstance(file, Path) else file for file in files)
    )


def matches(path: Path) -> list[Path]:
    """In the order of their names. What exists is never taken for a pattern, whatever marks it holds."""
    folder = next((parent for parent in path.parents if exists(parent)), None)  # noqa: PTH110 - it never raises
    if exists(path) or not folder or not set("*?[") & set(str(path.relative_to(folder))):  # noqa: PTH110
        return [path]
    try:
        found = [file for file in folder.glob(str(path.relative_to(folder))) if file.is_file()]
    except ValueError:
        found = []
    # As in a shell, hidden files do not count. Nor does the lock that Excel keeps beside an open workbook.
    found = [file for file in found if not re.search(r"(^|/)(\.|~\$)", file.relative_to(folder).as_posix())]
    if not found:
        raise UserError(f"no file matches {path}. Check the pattern and its folder.")
    return sorted(found, key=str)


def _distinctions(paths: Sequence[Path]) -> list[str]:
    """Each name, without the beginning and the end that all of them share."""
    names = [str(path) for path in paths]
    for _ in ("beginning", "end"):
        shared = commonprefix(names)  # noqa: RUF071 - by characters is what is meant
        names = [name.removeprefix(shared)[::-1] for name in names]
    return names

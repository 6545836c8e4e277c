"""Write files safely, quote paths for a shell, and find the files that come with mtattn."""

import os
import re
import shlex
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Literal

from mtattn.errors import UserError

PARTIAL = ".partial"


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that, after a crash, it has either all its old content or all the new content."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise UserError(
            f"cannot write {path}: {error.strerror}. Put that right and try again; earlier saves are whole."
        ) from None


def check_writable(folder: Path, remedy: str = "Choose another folder.") -> None:
    """Refuse a folder that cannot be made or written to. Call this before long work."""
    places = (each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    # The tempfile module is not used, because on Windows it would retry for hours.
    probe = next(places, folder) / f"{uuid.uuid4().hex[:8]}{PARTIAL}"
    try:
        probe.open("xb").close()
        probe.unlink()
    except OSError as error:
        raise UserError(f"cannot write in {folder}: {error.strerror}. {remedy}") from None


ON_WINDOWS = os.name == "nt"


def quoted(word: Path | str) -> str:
    """Quote a word as it must be typed in this system's shell. On Windows, that is cmd or PowerShell."""
    if not ON_WINDOWS:
        return shlex.quote(str(word))
    if re.fullmatch(r"[\w.:/\\=-]+", str(word)):
        return str(word)
    return '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", str(word)) + '"'


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Replace a ~ at the start of a path by the user's home folder. Not every shell does that."""
    first, *rest = Path(path).parts or [""]
    return Path.home().joinpath(*rest) if first == "~" else Path(path)


def path_from(folder: Path, path: Path) -> str:
    """Return the way from `folder` to `path`. It holds when both are moved, and shows no user's name."""
    folder, path, home = folder.resolve(), path.parent.resolve() / path.name, Path.home().resolve()
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    if path.anchor != folder.anchor:  # On Windows, no way leads to another drive.
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def path_in(folder: Path, text: str) -> Path:
    """Return the absolute path that `text` means in a file in `folder`. This undoes `path_from`."""
    folder, path = folder.absolute(), expand_home(text)
    while path.parts[:1] == ("..",):
        folder, path = folder.resolve().parent, Path(*path.parts[1:])
    return folder / path


def shipped(folder: Literal["configs", "data"]) -> dict[str, Path]:
    """Return the built-in YAML files by name. They are inside an installed package, and beside a clone's."""
    package = Path(__file__).parent
    root = package / "_shipped" if (package / "_shipped").is_dir() else package.parent
    return {path.stem: path for path in sorted((root / folder).glob("*.yaml"))}

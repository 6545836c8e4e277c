"""Write files so that no stop, crash or full disk leaves half of one."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from mtattn.errors import UserError

PARTIAL = ".partial"


def write_atomically(path: Path, content: bytes) -> None:
    """Afterwards the file is the old one or the new one. A link in its place is replaced, not followed."""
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
    """Find out now, and not after the work, whether the folder can be made and written to."""
    places = (each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    # Not tempfile, which would retry for hours on Windows.
    probe = next(places, folder) / f"{uuid.uuid4().hex[:8]}{PARTIAL}"
    try:
        probe.open("xb").close()
        probe.unlink()
    except OSError as error:
        raise UserError(f"cannot write in {folder}: {error.strerror}. {remedy}") from None

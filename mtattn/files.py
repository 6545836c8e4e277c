"""Write files so that no stop, crash or full disk leaves half of one."""

import os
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

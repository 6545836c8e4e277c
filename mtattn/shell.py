"""What differs between shells: quoting, and the meaning of ~."""

import os
import re
import shlex
from pathlib import Path

ON_WINDOWS = os.name == "nt"


def quoted(word: Path | str) -> str:
    """The word as it must be typed in this system's shell. On Windows, that is cmd or PowerShell."""
    if not ON_WINDOWS:
        return shlex.quote(str(word))
    if re.fullmatch(r"[\w.:/\\=-]+", str(word)):
        return str(word)
    return '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", str(word)) + '"'


def at_home(path: str | os.PathLike[str]) -> Path:
    """Windows shells leave a ~ as it is, and so do others after an "="."""
    first, *rest = Path(path).parts or [""]
    return Path.home().joinpath(*rest) if first == "~" else Path(path)

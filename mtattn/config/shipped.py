"""The configs and grammars that come with mtattn."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["configs", "data"]) -> dict[str, Path]:
    """The YAML files of a folder, by name. A wheel has them inside the package, a checkout beside it."""
    package = Path(__file__).parent.parent
    root = package / "_shipped" if (package / "_shipped").is_dir() else package.parent
    return {path.stem: path for path in sorted((root / folder).glob("*.yaml"))}

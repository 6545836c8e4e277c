"""A machine-translation trainer that shows why attention exists.

The public names are those here and in `mtattn.nn`. Every other module is internal.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mtattn.errors import UserError

if TYPE_CHECKING:
    from mtattn.translator import Translator

__all__ = ["UserError", "__version__", "load"]
__version__ = "0.1.0"


def load(run: str | os.PathLike[str], *, device: str = "auto") -> "Translator":
    """Open a run folder: `mtattn.load("runs/toy-additive").translate(["The dog sleeps."])`."""
    # Imported here, so that `import mtattn` and `mtattn --help` need not wait for torch.
    from mtattn.run import Run
    from mtattn.translator import load_translator

    return load_translator(Run.open(Path(run)), device)

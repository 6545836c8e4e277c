"""A machine-translation trainer that shows why attention exists.

The public names are those here and in `mtattn.nn`. Every other module is internal.
"""

from mtattn.api import compare, evaluate, load, train
from mtattn.errors import UserError

__all__ = ["UserError", "__version__", "compare", "evaluate", "load", "train"]
__version__ = "0.4.0"

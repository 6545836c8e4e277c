"""Operations that the model calls: each computes what its twin in torch does, faster on a CPU.

Each knows only its arguments, and nothing of the model around it. On a GPU, each simply calls its twin.
So do all but `clip_gradients` outside `fast_engine`.
"""

from mtattn.kernels.additive import weighted_tanh
from mtattn.kernels.cells import GRUCell, LSTMCell, RNNCell
from mtattn.kernels.elementwise import Dropout, clip_gradients
from mtattn.kernels.engine import fast_engine
from mtattn.kernels.products import Linear, linear, matmul
from mtattn.kernels.sequences import run_rnns
from mtattn.kernels.vocabulary import cross_entropy, topk

__all__ = [
    "Dropout",
    "GRUCell",
    "LSTMCell",
    "Linear",
    "RNNCell",
    "clip_gradients",
    "cross_entropy",
    "fast_engine",
    "linear",
    "matmul",
    "run_rnns",
    "topk",
    "weighted_tanh",
]

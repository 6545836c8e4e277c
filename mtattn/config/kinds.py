"""The names that a config may give to a part of the model. A new kind is one class, and one line here.

Classes are named and not imported, so that a config can be checked without the wait for torch.
"""

from typing import NamedTuple


class Layer(NamedTuple):
    """A built-in attention class.

    It is built with query_size, key_size, hidden_size and any further `arguments`.
    """

    path: str
    arguments: dict[str, str] = {}  # noqa: RUF012 - for each, the setting of the model that gives its value


ATTENTION_KINDS: dict[str, Layer | None] = {
    "none": None,
    "additive": Layer("mtattn.nn.attention.AdditiveAttention"),
    "dot": Layer("mtattn.nn.attention.DotAttention", {"scaled": "scale_dot"}),
    "multi-head": Layer(
        "mtattn.nn.attention.MultiHeadAttention",
        {"heads": "heads", "value_size": "context_size", "output_size": "context_size"},
    ),
    "local": Layer("mtattn.nn.local.LocalAttention", {"window": "window"}),
    "linear": Layer("mtattn.nn.linear.LinearAttention"),
}
USUAL_KINDS = ("none", "additive", "dot", "multi-head")  # what `compare` trains unless told otherwise

# The class of each layer of self-attention, which is built with its width and its number of heads.
POSITIONS = {
    "none": "mtattn.nn.positions.SelfAttention",
    "sinusoidal": "mtattn.nn.positions.SelfAttention",  # these are added to the input instead
    "relative": "mtattn.nn.positions.RelativeSelfAttention",
    "rotary": "mtattn.nn.positions.RotarySelfAttention",
    "alibi": "mtattn.nn.positions.AlibiSelfAttention",
}


class Cell(NamedTuple):
    step: str  # the decoder's class, which takes one token
    sequence: str  # the encoder's, which takes a whole sentence
    gates: int  # weight matrices for each input


CELLS = {
    # Two gates decide how much of the state s to keep, and how much to replace by a plain cell's result.
    "gru": Cell("torch.nn.GRUCell", "torch.nn.GRU", gates=3),
    # Input, forget and output gates guard a cell state m, which is kept beside s.
    "lstm": Cell("torch.nn.LSTMCell", "torch.nn.LSTM", gates=4),
    # The plain cell: s' = tanh(A [x; s] + b).
    "rnn": Cell("torch.nn.RNNCell", "torch.nn.RNN", gates=1),
}


REGISTERED_CLASSES: dict[str, type] = {}  # by the name that stands in the config


def register(kind: type) -> str:
    """Remember a class that was given in Python, and return the name that stands for it in a config."""
    name = f"{kind.__module__}.{kind.__name__}"
    REGISTERED_CLASSES[name] = kind
    return name

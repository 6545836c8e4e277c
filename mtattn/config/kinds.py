"""The names that a config may give to a part of the model. To add a kind, write a class and a line here.

The classes are given as strings and not imported, so that a config can be checked without loading torch.
"""

from typing import NamedTuple


class Layer(NamedTuple):
    """A built-in attention. Its class gets query_size, key_size, hidden_size and the further `arguments`."""

    path: str
    arguments: dict[str, str] = {}  # noqa: RUF012 - from an argument's name to a model setting's name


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
    "sinusoidal": "mtattn.nn.positions.SelfAttention",  # the positions are added to the input instead
    "relative": "mtattn.nn.positions.RelativeSelfAttention",
    "rotary": "mtattn.nn.positions.RotarySelfAttention",
    "alibi": "mtattn.nn.positions.AlibiSelfAttention",
}


class Cell(NamedTuple):
    step: str  # the decoder's class, which takes one token
    sequence: str  # the encoder's class, which takes a whole sentence
    gates: int  # weight matrices for each input


CELLS = {
    # Two gates decide how much of the hidden state s to keep, and how much to take from a plain RNN step.
    "gru": Cell("torch.nn.GRUCell", "torch.nn.GRU", gates=3),
    # Input, forget and output gates control a second vector, the cell state m, which is kept beside s.
    "lstm": Cell("torch.nn.LSTMCell", "torch.nn.LSTM", gates=4),
    # The plain RNN: the new state is s' = tanh(A [x; s] + b), for the input x, weights A and bias b.
    "rnn": Cell("torch.nn.RNNCell", "torch.nn.RNN", gates=1),
}


REGISTERED_CLASSES: dict[str, type] = {}  # by the name that stands in the config


def register(kind: type) -> str:
    """Remember a user's class, and return the name by which a config can refer to it: "module.Class"."""
    name = f"{kind.__module__}.{kind.__name__}"
    REGISTERED_CLASSES[name] = kind
    return name

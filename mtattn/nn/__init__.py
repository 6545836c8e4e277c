"""General attention layers. They know nothing of translation.

Shapes, here and in the whole package, are batch first: B batch, S source length, T target length, Q queries,
K keys, H a width, N heads, V vocabulary, R rows of a search. A mask is true for tokens and false for padding.
"""

from mtattn.nn.attention import AdditiveAttention, Attention, DotAttention, MultiHeadAttention
from mtattn.nn.checking import check_attention
from mtattn.nn.linear import LinearAttention
from mtattn.nn.local import LocalAttention
from mtattn.nn.masks import masked_softmax
from mtattn.nn.memory import History, Memory
from mtattn.nn.pooling import AttentionPooling
from mtattn.nn.positions import (
    AlibiSelfAttention,
    RelativeSelfAttention,
    RotarySelfAttention,
    SelfAttention,
    sinusoidal_positions,
)

__all__ = [
    "AdditiveAttention",
    "AlibiSelfAttention",
    "Attention",
    "AttentionPooling",
    "DotAttention",
    "History",
    "LinearAttention",
    "LocalAttention",
    "Memory",
    "MultiHeadAttention",
    "RelativeSelfAttention",
    "RotarySelfAttention",
    "SelfAttention",
    "check_attention",
    "masked_softmax",
    "sinusoidal_positions",
]

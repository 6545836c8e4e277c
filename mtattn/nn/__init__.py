"""General attention layers. They know nothing of translation.

Shapes, here and in the whole package, are batch first: B batch, S source length, T target length,
Q queries, K keys, H a width, N heads, V vocabulary. A mask is true for real tokens.
"""

from mtattn.nn.attention import AdditiveAttention, Attention, DotAttention, Memory, MultiHeadAttention
from mtattn.nn.masks import masked_softmax

__all__ = ["AdditiveAttention", "Attention", "DotAttention", "Memory", "MultiHeadAttention", "masked_softmax"]

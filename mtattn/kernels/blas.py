"""One matrix product, by whichever of torch's libraries is quicker for it."""

import os

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from mtattn.kernels.engine import ON_INTEL, engine_for

# oneDNN uses AVX-512 on AMD's processors too.
_USE_ONEDNN = (
    not ON_INTEL
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
if _USE_ONEDNN:
    # It keeps code for the last 1,024 shapes. Scattered among the freed tensors, those pin over a gigabyte.
    for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(_cache, "128")
_LARGE = 3_000_000  # multiplications; below this, oneDNN's cost for each call outweighs its speed
_BFLOAT16_ROWS = 200  # with fewer, converting the weights takes longer than it saves


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """inputs (..., K) @ weight.T (K, N) + bias. Autograd must be off."""
    count = inputs.numel() // inputs.shape[-1]
    if count >= _BFLOAT16_ROWS and (engine := engine_for(inputs)) and engine.bfloat16:
        result = linear(inputs.bfloat16(), weight.bfloat16()).to(inputs.dtype)
        return result if bias is None else result.add_(bias)
    if not (_USE_ONEDNN and count * weight.numel() >= _LARGE and inputs.dtype == torch.float32):
        return linear(inputs, weight, bias)
    rows = inputs.reshape(count, -1)
    # oneDNN compiles code for each new shape, and a search has another number of rows at every step.
    if torch.is_inference_mode_enabled() and count % 16:
        rows = pad(rows, (0, 0, 0, -count % 16))
    if not (weight.is_contiguous() or weight.T.is_contiguous()):
        weight = weight.contiguous()
    result = torch.ops.mkldnn._linear_pointwise.default(rows, weight, bias, "none", [], "")
    return result[:count].view(*inputs.shape[:-1], -1)


def sum_of_outer_products(left: Tensor, right: Tensor) -> Tensor:
    """left.T (N, M) @ right (M, K). oneDNN copies the first factor, so the narrower one goes first."""
    if _USE_ONEDNN and left.shape[1] > right.shape[1]:
        return product(right.T, left.T).T
    return product(left.T, right.T)

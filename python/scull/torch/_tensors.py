"""What the fake tensors of a graph say about types and layouts.

Symbolic sizes are read through their example values, since comparing them would add guards.
"""

import math
from typing import Any

import torch

import scull
from scull.torch._devices import gpu_objection

# The type in which each PyTorch type is stored.
STORAGE = {
    torch.float16: scull.float16,
    torch.bfloat16: scull.bfloat16,
    torch.float32: scull.float32,
    torch.float64: scull.float64,
    torch.uint8: scull.uint8,
    torch.int8: scull.int8,
    torch.int16: scull.int16,
    torch.int32: scull.int32,
    torch.int64: scull.int64,
    torch.bool: scull.bool_,
}
# The type in which it is computed with.
ARITHMETIC = STORAGE | {torch.float16: scull.float32, torch.bfloat16: scull.float32}
MAX_RANK = 32


def example(number: Any) -> Any:
    """Returns a symbolic number's value while it was traced, or None if that depends on data."""
    return number.node.hint if isinstance(number, torch.SymInt | torch.SymFloat) else number


def element_count(tensor: torch.Tensor) -> int:
    """Returns the number of elements that the tensor had while it was traced."""
    return math.prod(example(size) for size in tensor.shape)


def dense_order(tensor: torch.Tensor) -> tuple[int, ...] | None:
    """Returns the dimensions from outermost to innermost, or None if there are gaps or overlaps."""
    sizes = [example(size) for size in tensor.shape]
    strides = [example(stride) for stride in tensor.stride()]
    # A size of 1 shares its stride with the dimension just outside it.
    order = sorted(range(len(sizes)), key=lambda d: (-strides[d], sizes[d] == 1))
    expected = 1
    for d in reversed(order):
        if sizes[d] != 1 and strides[d] != expected:
            return None
        expected *= sizes[d]
    return tuple(order)


def innermost(tensor: torch.Tensor) -> int | None:
    """Returns the dimension whose elements are closest in memory, of those that have several."""
    steps = [(example(tensor.stride(d)), d) for d, n in enumerate(tensor.shape) if example(n) > 1]
    return min((step for step in steps if step[0] > 0), default=(0, None))[1]


def objection(tensor: torch.Tensor) -> str | None:
    """Says why Scull cannot read or write this tensor, if it cannot."""
    if tensor.device.type not in ("cpu", "cuda"):
        return f"a tensor is on {tensor.device.type}"
    if tensor.is_cuda and (reason := gpu_objection(tensor.device)):
        return reason
    if tensor.dtype not in STORAGE:
        return f"Scull has no {tensor.dtype}"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "a tensor is not strided"
    if tensor.is_neg() or tensor._is_zerotensor():
        return "a tensor's memory does not hold its values"
    if tensor.ndim > MAX_RANK:
        return f"a tensor has more than {MAX_RANK} dimensions"
    if any(example(n) is None for n in (*tensor.shape, *tensor.stride())):
        return "a size depends on data"
    if element_count(tensor) == 0:
        return "a tensor is empty"
    return None

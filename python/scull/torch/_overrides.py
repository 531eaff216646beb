"""Gives ops other formulas before autograd sees them, so that their gradients follow too.

The kernels run only under the Python dispatcher, which eager mode does not use. Each takes a call
of PyTorch's own, and then the op's arguments, which Dynamo has checked.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._dispatch.python import enable_python_dispatcher

from scull.torch._decompositions import borrow
from scull.torch._norms import NORM_KERNELS

aten = torch.ops.aten


def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Any:
    if mask.dtype != torch.bool or x.dtype != source.dtype:
        return NotImplemented
    x, mask = torch.broadcast_tensors(x, mask)
    positions = (mask.flatten().cumsum(0) - 1).clamp_min(0)
    return torch.where(mask, source.flatten()[positions].view(x.shape), x).contiguous()


def _take(x: Tensor, index: Tensor) -> Any:
    if index.dtype != torch.int64:
        return NotImplemented
    return x.flatten()[index.flatten()].view(index.shape)


def _unless_refused(formula: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(own: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        result = borrow(formula)(*args, **kwargs)
        return own() if result is NotImplemented else result

    return kernel


# PyTorch has kernels for their gradients, and no decompositions.
_FORMULAS: dict[Any, Callable[..., Any]] = {
    aten.masked_scatter.default: _masked_scatter,
    aten.take.default: _take,
}
_KERNELS = [
    *NORM_KERNELS,
    *((op, DispatchKey.AutogradCPU, _unless_refused(each)) for op, each in _FORMULAS.items()),
]


def _run(op: Any, key: DispatchKey, kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    def own() -> Any:
        ours = op.py_kernels.pop(key)
        op._dispatch_cache.clear()
        try:
            return op(*args, **kwargs)
        finally:
            op.py_impl(key)(ours)

    return kernel(own, *args, **kwargs)


@contextlib.contextmanager
def own_formulas() -> Iterator[None]:
    """Holds while AOTAutograd traces a graph, so that other back ends keep PyTorch's formulas."""
    with contextlib.ExitStack() as stack:
        for op, key, kernel in _KERNELS:
            if key not in op.py_kernels:
                op.py_impl(key)(functools.partial(_run, op, key, kernel))
                stack.callback(op._dispatch_cache.clear)
                stack.callback(op.py_kernels.pop, key)
        with enable_python_dispatcher():
            yield

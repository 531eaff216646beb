"""Puts Scull's norms and their gradients into a graph, in the place of PyTorch's formulas.

A decomposition comes too late for that, since autograd has already applied its own formula. These
kernels run before autograd, and only under the Python dispatcher, which eager mode does not use.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._C import DispatchKey
from torch._dispatch.python import enable_python_dispatcher

from scull.torch._lowerings.statistics import get_correction, norm, norm_backward
from scull.torch._tensors import objection

aten = torch.ops.aten
_RMS_NORM = aten.rms_norm.default, DispatchKey.CompositeImplicitAutograd

# The name of a formula in `_lowerings/statistics.py`, with its dimensions and its numbers.
Formula = tuple[str, list[int], list[Any]]


class _WithGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: torch.Tensor, run: Callable[..., Any], formula: Formula) -> Any:
        context.save_for_backward(x)
        context.formula = formula
        return run(x)

    @staticmethod
    def backward(context: Any, *grads: torch.Tensor) -> Any:
        (x,) = context.saved_tensors
        return norm_backward([grad.to(x.dtype) for grad in grads], x, *context.formula), None, None


def _suits(x: torch.Tensor, formula: Formula) -> bool:
    is_transformed = (
        torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0
    )
    is_static = all(isinstance(number, int | float) for number in (*formula[1], *formula[2]))
    return is_static and x.is_floating_point() and not is_transformed and not objection(x)


def _spread(name: str) -> Callable[..., Formula]:
    def describe(dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Formula:
        return name, list(dim or ()), [get_correction(correction)]

    return describe


def _vector_norm(p: Any = 2, dim: Any = None, *_: Any, **__: Any) -> Formula | None:
    # For these PyTorch's gradient only compares.
    is_simple = isinstance(p, int | float) and p in (0, 1, math.inf, -math.inf)
    return None if is_simple else ("vector_norm", list(dim or ()), [p])


_FORMULAS: dict[Any, Callable[..., Formula | None]] = {
    aten.var.correction: _spread("var"),
    aten.var_mean.correction: _spread("var_mean"),
    aten.std.correction: _spread("std"),
    aten.std_mean.correction: _spread("std_mean"),
    aten.linalg_vector_norm.default: _vector_norm,
    aten.renorm.default: lambda p, dim, max_norm: ("renorm", [dim], [p, max_norm]),
}


def _call_pytorchs(op: Any, key: DispatchKey, *args: Any, **kwargs: Any) -> Any:
    """Calls `op` as if Scull had no kernel for it."""
    kernel = op.py_kernels.pop(key)
    op._dispatch_cache.clear()
    try:
        return op(*args, **kwargs)
    finally:
        op.py_impl(key)(kernel)


def _differentiate(op: Any, key: DispatchKey, x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    def run(x: torch.Tensor) -> Any:
        return _call_pytorchs(op, key, x, *args, **kwargs)

    formula = _FORMULAS[op](*args, **kwargs)
    if x.requires_grad and torch.is_grad_enabled() and formula and _suits(x, formula):
        return _WithGradient.apply(x, run, formula)
    return run(x)


def _rms_norm(
    x: torch.Tensor, shape: Sequence[int], weight: torch.Tensor | None = None, eps: Any = None
) -> Any:
    # This also checks the arguments. If it is not the result, nothing uses its ops.
    own = _call_pytorchs(*_RMS_NORM, x, shape, weight, eps)
    wide = torch.promote_types(x.dtype, torch.float32)
    dims = list(range(x.ndim - len(shape), x.ndim))
    formula = "rms_norm", dims, [torch.finfo(wide).eps if eps is None else eps]
    if not _suits(x, formula):
        return own
    y = _WithGradient.apply(x.to(wide), lambda x: norm(x, *formula), formula)
    return (y if weight is None else y * weight).to(own.dtype)


@contextlib.contextmanager
def own_norms() -> Iterator[None]:
    """Holds while AOTAutograd traces a graph."""
    kernels: list[tuple[Any, DispatchKey, Callable[..., Any]]] = [
        (op, key, functools.partial(_differentiate, op, key))
        for op in _FORMULAS
        for key in (DispatchKey.AutogradCPU, DispatchKey.AutogradCUDA)
    ]
    kernels.append((*_RMS_NORM, _rms_norm))
    with contextlib.ExitStack() as stack:
        for op, key, kernel in kernels:
            if key not in op.py_kernels:
                op.py_impl(key)(kernel)
                stack.callback(op._dispatch_cache.clear)
                stack.callback(op.py_kernels.pop, key)
        with enable_python_dispatcher():
            yield

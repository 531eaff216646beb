"""The few ops that are split up before the forward and backward graphs are separated.

Every other op stays whole until it is lowered. Tracing is then quicker, and whatever is left to
PyTorch keeps its own kernel.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from scull.torch._tensors import objection

aten = torch.ops.aten


def _dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    """Leaves only the mask to PyTorch, which draws the same one as in eager mode."""
    if train is False or not 0 < p < 1 or objection(x):
        return NotImplemented
    if not x.is_floating_point() or not x.is_contiguous():
        return NotImplemented
    mask = aten.bernoulli.p(torch.empty(x.shape, dtype=torch.bool, device=x.device), 1 - p)
    return x * mask * (1 / (1 - p)), mask


def _for_each(op: Callable[..., torch.Tensor]) -> Callable[..., Any]:
    """Gives each parameter of an optimiser its own region. Those of one shape share a kernel."""

    def decompose(*args: Any, **kwargs: Any) -> Any:
        lists = [arg for arg in args if isinstance(arg, Sequence)]
        if any(objection(x) for xs in lists for x in xs if isinstance(x, torch.Tensor)):
            return NotImplemented
        return [
            op(*(arg[i] if isinstance(arg, Sequence) else arg for arg in args), **kwargs)
            for i in range(len(lists[0]))
        ]

    return decompose


def _for_each_table() -> dict[Any, Callable[..., Any]]:
    binary = "List Scalar ScalarList"
    unary = "abs neg sign sqrt rsqrt reciprocal exp expm1 log log1p sigmoid tanh"
    families: list[tuple[str, str, Callable[..., torch.Tensor]]] = [
        *((name, "default", getattr(torch, name)) for name in unary.split()),
        *((name, binary + " Tensor", getattr(torch, name)) for name in ("add", "mul", "div")),
        ("sub", binary, torch.sub),
        ("pow", binary + " ScalarAndTensor", torch.pow),
        ("lerp", binary, torch.lerp),
        *((name, binary, torch.clamp_min) for name in ("maximum", "clamp_min")),
        *((name, binary, torch.clamp_max) for name in ("minimum", "clamp_max")),
        ("addcmul", "Scalar ScalarList", lambda x, a, b, value=1: x.addcmul(a, b, value=value)),
        ("addcdiv", "Scalar ScalarList", lambda x, a, b, value=1: x.addcdiv(a, b, value=value)),
        ("norm", "Scalar", lambda x, p=2, dtype=None: torch.linalg.vector_norm(x, p, dtype=dtype)),
        ("copy", "default", aten.copy.default),
    ]
    return {
        getattr(getattr(aten, f"_foreach_{name}"), overload): _for_each(op)
        for name, overloads, op in families
        for overload in overloads.split()
    }


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten.native_dropout.default: _dropout,
    **_for_each_table(),
}

"""Sorting, searching and running sums. NaN is the largest, and equal elements keep their order."""

import operator
from typing import Any

from scull._dtypes import DType
from scull._eager import operation
from scull._elementwise import Array, apply
from scull._reductions import widen
from scull._shapes import lift_along, wrap_axes
from scull._traced import Traced
from scull._tracing import emit, lift


def _order(name: str, x: Traced, axis: int | None, **attributes: Any) -> list[Traced]:
    """The results of an op, of which all but the last have the elements of x."""
    numbers = x._convert(DType.int32) if x.dtype is DType.bool else x
    (dim,) = wrap_axes(axis or 0, x.ndim)
    *values, indices = emit(name, [numbers], axis=dim, **attributes)
    return [*(each._convert(x.dtype, x._weak) for each in values), indices]


def _search(name: str, x: Array, axis: int | None, keepdims: bool) -> Traced:
    (found,) = _order(name, lift_along(x, axis), axis, keepdims=bool(keepdims))
    return found.reshape([1] * lift(x).ndim) if keepdims and axis is None else found


@operation
def argmax(x: Array, axis: int | None = None, *, keepdims: bool = False) -> Traced:
    """The index of the first largest element, or of the first NaN. None takes x as one row."""
    return _search("argmax", x, axis, keepdims)


@operation
def argmin(x: Array, axis: int | None = None, *, keepdims: bool = False) -> Traced:
    """The index of the first smallest element, or of the first NaN. None takes x as one row."""
    return _search("argmin", x, axis, keepdims)


@operation
def cumsum(x: Array, axis: int | None = None, dtype: object = None) -> Traced:
    """The sum of each element and those before it. None takes x as one row.

    That of integers or masks is int64 or uint64, unless `dtype` says otherwise.
    """
    x = lift_along(x, axis)
    return apply("cumsum", widen(x, dtype), axis=wrap_axes(axis or 0, x.ndim)[0])


@operation
def sort(
    x: Array, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Traced:
    """x in order. It is always stable. None takes x as one row."""
    return _order("argsort", lift_along(x, axis), axis, descending=bool(descending))[0]


@operation
def argsort(
    x: Array, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Traced:
    """The indices that put x in order. It is always stable. None takes x as one row."""
    return _order("argsort", lift_along(x, axis), axis, descending=bool(descending))[1]


@operation
def top_k(x: Array, k: int, axis: int = -1, *, largest: bool = True) -> Any:
    """The k largest elements, from the largest down, and their indices. Or the k smallest."""
    return tuple(_order("topk", lift(x), axis, k=operator.index(k), largest=bool(largest)))

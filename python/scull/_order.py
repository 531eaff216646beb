"""Sorting, searching and running sums. NaN is the largest, and equal elements keep their order."""

import operator
from typing import Any

from scull._creation import full
from scull._dtypes import DType
from scull._eager import operation
from scull._elementwise import Array, apply, as_float, isnan, unify, where
from scull._errors import ShapeError
from scull._indexing import take
from scull._reductions import widen
from scull._shapes import concatenate, cut, lift_along, wrap_axes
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
def cumprod(x: Array, axis: int | None = None, dtype: object = None) -> Traced:
    """As `cumsum`, of products. It takes a step of a loop for each element of the axis."""
    x = lift_along(x, axis)
    return apply("cumprod", widen(x, dtype), axis=wrap_axes(axis or 0, x.ndim)[0])


def _accumulate(
    name: str, x: Array, axis: int | None, dtype: object, initial: int | None
) -> Traced:
    if axis is None and lift(x).ndim > 1:
        raise ShapeError("an array of rank 2 or more needs an axis")
    x = lift_along(x, axis)
    (dim,) = wrap_axes(axis or 0, x.ndim)
    running = apply(name, widen(x, dtype), axis=dim)
    if initial is None:
        return running
    first = full((*x.shape[:dim], 1, *x.shape[dim + 1 :]), initial, running.dtype)
    return concatenate([first, running], dim)


@operation
def cumulative_sum(
    x: Array, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Traced:
    """The Array API's `cumsum`. With `include_initial` it starts with 0."""
    return _accumulate("cumsum", x, axis, dtype, 0 if include_initial else None)


@operation
def cumulative_prod(
    x: Array, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Traced:
    """The Array API's `cumprod`. With `include_initial` it starts with 1."""
    return _accumulate("cumprod", x, axis, dtype, 1 if include_initial else None)


@operation
def searchsorted(x: Array, values: Array, side: str = "left", sorter: Array = None) -> Traced:
    """Where each value would go in the sorted vector x, or in `x[sorter]`, to keep its order."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    both = unify(x if sorter is None else take(x, sorter, 0), values)
    numbers = [each._convert(DType.int32) if each.dtype is DType.bool else each for each in both]
    return emit("searchsorted", numbers, right=side == "right")[0]


@operation
def median(x: Array, axis: int | None = None, *, keepdims: bool = False) -> Traced:
    """The middle element or the mean of two, or NaN if there is one. None takes x as one row."""
    rows = as_float(lift_along(x, axis))
    (dim,) = wrap_axes(axis or 0, rows.ndim)
    ordered, size = sort(rows, dim), rows.shape[dim]
    middle = cut(ordered, dim, slice((size - 1) // 2, size // 2 + 1)).mean(dim, keepdims=True)
    middle = where(isnan(rows).any(dim, keepdims=True), float("nan"), middle)
    if not keepdims:
        return middle.squeeze(dim)
    return middle.reshape([1] * lift(x).ndim) if axis is None else middle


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
def top_k(x: Array, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Traced, ...]:
    """The k largest elements, from the largest down, and their indices. Or the k smallest."""
    return tuple(_order("topk", lift(x), axis, k=operator.index(k), largest=bool(largest)))

"""Reductions, with NumPy's `axis` and `keepdims`."""

from scull._dtypes import FLOATS, UNSIGNED, DType, as_dtype
from scull._eager import operation
from scull._elementwise import Array, apply, as_float, as_mask
from scull._errors import ShapeError
from scull._shapes import Axes, wrap_axes
from scull._traced import Traced
from scull._tracing import lift


def _reduce(name: str, x: Traced, axis: Axes, keepdims: bool) -> Traced:
    if x.dtype is DType.bool:
        return _reduce(name, x._convert(DType.int32), axis, keepdims) != 0
    axes = wrap_axes(axis, x.ndim)
    return apply(name, x, axes=axes, keepdims=bool(keepdims)) if axes else x


def widen(x: Traced, dtype: object) -> Traced:
    """x in the type that its sum or its product has."""
    if dtype is not None:
        return x._convert(as_dtype(dtype))
    if x.dtype in FLOATS:
        return x
    return x._convert(DType.uint64 if x.dtype in UNSIGNED else DType.int64)


@operation
def sum(x: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False) -> Traced:
    """The sum. That of integers or masks is int64 or uint64, unless `dtype` says otherwise."""
    return _reduce("reduce_sum", widen(lift(x), dtype), axis, keepdims)


@operation
def prod(x: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False) -> Traced:
    """The product, in the type of `sum`."""
    return _reduce("reduce_prod", widen(lift(x), dtype), axis, keepdims)


@operation
def mean(x: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False) -> Traced:
    """The mean, which is NaN where there are no elements."""
    x = as_float(x) if dtype is None else lift(x)._convert(as_dtype(dtype))
    if x.dtype not in FLOATS:
        raise ShapeError(f"a mean is of floats, so its dtype cannot be {x.dtype}")
    return _reduce("reduce_mean", x, axis, keepdims)


@operation
def max(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    """The largest element, or NaN if there is one. Ties share the gradient evenly."""
    return _reduce("reduce_max", lift(x), axis, keepdims)


@operation
def min(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    """The smallest element, or NaN if there is one. Ties share the gradient evenly."""
    return _reduce("reduce_min", lift(x), axis, keepdims)


@operation
def any(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    """Whether some element is not 0."""
    return _reduce("reduce_sum", as_mask(x)._convert(DType.int64), axis, keepdims) != 0


@operation
def all(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    """Whether no element is 0."""
    return ~(~as_mask(x)).any(axis, keepdims=keepdims)


@operation
def count_nonzero(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    """How many elements are not 0."""
    return sum(as_mask(x), axis, keepdims=keepdims)

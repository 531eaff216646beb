"""Reductions, with NumPy's `axis` and `keepdims`."""

from scull._dtypes import FLOATS, DType, as_dtype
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


@operation
def sum(x: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False) -> Traced:
    """The sum. That of integers or masks is int64, unless `dtype` says otherwise."""
    x = lift(x)
    if dtype is not None or x.dtype not in FLOATS:
        x = x._convert(DType.int64 if dtype is None else as_dtype(dtype))
    return _reduce("reduce_sum", x, axis, keepdims)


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

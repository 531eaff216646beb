"""Ops that make arrays, or move their elements. They become indexing, and copy nothing."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from scull._dtypes import INTEGERS, DType, as_dtype
from scull._eager import operation
from scull._elementwise import Array, apply, unify
from scull._errors import ShapeError, UnsupportedError
from scull._traced import Filled, Shape, Traced
from scull._tracing import Literal, check_int64, emit, lift

Axes = int | Sequence[int] | None


def to_ints(numbers: Any) -> Shape:
    is_one = not isinstance(numbers, Iterable) or getattr(numbers, "ndim", 1) == 0
    return tuple(map(operator.index, [numbers] if is_one else numbers))


def wrap_axes(axes: Axes, rank: int) -> Shape:
    """Counted from the front. None stands for all."""
    given = range(rank) if axes is None else to_ints(axes)
    for axis in given:
        if not -rank <= axis < rank:
            raise ShapeError(f"axis {axis} is out of range for rank {rank}")
    wrapped = tuple(axis % rank for axis in given)
    if len(set(wrapped)) < len(wrapped):
        raise ShapeError(f"an axis is named twice in {given}")
    return wrapped


def lift_along(x: Array, axis: int | None) -> Traced:
    """For an op along one axis, where None stands for all elements in one row."""
    if axis is not None and len(to_ints(axis)) != 1:
        raise ShapeError(f"axis must be one number or None, but is {axis}")
    value = lift(x)
    return value.reshape(value.size) if axis is None else value


def _resize(name: str, x: Traced, shape: Shape, *indices: int, **attributes: Any) -> Traced:
    result = emit(name, [x, *indices], (x.dtype, shape), **attributes)[0]
    result._weak = x._weak
    return result


@operation
def reshape(x: Array, shape: int | Sequence[int]) -> Traced:
    """The same elements in row-major order. One size may be -1, for what is left."""
    x, sizes = lift(x), to_ints(shape)
    known = math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) == 1 and known > 0 and x.size % known == 0:
        sizes = tuple(x.size // known if size == -1 else size for size in sizes)
    if min(sizes, default=0) < 0:
        raise ShapeError(f"cannot reshape {x.shape} to {sizes}")
    return x if sizes == x.shape else _resize("reshape", x, sizes)


@operation
def transpose(
    x: Array, perm: Sequence[int] | None = None, *, axes: Sequence[int] | None = None
) -> Traced:
    """Dimension i of the result is dimension perm[i] of x. By default they are reversed."""
    x = lift(x)
    perm = axes if perm is None else perm
    return apply(
        "transpose", x, perm=range(x.ndim)[::-1] if perm is None else wrap_axes(perm, x.ndim)
    )


@operation
def broadcast_to(x: Array, shape: int | Sequence[int]) -> Traced:
    """x, repeated to fill `shape`."""
    x, sizes = lift(x), to_ints(shape)
    if x.ndim > len(sizes):
        raise ShapeError(f"cannot broadcast {x.shape} to {sizes}")
    return x if sizes == x.shape else _resize("broadcast_to", x, sizes)


@operation
def expand_dims(x: Array, axis: int | Sequence[int]) -> Traced:
    """x, with a new dimension of size 1 at each axis."""
    x = lift(x)
    return apply("expand_dims", x, axes=sorted(wrap_axes(axis, x.ndim + len(to_ints(axis)))))


@operation
def squeeze(x: Array, axis: Axes = None) -> Traced:
    """x without these dimensions, or without all that have size 1."""
    x = lift(x)
    axes = [dim for dim in wrap_axes(axis, x.ndim) if x.shape[dim] == 1 or axis is not None]
    if any(x.shape[dim] != 1 for dim in axes):
        raise ShapeError(f"cannot squeeze axis {axis} of {x.shape}")
    return lift(x).reshape([size for dim, size in enumerate(x.shape) if dim not in axes])


@operation
def _join(parts: list[Array], axis: int, is_new: bool) -> Traced:
    if is_new:
        parts = [expand_dims(part, axis) for part in parts]
    if not parts:
        raise ShapeError("there must be at least one array to join")
    return apply("concat", *unify(*parts), axis=axis)


def concatenate(arrays: Iterable[Array], axis: int = 0) -> Any:
    """The arrays, joined along an axis that they have."""
    return _join(list(arrays), operator.index(axis), False)


def stack(arrays: Iterable[Array], axis: int = 0) -> Any:
    """The arrays, joined along a new axis."""
    return _join(list(arrays), operator.index(axis), True)


def take_window(x: Traced, ranges: Sequence[range]) -> Traced:
    if all(part == range(size) for part, size in zip(ranges, x.shape, strict=True)):
        return x
    return _resize(
        "window",
        x,
        tuple(map(len, ranges)),
        *[part.start if part else 0 for part in ranges],
        steps=[part.step if len(part) > 1 else 1 for part in ranges],
        operandSegmentSizes=Literal(f"array<i32: 1, {x.ndim}, 0>"),
    )


@operation
def flip(x: Array, axis: Axes = None) -> Traced:
    """x, reversed along these axes."""
    x = lift(x)
    axes = wrap_axes(axis, x.ndim)
    return take_window(
        x, [range(size)[:: -1 if dim in axes else 1] for dim, size in enumerate(x.shape)]
    )


@operation
def pad(
    x: Array, pad_width: int | Sequence[Any], mode: str = "constant", *, constant_values: Array = 0
) -> Traced:
    """x, with (before, after) more elements in each dimension, all of one value."""
    x = lift(x)
    if mode != "constant" or lift(constant_values).shape:
        raise UnsupportedError("Scull pads with one constant: join slices for anything else")
    try:
        widths = [to_ints(pair) for pair in np.broadcast_to(pad_width, (x.ndim, 2))]
    except ValueError:
        raise ShapeError(f"{pad_width} is no pair of widths for each of {x.ndim} axes") from None
    if any(width < 0 for pair in widths for width in pair):
        raise ShapeError(f"widths must not be negative, but are {widths}")
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    base = full(shape, constant_values, x.dtype)
    return emit("place", [x, base, *[low for low, _ in widths]], steps=[1] * x.ndim)[0]


@operation
def full(shape: int | Sequence[int], fill_value: Array, dtype: object = None) -> Traced:
    """An array of one value.

    Without `dtype` it takes the type of the array that it meets, as the number would.
    """
    value, sizes = lift(fill_value), to_ints(shape)
    if dtype is not None:
        value = value._convert(as_dtype(dtype))

    def make(wanted: DType) -> Traced:
        filled: Traced = broadcast_to(value._convert(wanted, value._weak), sizes)
        return filled

    # This checks the shape, and is dropped if another type is wanted.
    filled = make(value.dtype)
    if not value._is_lazy:
        return filled
    return Filled(value._trace, sizes, value.dtype, value._weak, make=make)


def zeros(shape: int | Sequence[int], dtype: object = None) -> Any:
    """An array of 0, with the type that `full` gives 0.0."""
    return full(shape, 0.0 if dtype is None else 0, dtype)


def ones(shape: int | Sequence[int], dtype: object = None) -> Any:
    """An array of 1, with the type that `full` gives 1.0."""
    return full(shape, 1.0 if dtype is None else 1, dtype)


@operation
def full_like(x: Array, fill_value: Array, dtype: object = None) -> Traced:
    """An array of one value, with the shape and the type of x."""
    x = lift(x)
    if dtype is None and x._weak:
        filled: Traced = full(x.shape, lift(fill_value)._convert(x.dtype, weak=True))
    else:
        filled = full(x.shape, fill_value, x.dtype if dtype is None else dtype)
    return filled


def zeros_like(x: Array, dtype: object = None) -> Any:
    """An array of 0, with the shape and the type of x."""
    return full_like(x, 0, dtype)


def ones_like(x: Array, dtype: object = None) -> Any:
    """An array of 1, with the shape and the type of x."""
    return full_like(x, 1, dtype)


@operation
def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: object = None
) -> Traced:
    """start, start + step, ... below stop.

    Without `dtype` it is int64 if all three are ints. Otherwise it is computed in float64, and
    takes the type of the array that it meets, as a Python float does.
    """
    if stop is None:
        start, stop = 0, start
    wanted = None if dtype is None else as_dtype(dtype)
    if not step:
        raise ShapeError("the step of arange must not be 0")
    if all(isinstance(number, int | np.integer) for number in (start, stop, step)):
        start, stop, step = int(start), int(stop), int(step)
        count = check_int64(max(-((start - stop) // step), 0))
        ends = (start, start + (count - 1) * step) if count else (0,)
        is_wide = not all(-(1 << 31) <= end < 1 << 31 for end in ends)
        if wanted in INTEGERS and not all(end in INTEGERS[wanted] for end in ends):
            raise OverflowError(f"arange from {ends[0]} to {ends[-1]} does not fit {wanted}")
        # The last product may wrap, and the sum then wraps back.
        start, step = ends[0], step if count > 1 else 1
        is_wide |= max(count, abs(step)) >= 1 << 31
        exact, wanted = DType.int64 if is_wide else DType.int32, wanted or DType.int64
    else:
        start, step = float(start), float(step)
        steps = (float(stop) - start) / step
        if not math.isfinite(steps):
            raise ShapeError(f"arange from {start} to {stop} by {step} has no finite length")
        count, exact = max(math.ceil(steps), 0), lift(start).dtype
    counted: Traced = emit("iota", [], (exact, (count,)), axis=0)[0] * step + start
    return counted._convert(wanted or exact, weak=wanted is None)


def with_layout(x: Array, order: Sequence[int]) -> Traced:
    """Marks a value that is returned to lie in memory with dimension order[0] outermost."""
    x = lift(x)
    marked: Traced = x._convert(x.dtype, x._weak)
    marked._order = wrap_axes(order, x.ndim)
    if len(marked._order) != x.ndim:
        raise ShapeError(f"{order} is not an order of {x.ndim} dimensions")
    return marked

"""Ops that move the elements of arrays. They become indexing, and copy nothing."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from scull._eager import operation
from scull._elementwise import Array, apply, unify
from scull._errors import ShapeError
from scull._open_sizes import is_open
from scull._traced import Shape, Traced
from scull._tracing import Literal, emit, is_tracing, lift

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


def check_copy(copy: bool | None) -> None:
    """A traced value never changes, so nothing can tell a copy of it from a view."""
    if copy is False and not is_tracing():
        raise ValueError("outside jit this gives a new array, so copy cannot be False")


def reshape(x: Array, shape: int | Sequence[int], *, copy: bool | None = None) -> Traced:
    """The same elements in row-major order. One size may be -1, for what is left."""
    check_copy(copy)
    return _reshape(x, shape)


@operation
def _reshape(x: Array, shape: int | Sequence[int]) -> Traced:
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
def expand_dims(x: Array, axis: int | Sequence[int] = 0) -> Traced:
    """x, with a new dimension of size 1 at each axis."""
    x = lift(x)
    return apply("expand_dims", x, axes=sorted(wrap_axes(axis, x.ndim + len(to_ints(axis)))))


@operation
def squeeze(x: Array, axis: Axes = None) -> Traced:
    """x without these dimensions, or without all that have size 1."""
    x = lift(x)
    if axis is None and is_open(*x.shape):
        raise ShapeError("an open size may be 1, so squeeze needs an axis")
    axes = [dim for dim in wrap_axes(axis, x.ndim) if x.shape[dim] == 1 or axis is not None]
    if any(x.shape[dim] != 1 for dim in axes):
        raise ShapeError(f"cannot squeeze axis {axis} of {x.shape}")
    return lift(x).reshape([size for dim, size in enumerate(x.shape) if dim not in axes])


@operation
def _join(parts: list[Array], axis: int | None, is_new: bool) -> Traced:
    if axis is None:
        parts, axis = [lift_along(part, None) for part in parts], 0
    if is_new:
        parts = [expand_dims(part, axis) for part in parts]
    if not parts:
        raise ShapeError("there must be at least one array to join")
    return apply("concat", *unify(*parts), axis=axis)


def concatenate(arrays: Iterable[Array], axis: int | None = 0) -> Traced:
    """The arrays, joined along an axis that they have. None takes each as one row."""
    return _join(list(arrays), None if axis is None else operator.index(axis), False)


def stack(arrays: Iterable[Array], axis: int = 0) -> Traced:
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


def cut(x: Traced, axis: int, part: slice) -> Traced:
    """A slice along one axis, which counts from the front."""
    return x[(*[slice(None)] * axis, part)]


@operation
def flip(x: Array, axis: Axes = None) -> Traced:
    """x, reversed along these axes."""
    x = lift(x)
    axes = wrap_axes(axis, x.ndim)
    return take_window(
        x, [range(size)[:: -1 if dim in axes else 1] for dim, size in enumerate(x.shape)]
    )


def with_layout(x: Array, order: Sequence[int]) -> Traced:
    """Marks a value that is returned to lie in memory with dimension order[0] outermost."""
    x = lift(x)
    marked: Traced = x._convert(x.dtype, x._weak)
    marked._order = wrap_axes(order, x.ndim)
    if len(marked._order) != x.ndim:
        raise ShapeError(f"{order} is not an order of {x.ndim} dimensions")
    return marked

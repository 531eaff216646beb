"""NumPy's ways to rearrange arrays, in terms of slices, joins, reshapes and broadcasts."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from scull._dtypes import DType
from scull._eager import operation
from scull._elementwise import Array
from scull._errors import ShapeError, UnsupportedError
from scull._indexing import take
from scull._shapes import (
    Axes,
    broadcast_to,
    concatenate,
    cut,
    lift_along,
    to_ints,
    transpose,
    wrap_axes,
)
from scull._traced import Traced
from scull._tracing import lift


@operation
def ravel(x: Array) -> Traced:
    """All elements in one row."""
    return lift_along(x, None)


@operation
def moveaxis(x: Array, source: int | Sequence[int], destination: int | Sequence[int]) -> Traced:
    """x, with each of the axes `source` at its `destination`, and the others in their order."""
    x = lift(x)
    starts, ends = wrap_axes(source, x.ndim), wrap_axes(destination, x.ndim)
    if len(starts) != len(ends):
        raise ShapeError(f"cannot move the axes {source} to {destination}")
    perm = [dim for dim in range(x.ndim) if dim not in starts]
    for end, start in sorted(zip(ends, starts, strict=True)):
        perm.insert(end, start)
    return x if perm == sorted(perm) else transpose(x, perm)


@operation
def swapaxes(x: Array, axis1: int, axis2: int) -> Traced:
    """x, with two axes exchanged."""
    x = lift(x)
    (first,), (second,) = wrap_axes(axis1, x.ndim), wrap_axes(axis2, x.ndim)
    return transpose(x, [{first: second, second: first}.get(dim, dim) for dim in range(x.ndim)])


def permute_dims(x: Array, axes: Sequence[int]) -> Traced:
    """Dimension i of the result is dimension axes[i] of x."""
    return transpose(x, axes)


def matrix_transpose(x: Array) -> Traced:
    """x, with its last two axes exchanged."""
    return swapaxes(x, -2, -1)


@operation
def _broadcast_all(arrays: list[Any]) -> list[Traced]:
    values = [lift(each) for each in arrays]
    shapes = [value.shape for value in values]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError(f"arrays of the shapes {shapes} do not broadcast") from None
    return [broadcast_to(value, shape) for value in values]


def broadcast_arrays(*arrays: Array) -> list[Traced]:
    """The arrays, each repeated to fill the shape that all broadcast to."""
    return _broadcast_all(list(arrays)) if arrays else []


@operation
def _stack_padded(arrays: list[Any], rank: int, axis: int | None) -> Traced:
    parts = [x.reshape((1,) * (rank - x.ndim) + x.shape) for x in map(lift, arrays)]
    return concatenate(parts, int(any(x.ndim > 1 for x in parts)) if axis is None else axis)


def hstack(arrays: Sequence[Array]) -> Traced:
    """The arrays, joined along their second axis, or vectors along their only one."""
    return _stack_padded(list(arrays), 1, None)


def vstack(arrays: Sequence[Array]) -> Traced:
    """The arrays, joined along their first axis. A vector is a row."""
    return _stack_padded(list(arrays), 2, 0)


@operation
def unstack(x: Array, axis: int = 0) -> tuple[Traced, ...]:
    """The slices of x along an axis, without that axis."""
    return tuple(moveaxis(x, axis, 0))


@operation
def split(x: Array, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Traced]:
    """x in so many equal parts along an axis, or cut before each of some indices."""
    x = lift(x)
    (dim,) = wrap_axes(axis, x.ndim)
    cuts = to_ints(indices_or_sections)
    if np.ndim(indices_or_sections) == 0:
        if cuts[0] < 1 or x.shape[dim] % cuts[0]:
            raise ShapeError(f"cannot split {x.shape[dim]} elements into {cuts[0]} equal parts")
        cuts = tuple(x.shape[dim] // cuts[0] * part for part in range(1, cuts[0]))
    return [cut(x, dim, slice(*ends)) for ends in zip((0, *cuts), (*cuts, None), strict=True)]


@operation
def roll(x: Array, shift: int | Sequence[int], axis: Axes = None) -> Traced:
    """x, with its elements moved on by a static `shift`, and around. None takes x as one row."""
    x = lift(x)
    if axis is None:
        return roll(ravel(x), shift, 0).reshape(x.shape)
    shifts, axes = to_ints(shift), to_ints(axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ShapeError(f"the shifts {shifts} do not fit the axes {axes}")
    for at in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        (dim,) = wrap_axes(axes[at % len(axes)], x.ndim)
        if start := -shifts[at % len(shifts)] % max(x.shape[dim], 1):
            x = concatenate([cut(x, dim, slice(start, None)), cut(x, dim, slice(start))], dim)
    return lift(x)


def _repeat_blocks(x: Traced, counts: Sequence[int], is_inner: bool) -> Traced:
    """Repeats each element if `is_inner`, and else all of x, so often along each axis."""
    if min(counts, default=0) < 0:
        raise ShapeError(f"a number of repetitions must not be negative, but is {min(counts)}")
    shape = [size * count for size, count in zip(x.shape, counts, strict=True)]
    for axis, count in enumerate(counts):
        if count != 1:
            at = axis + is_inner
            before, after = math.prod(x.shape[:at]), math.prod(x.shape[at:])
            copies = broadcast_to(x.reshape(before, 1, after), (before, count, after))
            x = copies.reshape([*shape[: axis + 1], *x.shape[axis + 1 :]])
    return x


@operation
def tile(x: Array, repetitions: int | Sequence[int]) -> Traced:
    """x, repeated so often along each of its last axes."""
    x, counts = lift(x), to_ints(repetitions)
    x = x.reshape((1,) * (len(counts) - x.ndim) + x.shape)
    return _repeat_blocks(x, (1,) * (x.ndim - len(counts)) + counts, is_inner=False)


@operation
def repeat(x: Array, repeats: int | Sequence[int], axis: int | None = None) -> Traced:
    """Each element so often along an axis. `repeats` is static, and may have a count for each."""
    x = lift_along(x, axis)
    (dim,) = wrap_axes(axis or 0, x.ndim)
    if isinstance(repeats, Traced):
        raise UnsupportedError(
            "the shape of what repeat gives depends on `repeats`, which must be static: use "
            "scull.take with indices of a known shape"
        )
    counts = to_ints(repeats)
    if len(counts) == 1:
        return _repeat_blocks(x, [counts[0] if at == dim else 1 for at in range(x.ndim)], True)
    if len(counts) != x.shape[dim] or min(counts, default=0) < 0:
        raise ShapeError(f"repeats needs a count from 0 up for each of {x.shape[dim]} elements")
    return take(x, np.repeat(np.arange(len(counts)), np.array(counts, np.int64)), dim)


@operation
def diagonal(x: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Traced:
    """The diagonal `offset` of two axes, as a new last axis."""
    matrices, k = moveaxis(x, (axis1, axis2), (-2, -1)), operator.index(offset)
    *others, rows, columns = matrices.shape
    count = max(min(rows + min(k, 0), columns - max(k, 0)), 0)
    first = k if k >= 0 else -k * columns
    return matrices.reshape([*others, rows * columns])[..., first :: columns + 1][..., :count]


@operation
def diff(
    x: Array, n: int = 1, axis: int = -1, prepend: Array = None, append: Array = None
) -> Traced:
    """The differences of neighbours along an axis, `n` times over. Those of masks are `!=`."""
    x = lift(x)
    (dim,) = wrap_axes(axis, x.ndim)
    if n < 0:
        raise ShapeError(f"n must not be negative, but is {n}")
    slab = (*x.shape[:dim], 1, *x.shape[dim + 1 :])
    parts = [lift(part) for part in (prepend, x, append) if part is not None]
    if n and len(parts) > 1:
        x = concatenate([part if part.shape else broadcast_to(part, slab) for part in parts], dim)
    for _ in range(n):
        later, earlier = cut(x, dim, slice(1, None)), cut(x, dim, slice(-1))
        x = later != earlier if x.dtype is DType.bool else later - earlier
    return lift(x)

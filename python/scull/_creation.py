"""Ops that make arrays. Kernels compute their elements where they use them."""

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from scull._dtypes import FLOATS, INTEGERS, DType, as_dtype
from scull._eager import operation
from scull._elementwise import Array, as_float, floor, unify, where
from scull._errors import ShapeError
from scull._open_sizes import is_open
from scull._shapes import broadcast_to, check_copy, stack, to_ints
from scull._traced import Filled, Traced
from scull._tracing import check_int64, emit, is_tracing, lift
from scull._trees import flatten
from scull._type_info import check_device


@operation
def _convert(x: Array, dtype: object) -> Traced:
    if isinstance(x, list | tuple) and any(isinstance(each, Traced) for each in flatten(x)[0]):
        x = stack([each if isinstance(each, Traced) else _nest(each) for each in x])
    value = lift(x)
    return value._convert(value.dtype if dtype is None else as_dtype(dtype))


def _nest(x: Array) -> Array:
    """Numbers stay weak."""
    return stack([_nest(each) for each in x]) if isinstance(x, list | tuple) else x


def asarray(
    x: Array, dtype: object = None, *, device: object = None, copy: bool | None = None
) -> Traced:
    """An array from a number, an array, or nested lists of those."""
    check_device(device)
    wanted = None if dtype is None else as_dtype(dtype)
    if copy is False and not is_tracing() and hasattr(x, "dtype") and wanted in (None, x.dtype):
        same: Traced = x
        return same
    check_copy(copy)
    if isinstance(x, list | tuple) and all(isinstance(y, int | float) for y in flatten(x)[0]):
        # Only a type that is asked for holds both large and small integers of 64 bits.
        is_whole = wanted is DType.uint64 and all(isinstance(y, int) for y in flatten(x)[0])
        x = np.asarray(x, np.uint64 if is_whole else None)
    return _convert(x, wanted)


def from_dlpack(x: Array, /, *, device: object = None, copy: bool | None = None) -> Traced:
    """An array from any object that has `__dlpack__`."""
    return asarray(x, device=device, copy=copy)


@operation
def full(
    shape: int | Sequence[int], fill_value: Array, dtype: object = None, *, device: object = None
) -> Traced:
    """An array of one value.

    Without `dtype` it takes the type of the array that it meets, as the number would.
    """
    check_device(device)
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


def zeros(shape: int | Sequence[int], dtype: object = None, *, device: object = None) -> Traced:
    """An array of 0, with the type that `full` gives 0.0."""
    return full(shape, 0.0 if dtype is None else 0, dtype, device=device)


def ones(shape: int | Sequence[int], dtype: object = None, *, device: object = None) -> Traced:
    """An array of 1, with the type that `full` gives 1.0."""
    return full(shape, 1.0 if dtype is None else 1, dtype, device=device)


@operation
def full_like(
    x: Array, fill_value: Array, dtype: object = None, *, device: object = None
) -> Traced:
    """An array of one value, with the shape and the type of x."""
    check_device(device)
    x = lift(x)
    if dtype is None and x._weak:
        filled: Traced = full(x.shape, lift(fill_value)._convert(x.dtype, weak=True))
    else:
        filled = full(x.shape, fill_value, x.dtype if dtype is None else dtype)
    return filled


def zeros_like(x: Array, dtype: object = None, *, device: object = None) -> Traced:
    """An array of 0, with the shape and the type of x."""
    return full_like(x, 0, dtype, device=device)


def ones_like(x: Array, dtype: object = None, *, device: object = None) -> Traced:
    """An array of 1, with the shape and the type of x."""
    return full_like(x, 1, dtype, device=device)


@operation
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: object = None,
    *,
    device: object = None,
) -> Traced:
    """start, start + step, ... below stop.

    Without `dtype` it is int64 if all three are ints. Otherwise it is computed in float64, and
    takes the type of the array that it meets, as a Python float does.
    """
    check_device(device)
    if stop is None:
        start, stop = 0, start
    wanted = None if dtype is None else as_dtype(dtype)
    if not step:
        raise ShapeError("the step of arange must not be 0")
    if all(isinstance(number, int | np.integer) for number in (start, stop, step)):
        has_open = is_open(start, stop, step)
        start, stop, step = int(start), int(stop), int(step)
        count = check_int64(max(-((start - stop) // step), 0))
        ends = (start, start + (count - 1) * step) if count else (0,)
        is_wide = has_open or not all(-(1 << 31) <= end < 1 << 31 for end in ends)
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


def _count_along(shape: Sequence[int], axis: int, beside: int = 0) -> Traced:
    """Each element's index along `axis`, in an array that broadcasts to `shape`.

    Its type also holds sums with a number as large as `beside`.
    """
    sizes = [1] * len(shape)
    sizes[axis] = shape[axis]
    dtype = DType.int32 if max(*shape, beside) < 1 << 30 else DType.int64
    return emit("iota", [], (dtype, tuple(sizes)), axis=axis)[0]


def _compare_diagonals(shape: Sequence[int], k: int) -> Traced:
    """How far each element of a matrix lies above its diagonal `k`."""
    if len(shape) != 2 or min(shape) < 0:
        raise ShapeError(f"expected the shape of a matrix, but got {tuple(shape)}")
    k = min(max(operator.index(k), -1 << 62), 1 << 62)
    return _count_along(shape, 1, abs(k)) - _count_along(shape, 0) - k


@operation
def eye(
    n_rows: int,
    n_cols: int | None = None,
    k: int = 0,
    dtype: object = None,
    *,
    device: object = None,
) -> Traced:
    """A matrix with 1 on its diagonal `k` and 0 elsewhere, in the type that `ones` has."""
    check_device(device)
    is_set = _compare_diagonals((n_rows, n_rows if n_cols is None else n_cols), k) == 0
    return where(is_set, 1.0, 0.0) if dtype is None else is_set._convert(as_dtype(dtype))


@operation
def diag(x: Array, k: int = 0) -> Traced:
    """The diagonal `k` of a matrix, or the matrix that has a vector there and 0 elsewhere."""
    x = lift(x)
    if x.ndim == 2:
        return lift(x).diagonal(k)
    if x.ndim != 1:
        raise ShapeError(f"diag takes a vector or a matrix, not the shape {x.shape}")
    size = x.shape[0] + abs(k)
    line = zeros(size, x.dtype).at[: x.shape[0]].set(x)
    return where(_compare_diagonals((size, size), k) == 0, line if k < 0 else line[:, None], False)


@operation
def tril(x: Array, k: int = 0) -> Traced:
    """The matrices in the last two dimensions, with 0 above their diagonal `k`."""
    x = lift(x)
    return where(_compare_diagonals(x.shape[-2:], k) <= 0, x, False)


@operation
def triu(x: Array, k: int = 0) -> Traced:
    """The matrices in the last two dimensions, with 0 below their diagonal `k`."""
    x = lift(x)
    return where(_compare_diagonals(x.shape[-2:], k) >= 0, x, False)


@operation
def linspace(
    start: Array,
    stop: Array,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: object = None,
    device: object = None,
) -> Traced:
    """`num` evenly spaced numbers, along a new first axis if the bounds are arrays.

    Of numbers it is computed in float64, and takes the type of the array that it meets.
    """
    check_device(device)
    if operator.index(num) < 0:
        raise ShapeError(f"num must not be negative, but is {num}")
    first, last = map(as_float, unify(start, stop))
    shape = (num, *np.broadcast_shapes(first.shape, last.shape))
    steps = max(num - 1 if endpoint else num, 1)
    position = _count_along(shape, 0, sys.maxsize)
    # Halves cannot overflow.
    half = position._convert(first.dtype, first._weak) * ((last / 2 - first / 2) / steps)
    spaced = where(position == 0, first, where(position == steps, last, first + half + half))
    spaced = broadcast_to(spaced, shape)
    if dtype is None:
        return spaced
    return (spaced if as_dtype(dtype) in FLOATS else floor(spaced))._convert(as_dtype(dtype))


@operation
def _make_grids(arrays: list[Any], indexing: str, sparse: bool) -> list[Traced]:
    vectors = [lift(each).reshape(-1) for each in arrays]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    shape = [vectors[axis].size for axis in axes]
    lines = [
        x.reshape([x.size if axis == own else 1 for axis in range(len(axes))])
        for x, own in zip(vectors, axes, strict=True)
    ]
    return lines if sparse else [broadcast_to(line, shape) for line in lines]


def meshgrid(*arrays: Array, indexing: str = "xy", sparse: bool = False) -> list[Traced]:
    """For each vector, its element at each point of their grid. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    return _make_grids(list(arrays), indexing, sparse) if arrays else []

"""NumPy's indexing, the updates of `.at`, and the functions that take elements at indices."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from scull._creation import arange
from scull._dtypes import FLOATS, INTEGERS, DType
from scull._eager import operation
from scull._elementwise import Array, add, as_indices, maximum, minimum, unify
from scull._errors import OutOfRangeError, ShapeError, UnsupportedError
from scull._open_sizes import OpenSize
from scull._shapes import broadcast_to, lift_along, take_window, wrap_axes
from scull._traced import Shape, Traced
from scull._tracing import emit, lift

_COMBINERS = {"add": add, "amax": maximum, "amin": minimum}


def _as_index(indices: Array) -> Traced:
    is_empty = isinstance(indices, list | tuple) and not indices
    value = lift(np.zeros(0, np.int64) if is_empty else indices)
    if value.dtype is DType.bool:
        raise UnsupportedError(
            "the shape of what a mask picks is not known until the function runs: use scull.where"
        )
    if value.dtype in FLOATS:
        raise ShapeError(f"indices must be integers, but are {value.dtype}")
    return as_indices(value)


def _like(x: Traced, name: str, *operands: Traced | int, **attributes: Any) -> Traced:
    """An op whose result has the elements of x."""
    result = emit(name, operands, **attributes)[0]
    result._weak = x._weak
    return result


@dataclass
class _Key:
    """What is between the brackets, with one entry for each dimension of the array."""

    # An int is a range of one element.
    entries: list[range | Traced]
    # What all index arrays broadcast to, and how many ranges come before that in the result.
    common: Shape
    place: int
    # That of the result, which has a 1 for each None, and nothing for an int.
    shape: Shape

    @classmethod
    def parse(cls, x: Traced, key: Any) -> "_Key":
        items = [_read_item(x, item) for item in (key if isinstance(key, tuple) else [key])]
        rest = x.ndim - sum(item is not None and item is not ... for item in items)
        ellipses = [at for at, item in enumerate(items) if item is ...]
        if rest < 0 or len(ellipses) > 1:
            raise IndexError(f"too many indices for the shape {x.shape}")
        shapes = [item.shape for item in items if isinstance(item, Traced)]
        try:
            common = np.broadcast_shapes(*shapes)
        except ValueError:
            raise ShapeError(f"index arrays of the shapes {shapes} do not broadcast") from None
        # Beside arrays, an int counts as one. Their dimensions go first unless they are together.
        arrays = [at for at, item in enumerate(items) if isinstance(item, Traced | int)]
        are_together = not arrays or arrays[-1] - arrays[0] < len(arrays)
        at = ellipses[0] if ellipses else len(items)
        items[at : at + 1] = [slice(None)] * rest

        entries: list[range | Traced] = []
        shape: list[int] = []
        first = None if are_together else (0, 0)
        for item in items:
            if item is None:
                shape.append(1)
                continue
            size = x.shape[len(entries)]
            if isinstance(item, slice):
                if isinstance(size, OpenSize):
                    size.check_slice(item)
                entries.append(part := range(size)[item])
                shape.append(len(part))
            elif isinstance(item, Traced):
                first = first or (len(entries), len(shape))
                entries.append(item)
            elif -size <= item < size:
                entries.append(range(item % size, item % size + 1))
            else:
                raise OutOfRangeError(
                    f"index {item} is out of range for axis {len(entries)} of {x.shape}"
                )
        place, at = first or (0, 0)
        return cls(entries, common, place, (*shape[:at], *common, *shape[at:]))

    @property
    def ranges(self) -> list[range]:
        return [entry for entry in self.entries if isinstance(entry, range)]

    @property
    def has_arrays(self) -> bool:
        return len(self.ranges) < len(self.entries)


def _read_item(x: Traced, item: Any) -> Any:
    is_int = isinstance(item, int | np.integer) and not isinstance(item, bool)
    if is_int or item is None or item is ... or isinstance(item, slice):
        x._trace.note_static(item)
        return int(item) if is_int else item
    return _as_index(item)


class _Flat:
    """A key with arrays, as one index along one axis of a reshaped array.

    That axis joins all dimensions from the first to the last that the key does not take whole.
    """

    def __init__(self, x: Traced, key: _Key, user: str) -> None:
        cut = [
            dim
            for dim, entry in enumerate(key.entries)
            if isinstance(entry, Traced) or entry != range(x.shape[dim])
        ]
        start, stop = cut[0], cut[-1] + 1
        outer, inner = x.shape[:start], x.shape[stop:]
        self.axis = start
        self.x = x.reshape([*outer, math.prod(x.shape[start:stop]), *inner])

        # The ranges keep their order, and the arrays' dimensions go as near to their place as the
        # axis allows.
        lengths = [len(part) for part in key.ranges]
        own, count = max(key.place, start), len(key.common)
        self.picked = (*lengths[:own], *key.common, *lengths[own:])
        rank = len(self.picked)
        others = [dim for dim in range(rank) if not own <= dim < own + count]
        self.order = [*others[: key.place], *range(own, own + count), *others[key.place :]]

        terms, places = [], iter(others[start:])
        for dim in range(start, stop):
            entry = key.entries[dim]
            if isinstance(entry, range):
                term, end = arange(entry.start, entry.stop, entry.step), next(places) + 1
            else:
                term, end = emit("check_index", [entry, x], axis=dim, user=user)[0], own + count
            term = term.reshape((1,) * (end - term.ndim) + term.shape + (1,) * (rank - end))
            stride = math.prod(x.shape[dim + 1 : stop])
            terms.append(term if stride == 1 else term * stride)
        self.index: Traced = functools.reduce(add, terms)


def index(x: Traced, key: Any) -> Traced:
    """`x[key]`, with ints, slices, None, `...` and arrays of integers."""
    parsed = _Key.parse(x, key)
    # The gradient of a window is as large as x, and a loop would make one in each step.
    if not parsed.has_arrays or parsed.common:
        pairs = zip(parsed.entries, x.shape, strict=True)
        x = take_window(x, [entry if isinstance(entry, range) else range(n) for entry, n in pairs])
        parsed.entries = [
            range(len(entry)) if isinstance(entry, range) else entry for entry in parsed.entries
        ]
    if parsed.has_arrays:
        flat = _Flat(x, parsed, "getitem")
        x = _like(x, "gather_or_zero", flat.x, flat.index, axis=flat.axis)
        if flat.order != sorted(flat.order):
            x = x.transpose(flat.order)
    return x.reshape(parsed.shape)


def _fit(x: Traced, values: Array, reduce: str) -> list[Traced]:
    """Both in one type, which is that of x unless x takes the type that it meets."""
    given = lift(values)
    both = unify(x, given)
    if x._weak or both[0].dtype is x.dtype:
        return both
    if x.dtype is DType.bool or (x.dtype not in FLOATS and given.dtype in FLOATS):
        raise ShapeError(f"values of {given.dtype} do not fit an array of {x.dtype}: use astype")
    if reduce in ("amax", "amin") and x.dtype in INTEGERS:
        # Wrapping would change which is the larger.
        room, own = INTEGERS[x.dtype], INTEGERS[given.dtype]
        given = maximum(given, max(room.start, own.start))
        given = minimum(given, min(room.stop, own.stop) - 1)
    return [x, given._convert(x.dtype)]


def update(x: Traced, key: Any, values: Array, reduce: str, user: str) -> Traced:
    """x, with `values` combined into `x[key]`."""
    x, given = _fit(x, values, reduce)
    if x.dtype is DType.bool and reduce != "assign":
        counts = update(x.astype(DType.int32), key, given, reduce, user)
        return counts != 0
    parsed = _Key.parse(x, key)
    while given.ndim > len(parsed.shape) and given.shape[0] == 1:
        given = given.reshape(given.shape[1:])
    pairs = zip(reversed(given.shape), reversed(parsed.shape), strict=False)
    if given.ndim > len(parsed.shape) or any(own not in (1, size) for own, size in pairs):
        raise ShapeError(f"{user}: values of shape {given.shape} do not fit {parsed.shape}")
    given = broadcast_to(given, parsed.shape)
    if not parsed.has_arrays:
        ranges = parsed.ranges
        given = given.reshape([len(part) for part in ranges])
        if reduce != "assign":
            given = _COMBINERS[reduce](take_window(x, ranges), given)
        starts = [part.start if part else 0 for part in ranges]
        steps = [part.step if len(part) > 1 else 1 for part in ranges]
        return _like(x, "place", given, x, *starts, steps=steps)
    flat = _Flat(x, parsed, user)
    given = given.reshape([flat.picked[dim] for dim in flat.order])
    if flat.order != sorted(flat.order):
        given = given.transpose([flat.order.index(dim) for dim in range(given.ndim)])
    result = _like(x, "scatter_or_drop", flat.x, flat.index, given, axis=flat.axis, reduce=reduce)
    return result.reshape(x.shape)


class At:
    """`x.at[key]`, whose methods give a new array in which `x[key]` has changed.

    An element that the key names several times gets each of its values, in their order.
    """

    def __init__(self, x: Traced, key: tuple[Any, ...] = ()) -> None:
        self._x, self._key = x, key

    def __getitem__(self, key: Any) -> "At":
        if self._key:
            raise IndexError("`.at` takes one pair of brackets: write x.at[i, j]")
        return At(self._x, (key,))

    def _update(self, values: Array, reduce: str, name: str) -> Traced:
        if not self._key:
            raise IndexError(f"`.at` needs an index: write x.at[i].{name}(values)")
        return update(self._x, self._key[0], values, reduce, f"at.{name}")

    def set(self, values: Array) -> Traced:
        """With `values` in their place."""
        return self._update(values, "assign", "set")

    def add(self, values: Array) -> Traced:
        """With `values` added."""
        return self._update(values, "add", "add")

    def max(self, values: Array) -> Traced:
        """With the larger of each element and its values."""
        return self._update(values, "amax", "max")

    def min(self, values: Array) -> Traced:
        """With the smaller of each element and its values."""
        return self._update(values, "amin", "min")


@operation
def take(x: Array, indices: Array, axis: int | None = None) -> Traced:
    """The slices of x at `indices`, whose dimensions replace `axis`. None takes x as one row."""
    x = lift_along(x, axis)
    (dim,) = wrap_axes(axis or 0, x.ndim)
    (checked,) = emit("check_index", [_as_index(indices), x], axis=dim, user="take")
    checked = checked.reshape((1,) * dim + checked.shape + (1,) * (x.ndim - dim - 1))
    return _like(x, "gather_or_zero", x, checked, axis=dim)


@operation
def take_along_axis(x: Array, indices: Array, axis: int | None = -1) -> Traced:
    """The elements of x at `indices`, which has its rank and broadcasts along the other axes."""
    x = lift_along(x, axis)
    (dim,) = wrap_axes(axis or 0, x.ndim)
    return _like(x, "take_along_axis", x, _as_index(indices), axis=dim)


@operation
def embedding(ids: Array, weight: Array, padding_idx: int | None = None) -> Traced:
    """The row of `weight` for each id, which must not be negative.

    As in Paddle, the id `padding_idx` gives zeros, whatever its row holds, and no gradient.
    """
    weight = lift(weight)
    if weight.dtype not in FLOATS:
        raise UnsupportedError(f"embedding takes a weight of floats, not {weight.dtype}: use take")
    if padding_idx is not None and weight.ndim == 2:
        if not -len(weight) <= padding_idx < len(weight):
            raise ShapeError(f"padding_idx {padding_idx} is out of range for {len(weight)} rows")
        padding_idx %= len(weight)
    return _like(weight, "embedding", _as_index(ids), weight, padding_idx=padding_idx)

"""Views, copies, conversions and tensors made from nothing."""

import itertools
from collections.abc import Sequence
from typing import Any

import scull
from scull import Traced
from scull._partition import Kind
from scull.torch._lowerings.table import Array, Types, axes, constant, lowers

# Each piece is a loop of its own, so compiling many costs more than it saves.
_MAX_PIECES = 8


def _along(x: Traced, dim: int, index: int | slice) -> Array:
    return x[(slice(None),) * (dim % x.ndim) + (index,)]


@lowers("alias detach", Types.ANY, Kind.VIEW)
@lowers("clone", Types.ANY, Kind.COPY)
@lowers("_to_copy prims::convert_element_type", Types.ANY, Kind.COPY, rounds=True)
def _same(x: Traced) -> Array:
    return x


@lowers("view _unsafe_view", Types.ANY, Kind.VIEW)
def _view(x: Traced, shape: Sequence[int]) -> Array:
    return x.reshape(tuple(shape))


@lowers("permute", Types.ANY, Kind.VIEW)
def _permute(x: Traced, dims: Sequence[int]) -> Array:
    return scull.transpose(x, tuple(d % x.ndim for d in dims))


@lowers("transpose.int t", Types.ANY, Kind.VIEW)
def _transpose(x: Traced, first: int = 0, second: int = -1) -> Array:
    if x.ndim < 2:
        return x
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return _permute(x, order)


@lowers("unsqueeze", Types.ANY, Kind.VIEW)
def _unsqueeze(x: Traced, dim: int) -> Array:
    return scull.expand_dims(x, dim)


@lowers("squeeze squeeze.dim squeeze.dims", Types.ANY, Kind.VIEW)
def _squeeze(x: Traced, dims: int | Sequence[int] | None = None) -> Array:
    return x if dims == () else scull.squeeze(x, tuple(d for d in axes(x, dims) if x.shape[d] == 1))


@lowers("expand", Types.ANY, Kind.VIEW)
def _expand(x: Traced, shape: Sequence[int]) -> Array:
    sizes = (x.shape[d - len(shape)] if size == -1 else size for d, size in enumerate(shape))
    return scull.broadcast_to(x, tuple(sizes))


@lowers("slice.Tensor", Types.ANY, Kind.VIEW)
def _slice(x: Traced, dim: int, start: int | None, end: int | None, step: int) -> Array:
    return _along(x, dim, slice(*slice(start, end, step).indices(x.shape[dim])))


@lowers("select.int", Types.ANY, Kind.VIEW)
def _select(x: Traced, dim: int, index: int) -> Array:
    return _along(x, dim, index)


@lowers("split.Tensor", Types.ANY, Kind.VIEW)
def _split(x: Traced, size: int, dim: int) -> list[Traced]:
    return [_slice(x, dim, start, start + size, 1) for start in range(0, x.shape[dim], size)]


@lowers("split_with_sizes", Types.ANY, Kind.VIEW)
def _split_with_sizes(x: Traced, sizes: Sequence[int], dim: int) -> list[Traced]:
    edges = itertools.accumulate(sizes, initial=0)
    return [_slice(x, dim, start, end, 1) for start, end in itertools.pairwise(edges)]


@lowers("copy", Types.ANY, Kind.COPY, rounds=True)
def _copy(x: Traced, source: Traced) -> Array:
    return scull.broadcast_to(source.reshape(source.shape[max(0, source.ndim - x.ndim) :]), x.shape)


def _unless_few(arguments: dict[str, Any]) -> str | None:
    tensors = arguments["tensors"]
    if len(tensors) > _MAX_PIECES:
        return f"it joins more than {_MAX_PIECES} tensors"
    return "its tensors differ in rank" if len({x.ndim for x in tensors}) > 1 else None


@lowers("cat", Types.ANY, Kind.COPY, refuse=_unless_few)
def _concatenate(tensors: Sequence[Traced], dim: int) -> Array:
    return scull.concatenate(list(tensors), axis=dim)


@lowers("stack", Types.ANY, Kind.COPY, refuse=_unless_few)
def _stack(tensors: Sequence[Traced], dim: int) -> Array:
    return scull.stack(list(tensors), axis=dim)


@lowers("flip", Types.ANY, Kind.COPY)
def _flip(x: Traced, dims: Sequence[int]) -> Array:
    return scull.flip(x, axes(x, dims)) if dims and x.ndim else x


@lowers(
    "slice_backward",
    Types.FLOAT,
    Kind.COPY,
    refuse=lambda a: None if isinstance(a["step"], int) and a["step"] == 1 else "it has a step",
)
def _slice_backward(grad: Traced, shape: Sequence[int], dim: int, start: int, end: int) -> Array:
    start, end, _ = slice(start, end).indices(shape[dim])
    widths = [(0, 0)] * len(shape)
    widths[dim] = (start, shape[dim] - end)
    return scull.pad(grad, widths)


@lowers("select_backward", Types.FLOAT, Kind.COPY)
def _select_backward(grad: Traced, shape: Sequence[int], dim: int, index: int) -> Array:
    start = index % shape[dim]
    return _slice_backward(scull.expand_dims(grad, dim), shape, dim, start, start + 1)


@lowers("full", Types.ANY, Kind.FILL, rounds=True)
def _full(shape: Sequence[int], value: Traced) -> Array:
    return scull.broadcast_to(value, tuple(shape))


@lowers("scalar_tensor", Types.ANY, Kind.FILL, rounds=True)
def _scalar(value: Traced) -> Array:
    return value


@lowers("zeros", Types.ANY, Kind.FILL)
def _zeros(shape: Sequence[int], dtype: Any) -> Array:
    return constant(0, dtype, shape)


@lowers("ones", Types.ANY, Kind.FILL)
def _ones(shape: Sequence[int], dtype: Any) -> Array:
    return constant(1, dtype, shape)


@lowers("full_like fill.Scalar", Types.ANY, Kind.COPY, rounds=True)
def _full_like(x: Traced, value: Traced) -> Array:
    return _full(x.shape, value)


@lowers("zeros_like", Types.ANY, Kind.COPY)
def _zeros_like(x: Traced) -> Array:
    return _zeros(x.shape, x.dtype)


@lowers("ones_like", Types.ANY, Kind.COPY)
def _ones_like(x: Traced) -> Array:
    return _ones(x.shape, x.dtype)

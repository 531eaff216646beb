"""Views, copies, conversions and tensors made from nothing."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import scull
from scull import Traced
from scull._partition import Kind

from .table import Array, Types, along, axes, constant, lowers

# More take Scull two passes over memory, and PyTorch one.
_MAX_PIECES = 32

views = functools.partial(lowers, types=Types.ANY, kind=Kind.VIEW)
copies = functools.partial(lowers, types=Types.ANY, kind=Kind.COPY)
fills = functools.partial(lowers, types=Types.ANY, kind=Kind.FILL)

views("alias detach")(lambda x: x)
views("view _unsafe_view", "reshape")(scull.reshape)
views("permute", "transpose")(lambda x, dims: scull.transpose(x, dims))
views("unsqueeze", "expand_dims")(scull.expand_dims)
copies("clone")(lambda x: x)
copies("_to_copy prims::convert_element_type", "cast", rounds=True)(lambda x: x)
copies("zeros_like")(lambda x: constant(0, x.dtype, x.shape))
copies("ones_like")(lambda x: constant(1, x.dtype, x.shape))
copies("full_like fill.Scalar", rounds=True)(lambda x, value: scull.broadcast_to(value, x.shape))
fills("zeros")(lambda shape, dtype: constant(0, dtype, shape))
fills("ones")(lambda shape, dtype: constant(1, dtype, shape))
fills("full", rounds=True)(lambda shape, value: scull.broadcast_to(value, shape))
fills("scalar_tensor", rounds=True)(lambda value: value)
copies("new_zeros")(lambda x, shape: constant(0, x.dtype, shape))
copies("new_ones")(lambda x, shape: constant(1, x.dtype, shape))
copies("new_full", rounds=True)(lambda _, shape, value: scull.broadcast_to(value, shape))


def _unless_whole(arguments: dict[str, Any]) -> str | None:
    """The count of floats depends on how PyTorch rounds."""
    bounds = (arguments.get(name, 0) for name in ("start", "end", "step"))
    return (
        "it counts in floats" if any("float" in type(x).__name__.lower() for x in bounds) else None
    )


@fills("arange.start_step", "iota", types=Types.NUMBER, refuse=_unless_whole)
def _arange(start: int, end: int, step: int) -> Array:
    return scull.arange(len(range(start, end, step)), dtype=scull.int64) * step + start


fills("arange.start", "iota", refuse=_unless_whole)(lambda start, end: _arange(start, end, 1))
fills("arange", "iota", refuse=_unless_whole)(lambda end: _arange(0, end, 1))


@views("transpose.int t", "transpose")
def _transpose(x: Traced, first: int = 0, second: int = -1) -> Array:
    if x.ndim < 2:
        return x
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return scull.transpose(x, order)


@views("squeeze squeeze.dim squeeze.dims", "reshape")
def _squeeze(x: Traced, dims: int | Sequence[int] | None = None) -> Array:
    return x if dims == () else scull.squeeze(x, tuple(d for d in axes(x, dims) if x.shape[d] == 1))


@views("expand", "broadcast_to")
def _expand(x: Traced, shape: Sequence[int]) -> Array:
    sizes = (x.shape[d - len(shape)] if size == -1 else size for d, size in enumerate(shape))
    return scull.broadcast_to(x, tuple(sizes))


@views("select.int", "window")
def _select(x: Traced, dim: int, index: int | slice) -> Array:
    return x[along(dim, x, index)]


@views("slice.Tensor", "window")
def _slice(x: Traced, dim: int, start: int | None, end: int | None, step: int) -> Array:
    return _select(x, dim, slice(start, end, step))


@views("split.Tensor", "window")
def _split(x: Traced, size: int, dim: int) -> list[Traced]:
    return [_slice(x, dim, start, start + size, 1) for start in range(0, x.shape[dim], size)]


@views("split_with_sizes", "window")
def _split_with_sizes(x: Traced, sizes: Sequence[int], dim: int) -> list[Traced]:
    edges = itertools.accumulate(sizes, initial=0)
    return [_slice(x, dim, start, end, 1) for start, end in itertools.pairwise(edges)]


@views("unbind.int", "window")
def _unbind(x: Traced, dim: int) -> list[Traced]:
    return [_select(x, dim, index) for index in range(x.shape[dim])]


@copies("repeat", "broadcast_to")
def _repeat(x: Traced, counts: Sequence[int]) -> Array:
    pairs = list(zip(counts, (1,) * (len(counts) - x.ndim) + x.shape, strict=True))
    spread = x.reshape([n for _, size in pairs for n in (1, size)])
    tiles = scull.broadcast_to(spread, [n for pair in pairs for n in pair])
    return tiles.reshape([count * size for count, size in pairs])


@copies("constant_pad_nd", "place", rounds=True)
def _pad(x: Traced, ends: Sequence[int], value: Traced) -> Array:
    widths = [(0, 0)] * (x.ndim - len(ends) // 2) + [*zip(ends[-2::-2], ends[::-2], strict=True)]
    added = [(max(low, 0), max(high, 0)) for low, high in widths]
    padded = scull.pad(x, added, constant_values=value) if x.ndim else x
    return padded[tuple(slice(max(-low, 0), min(high, 0) or None) for low, high in widths)]


@copies("copy", "broadcast_to", rounds=True)
def _copy(x: Traced, source: Traced) -> Array:
    return scull.broadcast_to(source.reshape(source.shape[max(0, source.ndim - x.ndim) :]), x.shape)


def _unless_few(arguments: dict[str, Any]) -> str | None:
    tensors = arguments["tensors"]
    if len(tensors) > _MAX_PIECES:
        return f"it joins more than {_MAX_PIECES} tensors"
    return "its tensors differ in rank" if len({x.ndim for x in tensors}) > 1 else None


copies("cat", "concat", refuse=_unless_few)(scull.concatenate)
copies("stack", "concat", refuse=_unless_few)(scull.stack)


@copies("flip", "window")
def _flip(x: Traced, dims: Sequence[int]) -> Array:
    return scull.flip(x, axes(x, dims)) if dims and x.ndim else x


@copies("slice_scatter", "place")
def _slice_scatter(
    x: Traced, part: Traced, dim: int, start: int | None, end: int | None, step: int
) -> Array:
    return x.at[along(dim, x, slice(start, end, step))].set(part)


@copies("select_scatter", "place")
def _select_scatter(x: Traced, part: Traced, dim: int, index: int) -> Array:
    return x.at[along(dim, x, index)].set(part)


@copies("slice_backward", "place", types=Types.FLOAT, arity=6)
def _slice_backward(grad: Traced, shape: Sequence[int], *where: Any) -> Array:
    return _slice_scatter(constant(0, grad.dtype, shape), grad, *where)


@copies("select_backward", "place", types=Types.FLOAT)
def _select_backward(grad: Traced, shape: Sequence[int], dim: int, index: int) -> Array:
    return _select_scatter(constant(0, grad.dtype, shape), grad, dim, index)

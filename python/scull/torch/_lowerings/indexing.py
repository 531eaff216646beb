"""Gathers, scatters, sorts and running sums."""

import functools
from collections.abc import Sequence
from typing import Any

import scull
from scull import Traced
from scull._partition import Kind
from scull._tracing import emit

from .table import Array, Types, along, constant, lowers

Key = Sequence[Traced | None]

indexes = functools.partial(lowers, types=Types.ANY, keeps=("index", "indices"), is_for_cpu=True)
picks = functools.partial(indexes, op="gather_or_zero", kind=Kind.VIEW)
orders = functools.partial(lowers, types=Types.FIRST, rounds=True, is_for_cpu=True)

_REDUCTIONS = {"sum": "add", "amax": "amax", "amin": "amin"}


def _check(index: Traced, x: Traced, dim: int, user: str) -> Traced:
    """Unlike brackets, these ops do not count from the end."""
    return emit("check_index", [index, x], axis=dim, from_end=False, user=user)[0]


def _at_least_1d(*tensors: Traced) -> list[Traced]:
    return [x if x.ndim else x.reshape((1,)) for x in tensors]


@indexes("embedding", "embedding")
def _embedding(weight: Traced, ids: Traced) -> Array:
    return emit("gather_or_zero", [weight, _check(ids, weight, 0, "embedding")[..., None]], axis=0)[
        0
    ]


@indexes(
    "embedding_dense_backward",
    "embedding_grad",
    refuse=lambda a: "it scales by frequency" if a["scale_grad_by_freq"] else None,
)
def _embedding_backward(grad: Traced, ids: Traced, rows: int, padding: int) -> Array:
    like = constant(0, grad.dtype, (rows, grad.shape[-1]))
    return emit("embedding_grad", [ids, like, grad], padding_idx=padding)[0]


@indexes("index_select", "index_select")
def _index_select(x: Traced, dim: int, index: Traced) -> Array:
    rows, index = _at_least_1d(x, index)
    picked = scull.take(rows, _check(index, rows, dim % rows.ndim, "index_select"), dim)
    return picked if x.ndim else picked.reshape(())


def _update_slices(x: Traced, dim: int, index: Traced, source: Traced, how: str) -> Array:
    rows, index, source = _at_least_1d(x, index, source)
    key = along(dim, rows, _check(index, rows, dim % rows.ndim, f"index_{how}"))
    at = rows.at[key]
    return (at.add(source) if how == "add" else at.set(source)).reshape(x.shape)


def _unless_alike(arguments: dict[str, Any]) -> str | None:
    """Eager mode then raises its error, which tracing has not."""
    x, source = arguments["self"], arguments["source"]
    dim = arguments["dim"] % max(x.ndim, 1)
    rest, given = ((*each.shape[:dim], *each.shape[dim + 1 :]) for each in (x, source))
    is_alike = rest == given and max(x.ndim, 1) == max(source.ndim, 1)
    return None if is_alike else "its tensors differ in shape"


@indexes("index_add", "scatter_or_drop", types=Types.NUMBER, refuse=_unless_alike)
def _index_add(x: Traced, dim: int, index: Traced, source: Traced, alpha: float) -> Array:
    scaled = source if alpha == 1 else source * constant(alpha, x.dtype)
    return _update_slices(x, dim, index, scaled, "add")


@indexes("index_copy", "scatter_or_drop")
def _index_copy(x: Traced, dim: int, index: Traced, source: Traced) -> Array:
    return _update_slices(x, dim, index, source, "copy")


@indexes("index_fill.int_Scalar index_fill.int_Tensor", "scatter_or_drop", rounds=True)
def _index_fill(x: Traced, dim: int, index: Traced, value: Traced) -> Array:
    (rows,) = _at_least_1d(x)
    return rows.at[along(dim, rows, index)].set(value).reshape(x.shape)


def _covered(x: Traced, dim: int, index: Traced) -> tuple[slice, ...]:
    """Along the other dimensions an index may be shorter than x, and is not stretched."""
    return tuple(slice(None if d == dim % x.ndim else n) for d, n in enumerate(index.shape))


@indexes("gather", "take_along_axis")
def _gather(x: Traced, dim: int, index: Traced) -> Array:
    rows, chosen = _at_least_1d(x, index)
    chosen = _check(chosen, rows, dim % rows.ndim, "gather")
    part = rows[_covered(rows, dim, chosen)]
    return emit("gather_or_zero", [part, chosen], axis=dim % rows.ndim)[0].reshape(index.shape)


def _scatter(
    x: Traced, dim: int, index: Traced, source: Traced, reduce: str, includes_x: bool = True
) -> Array:
    rows, index = _at_least_1d(x, index)
    index, covered = _check(index, rows, dim % rows.ndim, "scatter"), _covered(rows, dim, index)
    values = source[tuple(map(slice, index.shape))] if source.ndim else source
    settings: dict[str, Any] = {"axis": dim, "reduce": reduce, "include_self": includes_x}
    (part,) = emit("put_along_axis", [rows[covered], index, values], **settings)
    return (part if part.shape == rows.shape else rows.at[covered].set(part)).reshape(x.shape)


@indexes("scatter.src scatter.value", "put_along_axis")
def _scatter_values(x: Traced, dim: int, index: Traced, source: Traced) -> Array:
    return _scatter(x, dim, index, source, "assign")


@indexes("scatter_add", "put_along_axis", types=Types.NUMBER)
def _scatter_add(x: Traced, dim: int, index: Traced, source: Traced) -> Array:
    return _scatter(x, dim, index, source, "add")


@indexes(
    "scatter_reduce.two",
    "put_along_axis",
    types=Types.NUMBER,
    refuse=lambda a: None if a["reduce"] in _REDUCTIONS else f"it takes the {a['reduce']}",
)
def _scatter_reduce(
    x: Traced, dim: int, index: Traced, source: Traced, reduce: str, includes_x: bool
) -> Array:
    return _scatter(x, dim, index, source, _REDUCTIONS[reduce], includes_x)


def _has_masks(arguments: dict[str, Any]) -> bool:
    return any(x is not None and x.element_size() == 1 for x in arguments["indices"])


def _unless_positions(arguments: dict[str, Any]) -> str | None:
    return "a mask picks its elements" if _has_masks(arguments) else None


def _unless_positions_or_fill(arguments: dict[str, Any]) -> str | None:
    is_fill = len(arguments["indices"]) == 1 and arguments["values"].ndim == 0
    return None if is_fill else _unless_positions(arguments)


def _to_key(indices: Key) -> tuple[Any, ...]:
    return tuple(slice(None) if each is None else each for each in indices)


@indexes("index.Tensor _unsafe_index.Tensor", "gather_or_zero", refuse=_unless_positions)
def _index(x: Traced, indices: Key) -> Array:
    return x[_to_key(indices)]


@indexes("index_put _unsafe_index_put", "scatter_or_drop", refuse=_unless_positions_or_fill)
def _index_put(x: Traced, indices: Key, values: Traced, accumulates: bool) -> Array:
    if (mask := indices[0]) is not None and mask.dtype in (scull.bool_, scull.uint8):
        mask = mask.astype(scull.bool_).reshape(mask.shape + (1,) * (x.ndim - mask.ndim))
        total = (x | values if x.dtype is scull.bool_ else x + values) if accumulates else values
        return scull.where(mask, total, x)
    at = x.at[_to_key(indices)]
    return at.add(values) if accumulates else at.set(values)


def _unless_whole(arguments: dict[str, Any]) -> str | None:
    x = arguments["self"]
    if arguments["storage_offset"] is not None:
        return "it counts from the start of its tensor's memory"
    numbers = (*x.shape, *arguments["size"], *arguments["stride"])
    if not all(isinstance(n, int) for n in (*numbers, x.untyped_storage().nbytes())):
        return "its sizes change"
    is_whole = x.is_contiguous() and x.untyped_storage().nbytes() == x.numel() * x.element_size()
    return None if is_whole else "it may reach memory outside its tensor"


def _count(shape: Sequence[int], strides: Sequence[int]) -> Array:
    """The position of each element of a strided view."""
    position = scull.zeros((), scull.int64)
    for size, stride in zip(shape, strides, strict=True):
        position = position[..., None] + scull.arange(size, dtype=scull.int64) * stride
    return position


@picks("as_strided", refuse=_unless_whole)
def _as_strided(x: Traced, shape: Sequence[int], strides: Sequence[int]) -> Array:
    return x.reshape((-1,))[_count(shape, strides)]


def _with_last(x: Traced, *dims: int) -> list[int]:
    last = [dim % x.ndim for dim in dims]
    return [dim for dim in range(x.ndim) if dim not in last] + last


@picks("diagonal")
def _diagonal(x: Traced, offset: int, first: int, second: int) -> Array:
    planes = scull.transpose(x, _with_last(x, first, second))
    top, left = max(-offset, 0), max(offset, 0)
    steps = scull.arange(min(x.shape[first] - top, x.shape[second] - left), dtype=scull.int64)
    return planes[..., steps + top, steps + left]


@picks("unfold")
def _unfold(x: Traced, dim: int, size: int, step: int) -> Array:
    if not x.ndim:
        return x.reshape((1,))
    positions = _count(((x.shape[dim] - size) // step + 1, size), (step, 1))
    windows = x[along(dim, x, positions)]
    return scull.transpose(windows, _with_last(windows, dim % x.ndim + 1))


@indexes("diagonal_scatter", "scatter_or_drop")
def _diagonal_scatter(x: Traced, part: Traced, offset: int, first: int, second: int) -> Array:
    steps = scull.arange(part.shape[-1], dtype=scull.int64)
    order = _with_last(x, first, second)
    at = scull.transpose(x, order).at[..., steps + max(-offset, 0), steps + max(offset, 0)]
    return scull.transpose(at.set(part), [order.index(dim) for dim in range(x.ndim)])


def _unless_ranked(arguments: dict[str, Any]) -> str | None:
    return None if arguments["self"].ndim else "its tensor has no dimension"


@lowers("cumsum", "cumsum", types=Types.NUMBER, is_for_cpu=True)
def _cumsum(x: Traced, dim: int) -> Array:
    return scull.cumsum(x, dim, x.dtype) if x.ndim else x


@orders("argmax", "argmax", refuse=_unless_ranked, is_for_cpu=False)
def _argmax(x: Traced, dim: int | None, keepdim: bool) -> Array:
    return scull.argmax(x, dim, keepdims=keepdim)


@orders("argmin", "argmin", refuse=_unless_ranked, is_for_cpu=False)
def _argmin(x: Traced, dim: int | None, keepdim: bool) -> Array:
    return scull.argmin(x, dim, keepdims=keepdim)


@orders("max.dim", refuse=_unless_ranked, is_for_cpu=False)
def _max(x: Traced, dim: int, keepdim: bool) -> Any:
    return scull.max(x, axis=dim, keepdims=keepdim), _argmax(x, dim, keepdim)


@orders("min.dim", refuse=_unless_ranked, is_for_cpu=False)
def _min(x: Traced, dim: int, keepdim: bool) -> Any:
    return scull.min(x, axis=dim, keepdims=keepdim), _argmin(x, dim, keepdim)


@orders("sort.stable", "argsort", refuse=_unless_ranked)
def _sort(x: Traced, _: bool | None, dim: int, descending: bool) -> Any:
    return emit("argsort", [x], axis=dim, descending=descending)


@orders("sort", "argsort", refuse=_unless_ranked)
def _sort_in_any_way(x: Traced, dim: int, descending: bool) -> Any:
    return _sort(x, False, dim, descending)


@orders("topk", "topk", refuse=_unless_ranked)
def _topk(x: Traced, k: int, dim: int, largest: bool) -> Any:
    return scull.top_k(x, k, dim, largest=largest)

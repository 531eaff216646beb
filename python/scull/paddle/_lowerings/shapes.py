"""Ops that move elements and leave their values alone."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import scull

from .._program import Op
from .rules import Array, ints, library, rule


@rule("reshape", op="reshape", known=[1], view=True, folds=True)
def _reshape(op: Op, x: Array, shape: Array) -> Array:
    # A 0 copies the operand's size, unless the operand is empty.
    copies = 0 not in x.shape
    return x.reshape(
        tuple(x.shape[i] if copies and not n else n for i, n in enumerate(ints(shape)))
    )


@rule("flatten", op="reshape", view=True)
def _flatten(op: Op, x: Array) -> Array:
    shape = x.shape or (1,)
    start, stop = op["start_axis"] % len(shape), op["stop_axis"] % len(shape) + 1
    return x.reshape((*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


def _without(x: Array, axes: Sequence[int]) -> Array:
    return library(x).squeeze(x, tuple(axes)) if axes else x


@rule("squeeze", op="reshape", known=[1], view=True, folds=True)
def _squeeze(op: Op, x: Array, axes: Array) -> Array:
    named = {axis % max(x.ndim, 1) for axis in ints(axes)}
    return _without(x, [i for i, n in enumerate(x.shape) if n == 1 and (not named or i in named)])


@rule("unsqueeze", op="reshape", known=[1], view=True, folds=True)
def _unsqueeze(op: Op, x: Array, axes: Array) -> Array:
    # Each axis counts in the result of the one before, unlike NumPy's.
    for axis in ints(axes):
        x = library(x).expand_dims(x, axis)
    return x


@rule("transpose", op="transpose", view=True)
def _transpose(op: Op, x: Array) -> Array:
    return scull.transpose(x, [axis % x.ndim for axis in op["perm"]])


@rule("expand", op="broadcast_to", known=[1], view=True)
def _expand(op: Op, x: Array, shape: Array) -> Array:
    sizes = ints(shape)
    kept = (1,) * (len(sizes) - x.ndim) + tuple(x.shape)
    return scull.broadcast_to(x, tuple(k if n < 0 else n for n, k in zip(sizes, kept, strict=True)))


@rule("expand_as", op="broadcast_to", shapes=[1])
def _expand_as(op: Op, x: Array, like: Array) -> Array:
    return scull.broadcast_to(x, tuple(op["target_shape"] if like is None else like.shape))


@rule("tile", known=[1])
def _tile(op: Op, x: Array, repeats: Array) -> Array:
    counts = [1] * (x.ndim - len(ints(repeats))) + ints(repeats)
    pairs = list(zip(counts, (1,) * (len(counts) - x.ndim) + tuple(x.shape), strict=True))
    x = x.reshape(tuple(n for _, size in pairs for n in (1, size)))
    x = scull.broadcast_to(x, tuple(n for pair in pairs for n in pair))
    return x.reshape(tuple(count * size for count, size in pairs))


@rule("flip", op="slice")
def _flip(op: Op, x: Array) -> Array:
    return scull.flip(x, tuple(op["axis"])) if x.ndim and op["axis"] else x


def _cut(x: Array, cuts: dict[int, slice]) -> Array:
    by_axis = {axis % x.ndim: cut for axis, cut in cuts.items()}
    return x[tuple(by_axis.get(axis, slice(None)) for axis in range(x.ndim))] if cuts else x


@rule("slice", op="slice", known=[1, 2], view=True, folds=True)
def _slice(op: Op, x: Array, starts: Array, ends: Array) -> Array:
    cuts = dict(zip(op["axes"], map(slice, ints(starts), ints(ends)), strict=True))
    for axis in op["decrease_axis"]:
        # An index of -1 may come with an end of 0.
        if axis in cuts and cuts[axis].start == -1:
            cuts[axis] = slice(-1, None)
    return _without(_cut(x, cuts), op["decrease_axis"])


@rule("strided_slice", op="slice", known=[1, 2, 3], view=True, folds=True)
def _strided_slice(op: Op, x: Array, starts: Array, ends: Array, steps: Array) -> Array:
    cuts = map(slice, ints(starts), ints(ends), ints(steps))
    return _cut(x, dict(zip(op["axes"], cuts, strict=True)))


def _pieces(x: Array, sizes: Sequence[int], axis: int) -> list[Array]:
    return [_cut(x, {axis: slice(*ends)}) for ends in pairwise(accumulate(sizes, initial=0))]


@rule("split", op="slice", known=[1, 2])
def _split(op: Op, x: Array, sections: Array, axis: Array) -> list[Array]:
    sizes, (along,) = ints(sections), ints(axis)
    rest = x.shape[along] - sum(n for n in sizes if n >= 0)
    if rest < 0 or (rest and -1 not in sizes):
        raise scull.ShapeError(f"split: the sections {sizes} do not add up to {x.shape[along]}")
    return _pieces(x, [rest if n < 0 else n for n in sizes], along)


@rule("split_with_num", op="slice", known=[1])
def _split_evenly(op: Op, x: Array, axis: Array) -> list[Array]:
    (along,), count = ints(axis), op["num"]
    if x.shape[along] % count:
        raise scull.ShapeError(f"split: {x.shape[along]} is not a multiple of {count}")
    return _pieces(x, [x.shape[along] // count] * count, along)


@rule("unbind", op="slice", view=True)
def _unbind(op: Op, x: Array) -> list[Array]:
    axis = op["axis"]
    return [_without(piece, [axis]) for piece in _pieces(x, [1] * x.shape[axis], axis)]


@rule("concat", op="concat", known=[1], folds=True)
def _concat(op: Op, parts: list[Array], axis: Array) -> Array:
    return library(*parts).concatenate(parts, axis=ints(axis)[0])


@rule("stack", op="concat", folds=True)
def _stack(op: Op, parts: list[Array]) -> Array:
    return library(*parts).stack(parts, axis=op["axis"])


def _crops(op: Op) -> str | None:
    return "a width is negative" if min(op["paddings"], default=0) < 0 else None


@rule("pad", op="pad", known=[1], refuse=_crops)
def _pad(op: Op, x: Array, value: Array) -> Array:
    widths = list(zip(op["paddings"][::2], op["paddings"][1::2], strict=True))
    return scull.pad(x, widths, constant_values=value.item())


@rule("tril", "triu")
def _triangle(op: Op, x: Array) -> Array:
    rows, columns = (scull.arange(n, dtype=scull.int64) for n in x.shape[-2:])
    offset = columns - scull.expand_dims(rows, 1)
    kept = offset <= op["diagonal"] if op.name == "tril" else offset >= op["diagonal"]
    return scull.where(kept, x, scull.zeros_like(x))

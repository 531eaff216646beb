"""Reductions."""

from collections.abc import Callable
from typing import Any

import scull

from .._program import FLOATS, NUMBERS, Op
from .rules import Array, cast, ints, rule


def reduced_axes(x: Array, axes: Any) -> tuple[int, ...] | None:
    # No axes means all of them, and a tensor of rank 0 accepts axis 0 and -1.
    return None if axes is None or not x.ndim else tuple(ints(axes)) or None


def _reduce(reduction: Callable[..., Array], op: Op, x: Array, axes: Any) -> Array:
    axis = None if op.attributes.get("reduce_all") else reduced_axes(x, axes)
    return reduction(x, axis=axis, keepdims=op["keepdim"])


@rule("sum", op="reduce_sum", known=[1])
def _sum(op: Op, x: Array, axes: Array) -> Array:
    # The terms are converted before they are added, which is how a mask gets counted.
    dtype = op.writes[0].dtype
    return _reduce(scull.sum, op, x if dtype == op.reads[0].dtype else cast(x, dtype), axes)


@rule("mean", op="reduce_mean", dtypes=FLOATS, known=[1])
def _mean(op: Op, x: Array, axes: Array) -> Array:
    return _reduce(scull.mean, op, x, axes)


@rule("mean_all", op="reduce_mean", dtypes=FLOATS)
def _mean_all(op: Op, x: Array) -> Array:
    return scull.mean(x)


def of_nothing(op: Op) -> str | None:
    return "its operand is empty" if 0 in op.reads[0].shape else None


@rule("max", op="reduce_max", dtypes=NUMBERS, known=[1], refuse=of_nothing)
@rule("min", op="reduce_min", dtypes=NUMBERS, known=[1], refuse=of_nothing)
def _extreme(op: Op, x: Array, axes: Array) -> Array:
    return _reduce(scull.max if op.name.endswith("max") else scull.min, op, x, axes)


@rule("amax", op="reduce_max", dtypes=NUMBERS, refuse=of_nothing)
@rule("amin", op="reduce_min", dtypes=NUMBERS, refuse=of_nothing)
def _extreme_by_attribute(op: Op, x: Array) -> Array:
    return _extreme(op, x, op["axis"])


@rule("any", "all", dtypes=["bool"])
def _truth(op: Op, x: Array) -> Array:
    return _reduce(scull.any if op.name == "any" else scull.all, op, x, op["axis"])


@rule("logsumexp", op="logsumexp", dtypes=FLOATS, refuse=of_nothing)
def _logsumexp(op: Op, x: Array) -> Array:
    return _reduce(scull.logsumexp, op, x, op["axis"])

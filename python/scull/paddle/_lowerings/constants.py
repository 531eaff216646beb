"""Ops whose results depend on nothing but attributes and shapes."""

import math
from collections.abc import Sequence

import numpy as np

import scull

from .._program import INTEGERS, Op
from .rules import Array, ints, numpy_dtype, rule


def _array(op: Op, numbers: Sequence[float]) -> Array:
    dtype = numpy_dtype(op.writes[0].dtype)
    if dtype.kind == "i":
        # PIR holds every number as a double, which rounds the largest int64 up and out of range.
        limits = np.iinfo(dtype)
        numbers = [int(min(max(number, limits.min), limits.max)) for number in numbers]
    return np.array(numbers, dtype)


def _filled(op: Op, shape: Sequence[int], number: float) -> Array:
    return np.broadcast_to(_array(op, [number]).reshape(()), shape)


@rule("full", constant=True)
def _full(op: Op) -> Array:
    return _filled(op, op["shape"], op["value"])


@rule("full_like", constant=True, shapes=[0], known=[1])
def _full_like(op: Op, like: Array, value: Array) -> Array:
    return _filled(op, like.shape, value.item())


@rule("full_batch_size_like", constant=True, shapes=[0])
def _full_batch_size_like(op: Op, like: Array) -> Array:
    shape = list(op["shape"])
    shape[op["output_dim_idx"]] = like.shape[op["input_dim_idx"]]
    return _filled(op, shape, op["value"])


@rule("full_with_tensor", constant=True, known=[0, 1])
def _full_with_tensor(op: Op, value: Array, shape: Array) -> Array:
    return _filled(op, ints(shape), value.item())


@rule("full_int_array", constant=True)
def _full_int_array(op: Op) -> Array:
    return _array(op, op["value"])


@rule("assign_value_", constant=True, shapes=[0])
def _assign_value(op: Op, target: Array) -> Array:
    return _array(op, op["values"]).reshape(op["shape"])


@rule("shape", "shape64", constant=True, shapes=[0])
def _shape(op: Op, x: Array) -> Array:
    return np.array(x.shape)


@rule("numel", constant=True, shapes=[0])
def _numel(op: Op, x: Array) -> Array:
    return np.array(math.prod(x.shape))


def _of_floats(op: Op) -> str | None:
    # Paddle adds the step up, which rounds differently from multiplying it.
    return None if op.writes[0].dtype in INTEGERS else "its result holds floats"


@rule("arange", op="iota", known=[0, 1, 2], refuse=_of_floats)
def _arange(op: Op, start: Array, end: Array, step: Array) -> Array:
    first, last, stride = (bound.item() for bound in (start, end, step))
    count = max(math.ceil((last - first) / stride), 0)
    return scull.arange(count, dtype=scull.as_dtype(op.writes[0].dtype)) * int(stride) + int(first)

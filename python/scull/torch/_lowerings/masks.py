"""Comparisons, logic and selection."""

import scull
from scull import Traced

from .table import Array, Types, lowers, maps

# Rounding matters: the gradient of a maximum looks for the elements that equal a saved one.
for _code, _name in enumerate(["eq", "ne", "lt", "le", "gt", "ge"]):
    _names = f"{_name}.Tensor {_name}.Scalar"
    maps(_names, "compare", "x y", {"predicate": _code}, types=Types.PROMOTED, rounds=True)
lowers("isnan", types=Types.PROMOTED)(scull.isnan)
# Rounded, since a 16-bit overflow is what a caller looks for.
lowers("isinf", types=Types.PROMOTED, rounds=True)(scull.isinf)


maps("logical_and", "and", "x y", types=Types.ANY)
maps("logical_or", "or", "x y", types=Types.ANY)
maps("logical_not", "not", types=Types.ANY)
lowers("logical_xor", types=Types.ANY)(scull.logical_xor)
maps("bitwise_and.Tensor bitwise_and.Scalar", "and", "x y", types=Types.ANY)
maps("bitwise_or.Tensor bitwise_or.Scalar", "or", "x y", types=Types.ANY)
maps("bitwise_xor.Tensor bitwise_xor.Scalar", "xor", "x y", types=Types.ANY)
maps("bitwise_not", "not", types=Types.ANY)
maps("where.self", "select", "mask x y", types=Types.ANY, keeps=("condition",))


@lowers("masked_fill.Scalar masked_fill.Tensor", "select", types=Types.ANY, keeps=("mask",))
def _masked_fill(x: Traced, mask: Traced, value: Traced) -> Array:
    return scull.where(mask, value, x)


def _diagonal_numbers(x: Traced) -> Array:
    rows, columns = (scull.arange(size, dtype=scull.int64) for size in x.shape[-2:])
    return columns - scull.expand_dims(rows, 1)


@lowers("tril", types=Types.ANY)
def _lower_triangle(x: Traced, diagonal: int) -> Array:
    return scull.where(_diagonal_numbers(x) <= diagonal, x, scull.zeros((), x.dtype))


@lowers("triu", types=Types.ANY)
def _upper_triangle(x: Traced, diagonal: int) -> Array:
    return scull.where(_diagonal_numbers(x) >= diagonal, x, scull.zeros((), x.dtype))

"""Comparisons, logic and selection."""

from collections.abc import Callable
from typing import Any

import torch

import scull
from scull import Traced
from scull.torch._lowerings.table import Array, Types, lowers

Binary = Callable[[Traced, Traced], Traced]


def _enter_comparison(name: str, compare: Binary) -> None:
    # Rounding matters: the gradient of a maximum looks for the elements that equal a saved one.
    lowers(f"{name}.Tensor {name}.Scalar", Types.PROMOTED, rounds=True)(lambda x, y: compare(x, y))


def _unless_masks(arguments: dict[str, Any]) -> str | None:
    masks = all(getattr(x, "dtype", None) == torch.bool for x in arguments.values())
    return None if masks else "Scull has no bitwise ops on integers"


def _enter_logic(name: str, combine: Binary) -> None:
    lowers(f"logical_{name}", Types.ANY)(lambda x, y: combine(x, y))
    lowers(f"bitwise_{name}.Tensor", Types.ANY, refuse=_unless_masks)(lambda x, y: combine(x, y))


_enter_comparison("eq", scull.equal)
_enter_comparison("ne", scull.not_equal)
_enter_comparison("lt", scull.less)
_enter_comparison("le", scull.less_equal)
_enter_comparison("gt", scull.greater)
_enter_comparison("ge", scull.greater_equal)
_enter_logic("and", scull.logical_and)
_enter_logic("or", scull.logical_or)
_enter_logic("xor", scull.logical_xor)


@lowers("logical_not", Types.ANY)
@lowers("bitwise_not", Types.ANY, refuse=_unless_masks)
def _not(x: Traced) -> Array:
    return scull.logical_not(x)


@lowers("isnan", Types.PROMOTED)
def _is_nan(x: Traced) -> Array:
    return scull.isnan(x)


# Rounded, since a 16-bit overflow is what a caller looks for.
@lowers("isinf", Types.PROMOTED, rounds=True)
def _is_infinite(x: Traced) -> Array:
    return scull.isinf(x)


@lowers("where.self", Types.ANY, keeps=("condition",))
def _where(condition: Traced, x: Traced, y: Traced) -> Array:
    return scull.where(condition, x, y)


@lowers("masked_fill.Scalar masked_fill.Tensor", Types.ANY, keeps=("mask",))
def _masked_fill(x: Traced, mask: Traced, value: Traced) -> Array:
    return scull.where(mask, value, x)


def _diagonal_numbers(x: Traced) -> Array:
    rows, columns = (scull.arange(size, dtype=scull.int64) for size in x.shape[-2:])
    return columns - scull.expand_dims(rows, 1)


@lowers("tril", Types.ANY)
def _lower_triangle(x: Traced, diagonal: int) -> Array:
    return scull.where(_diagonal_numbers(x) <= diagonal, x, scull.zeros((), x.dtype))


@lowers("triu", Types.ANY)
def _upper_triangle(x: Traced, diagonal: int) -> Array:
    return scull.where(_diagonal_numbers(x) >= diagonal, x, scull.zeros((), x.dtype))

"""The table of lowerings, and what they share.

A lowering receives the op's arguments in the order of its schema, defaults included, and may stop
short of the last ones. Tensors arrive in the op's working type, and so do numbers that stand in
for tensors. An argument named `dtype` is that type. Results are converted afterwards.
"""

import enum
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch

import scull
from scull import Traced
from scull._partition import Kind

Lowering = TypeVar("Lowering", bound=Callable[..., Any])
# What Scull's ops return, since they also run on the arrays of any library.
Array = Any
Dims = int | Sequence[int] | None


class Types(enum.Enum):
    """How an op's working type is chosen."""

    # The result's type, which must be a float.
    FLOAT = enum.auto()
    # The result's type, with masks counted as integers.
    NUMBER = enum.auto()
    # The result's type.
    ANY = enum.auto()
    # The type that the operands promote to, with masks counted as integers.
    PROMOTED = enum.auto()


@dataclass(frozen=True)
class Rule:
    """How one ATen overload is lowered."""

    lower: Callable[..., Any]
    arity: int
    kind: Kind
    types: Types
    # Whether operands are rounded to a 16-bit working type, and not just computed with in f32.
    rounds: bool
    # The tensor arguments that keep their own type.
    keeps: tuple[str, ...]
    # Given the arguments by name, with fake tensors, says why the op must be left to PyTorch.
    refuse: Callable[[dict[str, Any]], str | None] | None


RULES: dict[Any, Rule] = {}


def lowers(
    names: str,
    types: Types = Types.FLOAT,
    kind: Kind = Kind.COMPUTE,
    *,
    rounds: bool = False,
    keeps: tuple[str, ...] = (),
    refuse: Callable[[dict[str, Any]], str | None] | None = None,
) -> Callable[[Lowering], Lowering]:
    """Enters a function as the lowering of the overloads in `names`, such as "neg add.Tensor"."""

    def enter(lower: Lowering) -> Lowering:
        arity = len(inspect.signature(lower).parameters)
        for name in names.split():
            namespace, _, rest = name.rpartition("::")
            packet, _, overload = rest.partition(".")
            overloads = getattr(getattr(torch.ops, namespace or "aten"), packet)
            op = getattr(overloads, overload or "default")
            RULES[op] = Rule(lower, arity, kind, types, rounds, keeps, refuse)
        return lower

    return enter


def constant(value: float, dtype: Any, shape: Sequence[int] = ()) -> Array:
    """Returns a number as a tensor. Like PyTorch's, it wraps or overflows if it does not fit."""
    with np.errstate(all="ignore"):
        fitted = np.array(value).astype(dtype).item()
    return scull.full(tuple(shape), fitted, dtype)


def axes(x: Traced, dims: Dims) -> tuple[int, ...]:
    """Returns the axes of a reduction. To ATen none means all, and rank 0 has an axis 0."""
    if isinstance(dims, int):
        dims = (dims,)
    return tuple(sorted(d % x.ndim for d in dims)) if dims and x.ndim else tuple(range(x.ndim))


def extent(x: Traced, over: Sequence[int]) -> int:
    """Returns the number of elements that a reduction over these axes combines."""
    return math.prod(x.shape[axis] for axis in over)


def sign(x: Traced) -> Array:
    """Returns PyTorch's sign, which is 0 for NaN."""
    return scull.where(x > 0, constant(1, x.dtype), scull.where(x < 0, constant(-1, x.dtype), 0))

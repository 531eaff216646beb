"""The table of lowerings, and the three ways to enter one.

A lowering receives the op's arguments in the order of its schema, defaults included. Tensors arrive
in the op's working type, and so do numbers that stand in for tensors. An argument named `dtype` is
that type. Results are converted afterwards.
"""

import enum
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

import scull
from scull import Traced
from scull._partition import Kind
from scull._tracing import emit

Lowering = TypeVar("Lowering", bound=Callable[..., Any])
# What Scull's ops return, since they also run on the arrays of any library.
Array = Any
Dims = int | Sequence[int] | None

# By ATen's codes.
REDUCTIONS = "none", "mean", "sum"
# What turns ATen's argument into the attribute of this name. Any other is a float, or axes.
_CONVENTIONS: dict[str, Callable[[Any], Any]] = {
    "approximate": lambda form: form == "tanh",
    "correction": lambda number: 1.0 if number is None else float(number),
    "keepdim": bool,
    "keepdims": bool,
    "reduction": REDUCTIONS.__getitem__,
}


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
    # The type of the first operand, with masks counted as integers.
    FIRST = enum.auto()


@dataclass(frozen=True)
class Rule:
    """How one ATen overload is lowered."""

    lower: Callable[..., Any]
    # How many of the overload's arguments `lower` takes.
    arity: int
    # The op of the dialect that it is a name of, or None if it is built from several.
    op: str | None = None
    types: Types = Types.FLOAT
    kind: Kind = Kind.COMPUTE
    # Whether operands are rounded to a 16-bit working type, and not just computed with in f32.
    rounds: bool = False
    # The tensor arguments that keep their own type.
    keeps: tuple[str, ...] = ()
    # Whether it stays with PyTorch on a GPU. A product is such an op, and may on the CPU too.
    is_for_cpu: bool = False
    is_product: bool = False
    # Given the arguments by name, with fake tensors, says why the op must be left to PyTorch.
    refuse: Callable[[dict[str, Any]], str | None] | None = None


# By full names, such as "aten.neg.default".
RULES: dict[str, Rule] = {}


def _full_name(name: str) -> str:
    namespace, _, rest = name.rpartition("::")
    packet, _, overload = rest.partition(".")
    return f"{namespace or 'aten'}.{packet}.{overload or 'default'}"


def _enter(names: str, rule: Rule) -> None:
    RULES.update(dict.fromkeys(map(_full_name, names.split()), rule))


def lowers(
    names: str, op: str | None = None, arity: int | None = None, **options: Any
) -> Callable[[Lowering], Lowering]:
    """Enters a function for the overloads in `names`, such as "neg add.Tensor prims::fma".

    `options` are fields of `Rule`.
    """

    def enter(lower: Lowering) -> Lowering:
        _enter(names, Rule(lower, arity or len(inspect.signature(lower).parameters), op, **options))
        return lower

    return enter


def maps(
    names: str, op: str, parameters: str = "x", fixed: dict[str, Any] | None = None, **options: Any
) -> Callable[..., Array]:
    """Enters overloads that are `op` by another name, and returns their lowering.

    `parameters` has the dialect's name for each of ATen's arguments. Tensors become the operands,
    and the others become attributes, besides the `fixed` ones.
    """
    formals = parameters.split()

    def lower(*arguments: Any) -> Array:
        operands = [x for x in arguments if isinstance(x, Traced)]
        attributes = dict(fixed or {})
        for name, value in zip(formals, arguments, strict=False):
            if name in ("axis", "axes"):
                attributes[name] = axes(operands[0], value)
            elif not isinstance(value, Traced):
                attributes[name] = _CONVENTIONS.get(name, float)(value)
        return emit(op, operands, **attributes)[0]

    _enter(names, Rule(lower, len(formals), op, **options))
    return lower


def differentiates(names: str) -> None:
    """Enters each op's `_backward`, which takes a gradient and then what the op takes."""
    for name in names.split():
        forward = RULES[_full_name(name)]
        lower = functools.partial(pull_back, forward.lower)
        _enter(f"{name}_backward", replace(forward, lower=lower, arity=forward.arity + 1))


def pull_back(forward: Callable[..., Array], grad: Traced, *arguments: Any) -> Array:
    """Returns the gradient of the first argument of an element-wise op, or of its sum or mean."""
    x, *others = broadcast(*arguments)
    y, pull = scull.vjp(lambda x: forward(x, *others), x)
    # In a second derivative, PyTorch gives a sum or a mean a gradient for each element.
    return pull(grad)[0] if grad.shape == y.shape else pull(scull.ones_like(y))[0] * grad


def broadcast(*arguments: Any) -> list[Any]:
    """Returns the arguments, with the tensors among them stretched to one shape."""
    shape = np.broadcast_shapes(*(x.shape for x in arguments if isinstance(x, Traced)))
    return [scull.broadcast_to(x, shape) if isinstance(x, Traced) else x for x in arguments]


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


def along(dim: int, x: Traced, item: Any) -> tuple[Any, ...]:
    """Returns the key that applies `item` to one dimension of x."""
    return (*[slice(None)] * (dim % x.ndim), item)

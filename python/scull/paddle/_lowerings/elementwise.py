"""Element-wise ops."""

import math
import operator
from collections.abc import Callable, Collection
from functools import reduce

import scull

from .._program import DTYPES, FLOATS, INTEGERS, NUMBERS, Op
from .rules import Array, rule, same, traced


def _mixes_types(op: Op) -> str | None:
    return "its operands have different types" if len({v.dtype for v in op.reads}) > 1 else None


def _plain(
    op: str | None, dtypes: Collection[str], folds: bool = False, **table: Callable[..., Array]
) -> None:
    """Enters ops that have no attributes."""
    for name, compute in table.items():
        enter = rule(name, op=op, dtypes=dtypes, folds=folds, refuse=_mixes_types)
        enter(lambda _, *operands, compute=compute: compute(*operands))


for _name in "floor", "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos":
    same(_name)
same("abs", dtypes=NUMBERS)
same("sign", dtypes=NUMBERS)

_plain("add", NUMBERS, folds=True, add=operator.add)
_plain("add", NUMBERS, add_n=lambda terms: reduce(operator.add, terms))
_plain("sub", NUMBERS, folds=True, subtract=operator.sub)
_plain("mul", NUMBERS, folds=True, multiply=operator.mul)
_plain("mul", NUMBERS, square=scull.square)
_plain("div", FLOATS, divide=scull.divide, reciprocal=lambda x: 1 / x)
_plain("pow", FLOATS, elementwise_pow=scull.power)
_plain("maximum", NUMBERS, maximum=scull.maximum)
_plain("minimum", NUMBERS, minimum=scull.minimum)
_plain(
    "compare",
    NUMBERS,
    less_than=scull.less,
    less_equal=scull.less_equal,
    greater_than=scull.greater,
    greater_equal=scull.greater_equal,
    equal=scull.equal,
    not_equal=scull.not_equal,
)
_plain("and", ["bool"], logical_and=scull.logical_and, bitwise_and=scull.logical_and)
_plain("or", ["bool"], logical_or=scull.logical_or, bitwise_or=scull.logical_or)
_plain("not", ["bool"], logical_not=scull.logical_not, bitwise_not=scull.logical_not)
_plain(None, ["bool"], logical_xor=scull.logical_xor, bitwise_xor=scull.logical_xor)
_plain(None, FLOATS, ceil=scull.ceil, isnan=scull.isnan, isinf=scull.isinf, isfinite=scull.isfinite)
_plain(None, FLOATS, log2=lambda x: scull.log(x) / math.log(2))
_plain(None, FLOATS, log10=lambda x: scull.log(x) / math.log(10))
# The interpreter casts each result to its declared type.
_plain("cast", DTYPES, folds=True, cast=lambda x: x)
_plain(None, DTYPES, folds=True, assign=lambda x: x)


@rule("floor_divide", dtypes=INTEGERS, constant=True, known=[0, 1])
def _floor_divide(op: Op, x: Array, y: Array) -> Array:
    if not y.all():
        raise scull.ScullError("floor_divide: integer division by zero")
    return x // y


@rule("share_data_", op="stop_gradient", view=True)
def _detach(op: Op, x: Array) -> Array:
    return scull.stop_gradient(x)


@rule("scale", dtypes=NUMBERS, scalars=[1], folds=True)
def _scale(op: Op, x: Array, scale: Array) -> Array:
    bias = int(op["bias"]) if op.reads[0].dtype in INTEGERS else op["bias"]
    return x * scale + bias if op["bias_after_scale"] else (x + bias) * scale


@rule("pow", op="pow", dtypes=FLOATS)
def _pow(op: Op, x: Array) -> Array:
    return scull.power(x, float(op["y"]))


@rule("clip", op="clip", dtypes=NUMBERS, known=[1, 2])
def _clip(op: Op, x: Array, *bounds: Array) -> Array:
    if bounds[0].item() > bounds[1].item():
        raise scull.ShapeError(f"clip: min ({bounds[0].item()}) is above max ({bounds[1].item()})")
    return scull.clip(x, *(traced(bound.reshape(()), x.dtype.name) for bound in bounds))


@rule("where", op="select")
def _where(op: Op, condition: Array, x: Array, y: Array) -> Array:
    return scull.where(condition, x, y)


@rule("masked_fill", op="select")
def _masked_fill(op: Op, x: Array, mask: Array, value: Array) -> Array:
    return scull.where(mask, value.astype(x.dtype), x)

"""Element-wise ops and activations, with the slopes that Paddle gives them at their kinks."""

import math
import operator
from collections.abc import Callable, Collection
from functools import reduce

import scull

from .._program import DTYPES, FLOATS, INTEGERS, NUMBERS, Op
from .rules import Array, rule, traced


def _mixes_types(op: Op) -> str | None:
    return "its operands have different types" if len({v.dtype for v in op.reads}) > 1 else None


def _plain(dtypes: Collection[str], folds: bool = False, **table: Callable[..., Array]) -> None:
    """Enters ops that have no attributes."""
    for name, compute in table.items():
        enter = rule(name, dtypes=dtypes, folds=folds, refuse=_mixes_types)
        enter(lambda op, *operands, compute=compute: compute(*operands))


def _clamp(x: Array, low: Array, high: Array) -> Array:
    """x held between two bounds, with slope 0 at both."""
    return scull.where(x <= low, low, scull.where(x >= high, high, x))


def log_sigmoid(x: Array) -> Array:
    """log(sigmoid(x)), written without abs so that every derivative is right at 0."""
    return scull.where(x > 0, 0, x) - scull.log1p(scull.exp(scull.where(x > 0, -x, x)))


def _softplus(x: Array, beta: float, threshold: float) -> Array:
    linear = x * beta > threshold
    return scull.where(linear, x, scull.log1p(scull.exp(scull.where(linear, 0, x) * beta)) / beta)


def _silu(x: Array) -> Array:
    return x * scull.sigmoid(x)


_plain(NUMBERS, folds=True, add=operator.add, subtract=operator.sub, multiply=operator.mul)
_plain(
    NUMBERS,
    abs=scull.abs,
    sign=scull.sign,
    square=scull.square,
    maximum=scull.maximum,
    minimum=scull.minimum,
    less_than=scull.less,
    less_equal=scull.less_equal,
    greater_than=scull.greater,
    greater_equal=scull.greater_equal,
    equal=scull.equal,
    not_equal=scull.not_equal,
    add_n=lambda terms: reduce(operator.add, terms),
)
_plain(
    FLOATS,
    divide=scull.divide,
    elementwise_pow=scull.power,
    floor=scull.floor,
    ceil=scull.ceil,
    sqrt=scull.sqrt,
    rsqrt=scull.rsqrt,
    exp=scull.exp,
    expm1=scull.expm1,
    log=scull.log,
    log1p=scull.log1p,
    tanh=scull.tanh,
    sigmoid=scull.sigmoid,
    erf=scull.erf,
    sin=scull.sin,
    cos=scull.cos,
    isnan=scull.isnan,
    isinf=scull.isinf,
    isfinite=scull.isfinite,
    relu=scull.relu,
    logsigmoid=log_sigmoid,
    silu=_silu,
    swish=_silu,
    reciprocal=lambda x: 1 / x,
    log2=lambda x: scull.log(x) / math.log(2),
    log10=lambda x: scull.log(x) / math.log(10),
    relu6=lambda x: _clamp(x, 0, 6),
    hardswish=lambda x: x * _clamp(x + 3, 0, 6) / 6,
    softsign=lambda x: x / (1 + scull.abs(x)),
)
_plain(
    ["bool"],
    logical_and=scull.logical_and,
    logical_or=scull.logical_or,
    logical_xor=scull.logical_xor,
    logical_not=scull.logical_not,
    bitwise_and=scull.logical_and,
    bitwise_or=scull.logical_or,
    bitwise_xor=scull.logical_xor,
    bitwise_not=scull.logical_not,
)
# The interpreter casts each result to its declared type.
_plain(DTYPES, folds=True, cast=lambda x: x, assign=lambda x: x)


@rule("floor_divide", dtypes=INTEGERS, constant=True, known=[0, 1])
def _floor_divide(op: Op, x: Array, y: Array) -> Array:
    if not y.all():
        raise scull.ScullError("floor_divide: integer division by zero")
    return x // y


@rule("share_data_", view=True)
def _detach(op: Op, x: Array) -> Array:
    return scull.stop_gradient(x)


@rule("scale", dtypes=NUMBERS, scalars=[1], folds=True)
def _scale(op: Op, x: Array, scale: Array) -> Array:
    bias = int(op["bias"]) if op.reads[0].dtype in INTEGERS else op["bias"]
    return x * scale + bias if op["bias_after_scale"] else (x + bias) * scale


@rule("pow", dtypes=FLOATS)
def _pow(op: Op, x: Array) -> Array:
    return scull.power(x, float(op["y"]))


@rule("clip", dtypes=NUMBERS, known=[1, 2])
def _clip(op: Op, x: Array, *bounds: Array) -> Array:
    low, high = (traced(bound.reshape(()), x.dtype.name) for bound in bounds)
    if bounds[0].item() > bounds[1].item():
        raise scull.ShapeError(f"clip: min ({bounds[0].item()}) is above max ({bounds[1].item()})")
    # Unlike the activations that clamp, it has slope 1 at its bounds.
    return scull.where(x < low, low, scull.where(x > high, high, x))


@rule("where")
def _where(op: Op, condition: Array, x: Array, y: Array) -> Array:
    return scull.where(condition, x, y)


@rule("masked_fill")
def _masked_fill(op: Op, x: Array, mask: Array, value: Array) -> Array:
    return scull.where(mask, value.astype(x.dtype), x)


@rule("gelu", dtypes=FLOATS)
def _gelu(op: Op, x: Array) -> Array:
    if op["approximate"]:
        return 0.5 * x * (1 + scull.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + scull.erf(x * math.sqrt(0.5)))


@rule("leaky_relu", dtypes=FLOATS)
def _leaky_relu(op: Op, x: Array) -> Array:
    return scull.where(x < 0, x * op["negative_slope"], x)


@rule("elu", dtypes=FLOATS)
def _elu(op: Op, x: Array) -> Array:
    return scull.where(x > 0, x, op["alpha"] * scull.expm1(scull.where(x > 0, 0, x)))


@rule("softplus", dtypes=FLOATS)
def _softplus_op(op: Op, x: Array) -> Array:
    return _softplus(x, op["beta"], op["threshold"])


@rule("mish", dtypes=FLOATS)
def _mish(op: Op, x: Array) -> Array:
    return x * scull.tanh(_softplus(x, 1.0, op["lambda"]))


@rule("hardtanh", dtypes=FLOATS)
def _hardtanh(op: Op, x: Array) -> Array:
    return _clamp(x, op["t_min"], op["t_max"])


@rule("hardsigmoid", dtypes=FLOATS)
def _hardsigmoid(op: Op, x: Array) -> Array:
    return _clamp(x * op["slope"] + op["offset"], 0, 1)

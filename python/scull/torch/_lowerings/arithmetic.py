"""Element-wise arithmetic and math functions."""

from collections.abc import Callable

import torch._inductor.inductor_prims  # noqa: F401 (defines prims::fma)

import scull
from scull import Traced
from scull.torch._lowerings.table import Array, Types, constant, lowers, sign


def _enter_unary(
    name: str, function: Callable[[Traced], Traced], types: Types, rounds: bool = False
) -> None:
    lowers(name, types, rounds=rounds)(lambda x: function(x))


for _name in ("sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf"):
    _enter_unary(_name, getattr(scull, _name), Types.FLOAT)
for _name in ("sin", "cos"):
    _enter_unary(_name, getattr(scull, _name), Types.FLOAT)
# These jump, so that one rounding of a 16-bit operand may change them by 1.
for _name in ("floor", "ceil"):
    _enter_unary(_name, getattr(scull, _name), Types.FLOAT, rounds=True)
_enter_unary("neg", scull.negative, Types.NUMBER)
_enter_unary("abs", scull.abs, Types.NUMBER)
_enter_unary("sign sgn", sign, Types.NUMBER, rounds=True)


def _scaled(x: Traced, factor: float) -> Array:
    return x if factor == 1 else x * constant(factor, x.dtype)


@lowers("add.Tensor add.Scalar", Types.NUMBER)
def _add(x: Traced, y: Traced, alpha: float) -> Array:
    return x + _scaled(y, alpha)


@lowers("sub.Tensor sub.Scalar", Types.NUMBER)
def _subtract(x: Traced, y: Traced, alpha: float) -> Array:
    return x - _scaled(y, alpha)


@lowers("rsub.Tensor rsub.Scalar", Types.NUMBER)
def _subtract_from(x: Traced, y: Traced, alpha: float) -> Array:
    return y - _scaled(x, alpha)


@lowers("mul.Tensor mul.Scalar", Types.NUMBER)
def _multiply(x: Traced, y: Traced) -> Array:
    return x * y


@lowers("div.Tensor div.Scalar")
@lowers("div.Tensor_mode", refuse=lambda a: a["rounding_mode"] and "the quotient is rounded")
def _divide(x: Traced, y: Traced) -> Array:
    return x / y


@lowers("reciprocal")
def _reciprocal(x: Traced) -> Array:
    return 1.0 / x


@lowers("trunc", rounds=True)
def _truncate(x: Traced) -> Array:
    return scull.where(x < 0, scull.ceil(x), scull.floor(x))


@lowers("pow.Tensor_Scalar")
def _power_of_number(x: Traced, exponent: float) -> Array:
    # PyTorch takes roots here, which differ from powers at -0 and -inf.
    if abs(exponent) == 0.5:
        return scull.sqrt(x) if exponent > 0 else scull.rsqrt(x)
    return x if exponent == 1 else scull.power(x, constant(exponent, x.dtype))


@lowers("pow.Tensor_Tensor pow.Scalar")
def _power(x: Traced, y: Traced) -> Array:
    return scull.power(x, y)


@lowers("maximum clamp_min clamp_min.Tensor", Types.NUMBER)
def _maximum(x: Traced, y: Traced) -> Array:
    return scull.maximum(x, y)


@lowers("minimum clamp_max clamp_max.Tensor", Types.NUMBER)
def _minimum(x: Traced, y: Traced) -> Array:
    return scull.minimum(x, y)


@lowers("clamp clamp.Tensor", Types.NUMBER)
def _clamp(x: Traced, low: Traced | None, high: Traced | None) -> Array:
    if low is not None:
        x = scull.maximum(x, low)
    return x if high is None else scull.minimum(x, high)


@lowers("addcmul", Types.NUMBER)
def _add_product(x: Traced, a: Traced, b: Traced, value: Traced) -> Array:
    return x + value * a * b


# Dynamo writes the in-place ops of optimisers with this.
@lowers("prims::fma")
def _multiply_add(a: Traced, b: Traced, c: Traced) -> Array:
    return a * b + c


@lowers("addcdiv")
def _add_quotient(x: Traced, a: Traced, b: Traced, value: Traced) -> Array:
    return x + value * a / b


@lowers("lerp.Scalar")
def _lerp_by_number(start: Traced, end: Traced, weight: float) -> Array:
    # Measuring from the nearer end makes weights of 0 and 1 exact.
    if abs(weight) < 0.5:
        return start + weight * (end - start)
    return end + (weight - 1) * (end - start)


@lowers("lerp.Tensor")
def _lerp(start: Traced, end: Traced, weight: Traced) -> Array:
    near = scull.abs(weight) < 0.5
    return scull.where(near, start, end) + scull.where(near, weight, weight - 1) * (end - start)

"""Element-wise arithmetic and math functions."""

import math

import scull
from scull import Traced

from .table import Array, Types, constant, lowers, maps

for _name in "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf":
    maps(_name, _name)
for _name in "sin", "cos", "tan", "sinh", "cosh", "asin", "acos", "atan", "asinh", "acosh", "atanh":
    maps(_name, _name)
maps("atan2", "atan2", "x y")
lowers("log2")(lambda x: scull.log(x) / math.log(2))
lowers("log10")(lambda x: scull.log(x) / math.log(10))
lowers("exp2")(lambda x: scull.power(constant(2, x.dtype), x))
maps("neg", "neg", types=Types.NUMBER)
maps("abs", "abs", types=Types.NUMBER)
maps("mul.Tensor mul.Scalar", "mul", "x y", types=Types.NUMBER)
maps("div.Tensor div.Scalar", "div", "x y")
maps("pow.Tensor_Tensor pow.Scalar", "pow", "x y")
maps("maximum clamp_min clamp_min.Tensor", "maximum", "x y", types=Types.NUMBER)
maps("minimum clamp_max clamp_max.Tensor", "minimum", "x y", types=Types.NUMBER)
lowers("reciprocal")(lambda x: 1.0 / x)
lowers("addcmul", types=Types.NUMBER)(lambda x, a, b, value: x + value * a * b)
lowers("addcdiv")(lambda x, a, b, value: x + value * a / b)
# Dynamo writes the in-place ops of optimisers with this.
lowers("prims::fma")(lambda a, b, c: a * b + c)

# These jump, so that one rounding of a 16-bit operand may change them by 1.
maps("floor", "floor", rounds=True)
lowers("ceil", rounds=True)(scull.ceil)
lowers("trunc", rounds=True)(scull.trunc)
maps("round", "round", rounds=True)
maps("floor_divide", "floor_divide", "x y", types=Types.NUMBER, rounds=True)
maps("remainder.Tensor remainder.Scalar", "remainder", "x y", types=Types.NUMBER, rounds=True)
maps("fmod.Tensor fmod.Scalar", "fmod", "x y", types=Types.NUMBER, rounds=True)


@lowers("div.Tensor_mode div.Scalar_mode", "div", types=Types.NUMBER, rounds=True)
def _divide(x: Traced, y: Traced, mode: str | None) -> Array:
    return x / y if mode is None else (x // y if mode == "floor" else scull.trunc_divide(x, y))


@lowers("sign sgn", types=Types.NUMBER, rounds=True)
def _sign(x: Traced) -> Array:
    # PyTorch's is 0 for NaN.
    return scull.where(x > 0, constant(1, x.dtype), scull.where(x < 0, constant(-1, x.dtype), 0))


def _scaled(x: Traced, factor: float) -> Array:
    return x if factor == 1 else x * constant(factor, x.dtype)


lowers("add.Tensor add.Scalar", "add", types=Types.NUMBER)(lambda x, y, k: x + _scaled(y, k))
lowers("sub.Tensor sub.Scalar", "sub", types=Types.NUMBER)(lambda x, y, k: x - _scaled(y, k))
lowers("rsub.Tensor rsub.Scalar", "sub", types=Types.NUMBER)(lambda x, y, k: y - _scaled(x, k))


@lowers("pow.Tensor_Scalar", "pow")
def _power_of_number(x: Traced, exponent: float) -> Array:
    # PyTorch takes roots here, which differ from powers at -0 and -inf.
    if abs(exponent) == 0.5:
        return scull.sqrt(x) if exponent > 0 else scull.rsqrt(x)
    return x if exponent == 1 else scull.power(x, constant(exponent, x.dtype))


@lowers("clamp clamp.Tensor", types=Types.NUMBER)
def _clamp(x: Traced, low: Traced | None, high: Traced | None) -> Array:
    if low is not None:
        x = scull.maximum(x, low)
    return x if high is None else scull.minimum(x, high)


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

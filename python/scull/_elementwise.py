"""Ops on each element. They broadcast as in NumPy and promote as in JAX."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scull import _native
from scull._dtypes import FLOATS, INTEGERS, UNSIGNED, DType, as_dtype, promote, to_float
from scull._eager import operation
from scull._errors import ShapeError
from scull._traced import Traced
from scull._tracing import emit, is_tracing, lift
from scull._type_info import check_device

# An array of any library, a traced value or a number.
Array = Any


def apply(name: str, *operands: Traced | None, **attributes: Any) -> Traced:
    """An op whose result has the type of its last operand, and is weak if that is."""
    result = emit(name, operands, **attributes)[0]
    last = next(x for x in reversed(operands) if x is not None)
    result._weak = last._weak and result.dtype is last.dtype
    return result


def _narrow(dtype: DType, values: list[Traced]) -> DType:
    """On a target without float64, float32 stands in for it unless an operand has that type."""
    if dtype is not DType.float64 or values[0]._trace.has_f64:
        return dtype
    return dtype if any(x.dtype is dtype and not x._weak for x in values) else DType.float32


def _find_common_type(values: list[Traced], floats: bool = False) -> tuple[DType, bool]:
    """The type that they promote to on the trace's target, and whether it is weak."""
    dtype, weak = promote((value.dtype, value._weak) for value in values)
    dtype = to_float(dtype) if floats else dtype
    return _narrow(dtype, values), weak


def _promote(value: Traced, dtype: DType, weak: bool) -> Traced:
    """A number must fit the array that it meets. Only the kernel knows one that it computes."""
    is_computed = value._weak and not (value.shape or value._is_lazy or value._given)
    if is_computed and value.dtype is DType.int64 and dtype in INTEGERS.keys() - {DType.int64}:
        values = INTEGERS[dtype]
        fits = (value >= values.start) & (value <= min(values.stop, 1 << 63) - 1)
        message = f"{{}} does not fit the {dtype} array that it meets"
        (value,) = emit("check", [value, fits], message=message)
    return value._convert(dtype, weak)


def _combine(
    build: Callable[..., Traced],
    operands: tuple[Array, ...],
    floats: bool = False,
    masks: tuple[Traced, ...] = (),
) -> Traced:
    values = [lift(operand) for operand in operands]
    dtype, weak = _find_common_type(values, floats)

    def make(wanted: DType) -> Traced:
        return build(*masks, *[_promote(value, wanted, weak) for value in values])

    shapes = [value.shape for value in (*masks, *values)]
    is_exact = all(value.dtype is DType.bool or value._is_lazy for value in values)
    if not weak or dtype not in FLOATS or not any(shapes) or not is_exact:
        return make(dtype)
    # Such as `mask * 0.1`, which is neither slow in float32 nor inexact in float64.
    try:
        return Traced(values[0]._trace, np.broadcast_shapes(*shapes), dtype, weak, make=make)
    except ValueError:
        return make(dtype)


def unify(*operands: Array) -> list[Traced]:
    """The operands, in the type that they promote to."""
    values = [lift(operand) for operand in operands]
    dtype, weak = _find_common_type(values)
    return [_promote(value, dtype, weak) for value in values]


def unify_given(*operands: Array | None) -> list[Any]:
    """As `unify`, for an op with optional operands, where None stays None."""
    given = iter(unify(*(x for x in operands if x is not None)))
    return [None if x is None else next(given) for x in operands]


def as_float(x: Array) -> Traced:
    value = lift(x)
    return value._convert(_narrow(to_float(value.dtype), [value]), value._weak)


def as_mask(x: Array) -> Traced:
    return lift(x)._convert(DType.bool)


def as_indices(x: Array) -> Traced:
    """Integers as int32 or int64, which ops take. What neither holds stays out of any range."""
    value = lift(x)
    if value.dtype is DType.uint64:
        value = minimum(value, (1 << 63) - 1)
    if value.dtype not in INTEGERS or value.dtype is DType.int64:
        return value
    is_wide = value.dtype in (DType.uint32, DType.uint64)
    return value._convert(DType.int64 if is_wide else DType.int32)


def _arithmetic(name: str, on_masks: str | None, x: Array, y: Array, **attributes: Any) -> Traced:
    def build(x: Traced, y: Traced) -> Traced:
        if x.dtype is not DType.bool:
            return apply(name, x, y, **attributes)
        if on_masks is None:
            raise ShapeError("masks cannot be subtracted: use ^, or convert them with .astype")
        return apply(on_masks, x, y, **attributes)

    return build(*unify(x, y)) if attributes else _combine(build, (x, y))


def astype(x: Array, dtype: object, *, copy: bool = True, device: object = None) -> Traced:
    """Converts the elements.

    A float that becomes an integer is truncated and saturates, and NaN gives 0. An integer wraps.
    """
    check_device(device)
    if not copy and not is_tracing() and as_dtype(dtype) == getattr(x, "dtype", None):
        same: Traced = x
        return same
    return _cast(x, as_dtype(dtype))


@operation
def _cast(x: Array, dtype: DType) -> Traced:
    x = lift(x)
    if dtype in (DType.float16, DType.bfloat16):
        # It rounds even where the type stays, since intermediates are float32.
        return emit("cast", [x], (dtype, x.shape))[0]
    return lift(x)._convert(dtype)


@operation
def add(x: Array, y: Array, axis: int = -1) -> Traced:
    """x + y. The operand of lower rank starts at dimension `axis` of the other, as in Paddle."""
    return _arithmetic("add", "or", x, y, **({} if axis == -1 else {"axis": axis}))


@operation
def subtract(x: Array, y: Array) -> Traced:
    """x - y."""
    return _arithmetic("sub", None, x, y)


@operation
def multiply(x: Array, y: Array) -> Traced:
    """x * y."""
    return _arithmetic("mul", "and", x, y)


@operation
def divide(x: Array, y: Array) -> Traced:
    """x / y, as floats."""
    return _combine(lambda x, y: apply("div", x, y), (x, y), floats=True)


@operation
def power(x: Array, y: Array) -> Traced:
    """x ** y. Integers wrap, and a negative power of one raises `OutOfRangeError`."""
    x = lift(x)
    if isinstance(y, Traced) and y._given:
        # A number among the arguments must be multiplied out wherever a literal would be.
        leaf, number = y._given
        y._trace.exponents.add(leaf)
        y = number if _native.is_simple_exponent(number) else y
    if x.dtype in FLOATS or lift(y).dtype in FLOATS:
        return _combine(lambda x, y: apply("pow", x, y), (x, y))
    if not isinstance(y, int) or y < 0:
        base, exponent = unify(x, y)
        if base.dtype is DType.bool:
            base, exponent = base._convert(DType.int8), exponent._convert(DType.int8)
        return apply("pow" if base.dtype in FLOATS else "integer_pow", base, exponent)
    result: Traced = x * 0 + 1
    for bit in f"{y:b}":
        result = result * result * x if bit == "1" else result * result
    return result


@operation
def maximum(x: Array, y: Array) -> Traced:
    """The larger one, or NaN if either is. A tie shares the gradient evenly."""
    return _arithmetic("maximum", "or", x, y)


@operation
def minimum(x: Array, y: Array) -> Traced:
    """The smaller one, or NaN if either is. A tie shares the gradient evenly."""
    return _arithmetic("minimum", "and", x, y)


@operation
def where(mask: Array, x: Array, y: Array) -> Traced:
    """x where the mask is set, and y elsewhere. The other side gets a gradient of exactly 0."""
    return _combine(lambda *operands: apply("select", *operands), (x, y), masks=(as_mask(mask),))


@operation
def stop_gradient_of(x: Array) -> Traced:
    x = lift(x)
    return apply("stop_gradient", x) if x.dtype in FLOATS else x


def _unary(
    name: str, description: str, public: str = "", floats: bool = True
) -> Callable[[Array], Traced]:
    def function(x: Array) -> Traced:
        return apply(name, as_float(x) if floats else lift(x))

    function.__name__ = function.__qualname__ = public or name
    function.__doc__ = description
    return operation(function)


negative = _unary("neg", "-x.", "negative", floats=False)
sign = _unary("sign", "-1, 0 or 1, and NaN for NaN.", floats=False)
sqrt = _unary("sqrt", "The square root.")
rsqrt = _unary("rsqrt", "1 / sqrt(x).")
exp = _unary("exp", "e ** x.")
expm1 = _unary("expm1", "exp(x) - 1, exact also near 0.")
log = _unary("log", "The natural logarithm.")
log2 = _unary("log2", "The logarithm to the base 2.")
log10 = _unary("log10", "The logarithm to the base 10.")
log1p = _unary("log1p", "log(1 + x), exact also near 0.")
tanh = _unary("tanh", "The hyperbolic tangent.")
sigmoid = _unary("sigmoid", "1 / (1 + exp(-x)).")
erf = _unary("erf", "The error function.")
erfinv = _unary("erfinv", "The inverse error function.")
sin = _unary("sin", "The sine.")
cos = _unary("cos", "The cosine.")
tan = _unary("tan", "The tangent.")
asin = _unary("asin", "The inverse sine.")
acos = _unary("acos", "The inverse cosine.")
atan = _unary("atan", "The inverse tangent.")
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
signbit = _unary("signbit", "The mask of what has a minus sign, as -0.0 has.")
isnan = _unary("isnan", "The mask of the NaNs.")
isinf = _unary("isinf", "The mask of the infinities.")
isfinite = _unary("isfinite", "The mask of what is neither infinite nor NaN.")


@operation
def atan2(y: Array, x: Array) -> Traced:
    """The angle of the point (x, y), from -pi to pi."""
    return _combine(lambda y, x: apply("atan2", y, x), (y, x), floats=True)


def _binary(name: str, description: str) -> Callable[[Array, Array], Traced]:
    def function(x: Array, y: Array) -> Traced:
        return _combine(lambda x, y: apply(name, x, y), (x, y), floats=True)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = description
    return operation(function)


copysign = _binary("copysign", "|x|, with the sign of y.")
hypot = _binary("hypot", "sqrt(x * x + y * y), with no overflow.")
logaddexp = _binary("logaddexp", "log(exp(x) + exp(y)), with no overflow.")
nextafter = _binary("nextafter", "The next number of its type after x, toward y.")


@operation
def positive(x: Array) -> Traced:
    """+x, which is also the real part of x and its conjugate."""
    return lift(x)


def reciprocal(x: Array) -> Traced:
    """1 / x."""
    return divide(1, x)


def exp2(x: Array) -> Traced:
    """2 ** x, as floats."""
    return power(2.0, x)


@operation
def isclose(x: Array, y: Array, rtol: float = 1e-5, atol: float = 1e-8) -> Traced:
    """The mask of where |x - y| <= atol + rtol * |y|. An infinity is close only to itself."""
    x, y = map(as_float, unify(x, y))
    return logical_or((abs(x - y) <= atol + rtol * abs(y)) & isfinite(y), x == y)


@operation
def abs(x: Array) -> Traced:
    """|x|, whose slope at 0 is 0."""
    x = lift(x)
    return x if x.dtype is DType.bool else apply("abs", x)


@operation
def floor(x: Array) -> Traced:
    """The largest integer that is not above x."""
    x = lift(x)
    return apply("floor", x) if x.dtype in FLOATS else x


@operation
def ceil(x: Array) -> Traced:
    """The smallest integer that is not below x."""
    x = lift(x)
    return apply("ceil", x) if x.dtype in FLOATS else x


@operation
def trunc(x: Array) -> Traced:
    """x without its fraction."""
    x = lift(x)
    return apply("trunc", x) if x.dtype in FLOATS else x


@operation
def round(x: Array) -> Traced:
    """The nearest integer, or the even one of two."""
    x = lift(x)
    return apply("round", x) if x.dtype in FLOATS else x


@operation
def square(x: Array) -> Traced:
    """x * x."""
    return _arithmetic("mul", "and", x, x)


def _comparison(public: str, symbol: str) -> Callable[[Array, Array], Traced]:
    def function(x: Array, y: Array) -> Traced:
        x, y = lift(x), lift(y)
        types = {value.dtype for value in (x, y) if not value._weak}
        if DType.uint64 in types and types & INTEGERS.keys() - UNSIGNED:
            # They promote to float64, which would round. A negative one is less than any other.
            signs = function(*(where(value < 0, -1, 0) for value in (x, y)))
            bits = function(x._convert(DType.uint64), y._convert(DType.uint64))
            return where((x < 0) | (y < 0), signs, bits)
        numbers = lift(x)._weak, lift(y)._weak
        x, y = unify(x, y)
        if x.dtype in (DType.float16, DType.bfloat16):
            # So that an array that was filled with a number equals it.
            x, y = (astype(v, v.dtype) if n else v for v, n in zip((x, y), numbers, strict=True))
        if x.dtype is DType.bool:
            x, y = x._convert(DType.int32), y._convert(DType.int32)
        return apply("compare", x, y, predicate=["==", "!=", "<", "<=", ">", ">="].index(symbol))

    function.__name__ = function.__qualname__ = public
    function.__doc__ = f"The mask of x {symbol} y."
    return operation(function)


equal, not_equal = _comparison("equal", "=="), _comparison("not_equal", "!=")
less, less_equal = _comparison("less", "<"), _comparison("less_equal", "<=")
greater, greater_equal = _comparison("greater", ">"), _comparison("greater_equal", ">=")


@operation
def logical_and(x: Array, y: Array) -> Traced:
    """The mask of where both are not 0."""
    return apply("and", as_mask(x), as_mask(y))


@operation
def logical_or(x: Array, y: Array) -> Traced:
    """The mask of where either is not 0."""
    return apply("or", as_mask(x), as_mask(y))


@operation
def logical_xor(x: Array, y: Array) -> Traced:
    """The mask of where exactly one is not 0."""
    return as_mask(x) != as_mask(y)


@operation
def logical_not(x: Array) -> Traced:
    """The mask of where x is 0."""
    return apply("not", as_mask(x))

# RUN: %python %s
"""Rounding, quotients and products of floats, and the functions that are made of others.

math-accuracy.py measures those over their whole range, and derivatives.py has their higher orders.
"""

import math
from statistics import NormalDist

import numpy as np
from harness import decode, encode, run_everywhere

CORNERS = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -3.5,
    7,
    -7,
    0.1,
    1,
    6e4,
    2.0**-14,
    np.inf,
    -np.inf,
    np.nan,
]
EXACT = {"ceil": np.ceil, "trunc": np.trunc, "round": np.rint}
CLASSES = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite, "signbit": np.signbit}
erfinv = np.vectorize(lambda x: NormalDist().inv_cdf((1 + x) / 2) / math.sqrt(2))
# Each with its slope.
FUNCTIONS = {
    "tan": (np.tan, lambda x: np.cos(x) ** -2),
    "asin": (np.arcsin, lambda x: (1 - x * x) ** -0.5),
    "acos": (np.arccos, lambda x: -((1 - x * x) ** -0.5)),
    "atan": (np.arctan, lambda x: 1 / (1 + x * x)),
    "sinh": (np.sinh, np.cosh),
    "cosh": (np.cosh, np.sinh),
    "asinh": (np.arcsinh, lambda x: (x * x + 1) ** -0.5),
    "acosh": (np.arccosh, lambda x: (x * x - 1) ** -0.5),
    "atanh": (np.arctanh, lambda x: 1 / (1 - x * x)),
    "erfinv": (erfinv, lambda x: math.sqrt(math.pi) / 2 * np.exp(erfinv(x) ** 2)),
    "log2": (np.log2, lambda x: 1 / x / math.log(2)),
    "log10": (np.log10, lambda x: 1 / x / math.log(10)),
}


def add_functions(program, element):
    x = program.given(CORNERS, element)
    for name, function in EXACT.items():
        program.check(name, [x], function(x.data))
    for name, function in CLASSES.items():
        program.check(name, [x], function(x.data), element="i1")
    inside, dout = program.given(np.arange(-7, 8) / 8, element), program.input((15,), element)
    for name, (function, slope) in FUNCTIONS.items():
        x = (
            program.given(inside.data + 2, element)
            if name in ("acosh", "log2", "log10")
            else inside
        )
        [out] = program.op(name, [x], function(x.data))
        program.keep(out, roundings=8)
        program.keep(*program.vjp(out, dout, dout.data * slope(x.data)), roundings=16)

    # The squares of some overflow or underflow, and the slopes at the origin are 0.
    scale = 1 if element == "f16" else 2.0**100
    x, y, one = (
        program.given(values, element)
        for values in ([3, 3 * scale, -3 / scale, 0], [-4, 4 * scale, 4 / scale, 0], [1] * 4)
    )
    [out] = program.op("atan2", [x, y], np.arctan2(x.data, y.data))
    program.keep(out, roundings=8)
    squares = np.maximum(x.data**2 + y.data**2, 1e-300)
    for gradient in program.vjp(out, one, y.data / squares, -x.data / squares):
        program.keep(gradient, roundings=16)


def step_toward(x, y, element):
    """The next number, by its bits."""
    x, y = np.broadcast_arrays(x, y)
    stored = encode(np.where(x == 0, np.copysign(0, y), x), element)
    bits = stored.view(f"i{stored.itemsize}")
    moved = decode(
        (bits + np.where((x == 0) | ((y > x) == (x > 0)), 1, -1).astype(bits.dtype)).view(
            stored.dtype
        ),
        element,
    )
    return np.where((x < y) | (x > y), moved, np.where(x == y, y, np.nan))


def add_pairs(program, element):
    x, y = program.given(np.c_[CORNERS], element), program.given(CORNERS, element)
    program.check("copysign", [x, y], np.copysign(x.data, y.data))
    program.check("nextafter", [x, y], step_toward(x.data, y.data, element))
    # The squares of the last two overflow and underflow.
    scale = {"f16": 2.0**7, "f64": 2.0**900}.get(element, 2.0**100)
    x = program.given([3, 0, np.inf, np.nan, 3 * scale, 3 / scale], element)
    y = program.given([-4, 0, np.nan, 1, 4 * scale, 4 / scale], element)
    program.check("hypot", [x, y], np.hypot(x.data, y.data), roundings=2)
    x, y = (
        program.given(v, element) for v in ([-np.inf, np.inf, 900, 1], [-np.inf, np.inf, 899, 2])
    )
    program.check("logaddexp", [x, y], np.logaddexp(x.data, y.data), roundings=4)

    x, y, one = (program.given(v, element) for v in ([3, -1, 2], [4, 2, -0.0], [1] * 3))
    a, b = x.data, y.data
    for name, value, slopes in (
        ("hypot", np.hypot(a, b), [a / np.hypot(a, b), b / np.hypot(a, b)]),
        ("logaddexp", np.logaddexp(a, b), [1 / (1 + np.exp(b - a)), 1 / (1 + np.exp(a - b))]),
        ("copysign", np.copysign(a, b), [[1, -1, -1], [0] * 3]),
        ("nextafter", step_toward(a, b, element), [[1] * 3, [0] * 3]),
    ):
        [out] = program.op(name, [x, y], value)
        for gradient in program.vjp(out, one, *slopes):
            program.keep(gradient, roundings=8)


def add_quotients(program, element):
    x, y = program.given(np.c_[CORNERS], element), program.given(CORNERS, element)
    kind = "f8" if element == "f64" else "f4"
    a, b = x.data.astype(kind), y.data.astype(kind)
    program.check("residue", [x, y], np.fmod(a, b))
    program.check("fmod", [x, y], np.fmod(a, b))
    program.check("remainder", [x, y], a % b, roundings=1)
    program.check("floor_divide", [x, y], a // b)

    x, y = program.input((5, 19), element), program.given(np.arange(19) / 4 - 2.125, element)
    dout = program.input((5, 19), element)
    whole = np.trunc(x.data / y.data)
    program.check("trunc_divide", [x, y], whole)
    for name, count in ("fmod", whole), ("remainder", x.data // y.data):
        [out] = program.op(name, [x, y], x.data - count * y.data)
        for gradient in program.vjp(out, dout, dout.data, -(dout.data * count).sum(0)):
            program.keep(gradient)


def add_products(program, element):
    # Rows with no 0, with one and with two.
    factors = program.random.choice([-2, -1, -0.5, 0.5, 1, 2], (3, 19))
    factors[1:, 4] = factors[2, 11] = 0
    x, dout = program.given(factors, element), program.input((3,), element)
    others = np.array([np.delete(factors, at, 1).prod(1) for at in range(19)]).T
    [out] = program.op("reduce_prod", [x], factors.prod(1), axes=[1])
    program.keep(out)
    program.keep(*program.vjp(out, dout, others * dout.data[:, None]))
    program.check("prod_of_others", [x], others, axes=[-1])
    program.check("reduce_prod", [x], factors.prod(0, keepdims=True), axes=[0], keepdims=True)
    program.check("reduce_prod", [program.input((2, 0), element)], [1, 1], axes=[1])


def add_cases(program, element):
    for add in add_functions, add_pairs, add_quotients, add_products:
        add(program, element)


run_everywhere(add_cases)

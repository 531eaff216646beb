# RUN: %python %s
"""Rounding, quotients and products of floats, and the functions that are made of others.

math-accuracy.py measures those over their whole range, and derivatives.py has their higher orders.
"""

import numpy as np
from harness import run_everywhere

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
CLASSES = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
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
}


def add_functions(program, element):
    x = program.given(CORNERS, element)
    for name, function in EXACT.items():
        program.check(name, [x], function(x.data))
    for name, function in CLASSES.items():
        program.check(name, [x], function(x.data), element="i1")
    inside, dout = program.given(np.arange(-7, 8) / 8, element), program.input((15,), element)
    for name, (function, slope) in FUNCTIONS.items():
        x = program.given(inside.data + 2, element) if name == "acosh" else inside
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
    for add in add_functions, add_quotients, add_products:
        add(program, element)


run_everywhere(add_cases)

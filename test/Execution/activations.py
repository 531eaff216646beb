# RUN: %python %s
"""Each activation and its slope, also at the kinks and far from 0."""

import math

import numpy as np
from harness import Program, run_everywhere

erfc = np.vectorize(math.erfc, otypes=[float])
ELU = {"alpha": 2.0, "scale": 1.5, "input_scale": 0.5}


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def softplus(x, beta=1.0, threshold=20.0):
    is_linear = beta * x > threshold
    out = np.where(is_linear, x, np.logaddexp(0, beta * x) / beta)
    return out, np.where(is_linear, 1, sigmoid(beta * x))


def times_x(x, gate, slope):
    return x * gate, gate + np.where(slope == 0, 0, x * slope)


def gelu(x, approximate=False):
    if not approximate:
        return times_x(x, erfc(-x / 2**0.5) / 2, np.exp(-x * x / 2) / (2 * np.pi) ** 0.5)
    factor = 2 * (2 / np.pi) ** 0.5
    inner = factor * (x + 0.044715 * x**3)
    bell = sigmoid(inner) * sigmoid(-inner)
    return times_x(
        x, sigmoid(inner), np.where(bell == 0, 0, bell * factor * (1 + 0.134145 * x * x))
    )


def mish(x, **settings):
    inner, slope = softplus(x, 1, settings.get("lambda", 20))
    return times_x(x, np.tanh(inner), slope / np.cosh(inner) ** 2)


def leaky_relu(x, negative_slope=0.02, identity_at_zero=False):
    slope = np.where(x >= 0 if identity_at_zero else x > 0, 1, negative_slope)
    return x * slope, slope


def hardtanh(x, t_min, t_max):
    return np.clip(x, t_min, t_max), (t_min < x) * (x < t_max) * 1.0


def hardsigmoid(x, slope=0.2, offset=0.5):
    out, is_inside = hardtanh(x * slope + offset, 0, 1)
    return out, is_inside * slope


def elu(x, alpha=1.0, scale=1.0, input_scale=1.0):
    out = np.where(x > 0, x, alpha * np.expm1(x * input_scale))
    return out * scale, np.where(x > 0, 1, alpha * input_scale * np.exp(x * input_scale)) * scale


# An op, its value and slope, and its settings.
CASES = [
    ("relu", lambda x: (np.maximum(x, 0), (x > 0) * 1.0), {}),
    ("leaky_relu", leaky_relu, {}),
    ("leaky_relu", leaky_relu, {"negative_slope": -1.5, "identity_at_zero": True}),
    ("hardtanh", hardtanh, {"t_min": -3.0, "t_max": 0.0}),
    ("hardsigmoid", hardsigmoid, {}),
    ("hardsigmoid", hardsigmoid, {"slope": 1 / 6}),
    ("hardswish", lambda x: times_x(x, *hardsigmoid(x, 1 / 6)), {}),
    ("elu", elu, {}),
    ("elu", elu, ELU),
    ("gelu", gelu, {}),
    ("gelu", gelu, {"approximate": True}),
    ("silu", lambda x: times_x(x, sigmoid(x), sigmoid(x) * sigmoid(-x)), {}),
    ("logsigmoid", lambda x: (-np.logaddexp(0, -x), sigmoid(-x)), {}),
    ("softplus", softplus, {}),
    ("softplus", softplus, {"beta": -2.0, "threshold": 6.0}),
    ("softplus", softplus, {"threshold": np.inf}),
    ("mish", mish, {}),
    ("mish", mish, {"lambda": 1.0}),
    ("softsign", lambda x: (x / (1 + abs(x)), (1 + abs(x)) ** -2.0), {}),
]
# These subtract, as they do in PyTorch, so their error goes by the size of the terms.
TERMS = {"gelu": np.abs, "hardswish": np.abs, "hardsigmoid": np.ones_like}


def add_cases(program, element):
    far = {"f16": 6e4, "f64": 1e300}.get(element, 1e30)
    points = [*np.arange(-64, 65) / 8, -30, 30, -1000, 1000, -far, far, -1 / far, 1 / far]
    finite = program.given(points, element)
    dout = program.input(finite.data.shape, element)
    every = program.given([*points, np.inf, -np.inf, np.nan], element)
    for name, formula, settings in CASES:
        out, _ = formula(every.data, **settings)
        scale = TERMS[name](every.data) if name in TERMS else None
        program.keep(*program.op(name, [every], out, **settings), roundings=16, scale=scale)
        out, slope = formula(finite.data, **settings)
        [result] = program.op(name, [finite], out, **settings)
        [dx] = program.vjp(result, dout, dout.data * slope)
        is_exact = np.isin(slope, [0, 1]) & (name not in ("gelu", "silu", "mish", "softplus"))
        program.keep(dx, roundings=32, scale=dout.data * np.where(is_exact, slope, 1))

    out = program.given([*np.arange(-24, 25) / 8, np.nan], element)
    y, dout = out.data, program.input(out.data.shape, element)
    program.check("sigmoid_grad", [out, dout], dout.data * y * (1 - y))
    program.check("tanh_grad", [out, dout], dout.data * (1 - y * y))
    dx = dout.data * np.where(y > 0, 1.5, (y + 3) / 2)
    program.keep(*program.op("elu_grad", [out, dout], dx, **ELU))

    for shape in (), (3, 0):
        x = program.input(shape, element)
        program.check("softsign", [x], x.data / (1 + abs(x.data)), roundings=2)


run_everywhere(add_cases)

program = Program()
for element in "i32", "i64":
    x = program.input((5, 19), element)
    program.check("relu", [x], np.maximum(x.data, 0))
program.run()

# RUN: %python %s
"""Resizing and its gradient, against a matrix for each dimension."""

from fractions import Fraction

import numpy as np
from harness import FLOATS, run_everywhere
from sliding import to_format

CASES = [
    ((2, 3, 4, 5), {"scale": [2.0, 4.0]}),
    ((1, 17, 4, 6), {"size": [8, 3], "data_format": "NHWC"}),
    ((1, 2, 5, 7), {"scale": [3.0, 1.5], "align_mode": 1}),
    ((1, 2, 9, 4), {"size": [1, 19], "align_corners": True}),
    ((2, 2, 90), {"scale": [0.7]}),
    ((1, 1, 3, 1, 4), {"scale": [1.25, 2.0, 0.5]}),
    # In f32, the ratio times 41 is just below 1.
    ((1, 2, 2), {"size": [82]}),
]


def make_matrix(length, index, is_linear, size=None, scale=None, **flags):
    """Row i has the share of each element of x in element i of the result."""
    factor = Fraction(str(scale[index])) if scale else Fraction(size[index], length)
    count, ratio = int(length * factor), 1 / factor
    corners = flags.get("align_corners", False)
    if corners:
        ratio = Fraction(length - 1, max(count - 1, 1))
    if count == length:
        return np.eye(length)
    if not is_linear:
        places = np.arange(count, dtype="f4") * np.float32(ratio)
        return np.eye(length)[(places.astype("f8") + corners / 2).astype(int)]
    half = Fraction(not corners and flags.get("align_mode", 0) == 0, 2)
    places = [min(max((i + half) * ratio - half, 0), length - 1) for i in range(count)]
    return np.array([[max(1 - abs(p - j), 0) for j in range(length)] for p in places], float)


def multiply(image, matrices):
    for axis, matrix in enumerate(matrices, 2):
        image = np.moveaxis(np.tensordot(matrix, image, (1, axis)), 0, axis)
    return image


def add_case(program, element, shape, method, attributes):
    is_linear = method == "linear"
    matrices = [make_matrix(n, i, is_linear, **attributes) for i, n in enumerate(shape[2:])]
    x = program.random.integers(0, 9, shape)
    out = multiply(x, matrices)
    dout = program.random.integers(0, 3, out.shape)
    dx = multiply(dout, [matrix.T for matrix in matrices])
    x, out, dout, dx = (to_format(each, attributes) for each in (x, out, dout, dx))
    x, settings = program.given(x, element), attributes | {"interp_method": method}
    program.keep(*program.op("interpolate", [x], out, **settings), roundings=16 * is_linear)
    if element in FLOATS:
        [dx] = program.op("interpolate_grad", [x, program.given(dout, element)], dx, **settings)
        program.keep(dx, roundings=32 * is_linear)


def add_cases(program, element):
    for shape, attributes in CASES:
        for method in ("nearest", "linear")[: 1 + (element in FLOATS)]:
            add_case(program, element, shape, method, attributes)
    if element in FLOATS:
        x = program.given([[[1, np.inf, 2]]], element)
        out = [[[1, np.inf, np.inf, np.inf, 2]]]
        program.check("interpolate", [x], out, size=[5], interp_method="linear", align_corners=True)


run_everywhere(add_cases, [*FLOATS, "ui8"])

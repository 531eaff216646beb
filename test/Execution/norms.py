# RUN: %python %s %if opencl %{ --target=opencl %}
"""Each norm op on each target and in the interpreter, on usual rows and rare ones."""

import sys

import numpy as np
from harness import Program

np.seterr(over="ignore")
program = Program()
SIGNS = np.array([1.0, -1.0] * 4)


def check(element, exponents):
    """A row is size * (3 + SIGNS) / 4, whose mean is 3/4 and deviation 1/4 of the size."""
    sizes = np.ldexp(1.0, exponents)[:, None]
    x = program.given(sizes / 4 * (3 + SIGNS), element)
    zero, one = program.given(0, element), np.ones_like(sizes)
    along = {"axes": [1], "keepdims": True, "roundings": 16}
    program.check("std", [x], sizes / 4, correction=0.0, **along)
    program.check("variance", [x], sizes / 4 * sizes / 2, correction=4.0, **along)
    for p, norm in (2.0, 5**0.5), (3.0, 4.5 ** (1 / 3)), (-1.0, 1 / 12), (np.inf, 1):
        program.check("vector_norm", [x], sizes * norm, p=p, **along)
    program.check("vector_norm", [x], one * 8, p=0.0, **along)

    statistics = sizes * 0.75, (sizes / 4) ** 2, 4 / sizes
    out, mean, _, rstd = results = program.op(
        "standardize", [x, zero], one * SIGNS, *statistics, axes=[1]
    )
    for result in results:
        program.keep(result, roundings=8)
    program.check("standardize_by", [x, mean, rstd], out.data, roundings=8)
    dout = program.given(one * np.eye(1, 8) * 8, element)
    dx = (dout.data - 1 - SIGNS) * rstd.data
    gradient, again = program.op("standardize_grad", [x, mean, rstd, dout], dx, out.data, axes=[1])
    program.keep(gradient, roundings=32, scale=rstd.data * np.full(8, 8))
    program.keep(again, roundings=8)

    rms, *_ = program.op(
        "standardize", [x, zero], one * (3 + SIGNS) / 10**0.5, *statistics, axes=[1], centered=False
    )
    program.keep(rms, roundings=8)
    program.check("binade", [x], sizes / 4 * (3 + SIGNS))
    program.check("straight_through", [x, dout], x.data)


check("f32", [0, 126, 70, 1, -70, -120])
check("bf16", [0, 100, -100])
check("f16", [0, 3])

equal = program.given(np.array([[7.3], [3e38], [1e-44]]) * np.ones(3), "f32")
column = np.zeros((3, 1))
epsilon = program.given(2.0**-40, "f32")
statistics = equal.data[:, :1], column, column + 2**20
program.check("standardize", [equal, epsilon], column * np.ones(3), *statistics, axes=[1])

far = [program.given(each, "f32") for each in ([2.0**127], [-(2.0**127)], [2.0**-120])]
program.check("standardize_by", far, [256.0])

program.run(["--target=xpu-sim"], *([flag] for flag in sys.argv[1:]))
check("f64", [0, 1022, 600, -600, -1000])
program.run()

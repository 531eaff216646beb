# RUN: %python %s
"""renorm near the ends of a type's range, where powers, the norm or m / n do not fit."""

import numpy as np
from harness import Program

program = Program()


def check(element, p, exponent, limit):
    """Eight entries of magnitude 2^exponent have the norm 8^(1/p) * 2^exponent."""
    signs = np.array([[1.0, -1.0] * 4])
    x = program.given(np.ldexp(signs, exponent), element)
    attributes = {"p": p, "axis": 0, "max_norm": limit}
    program.check("renorm", [x], signs * limit / 8 ** (1 / p), roundings=16, **attributes)

    # The norm's slope is the same along each entry, so each takes an eighth of dout's first.
    factor = np.ldexp(limit / 8 ** (1 / p), -exponent)
    if factor > (1e-300 if element == "f64" else 1e-35):
        dout = program.given(np.eye(1, 8), element)
        dx = factor * (dout.data - signs / 8)
        program.check("renorm_grad", [x, dout], dx, roundings=32, **attributes)


for p in 0.5, 1.0, 2.0, 3.0, 200.0, np.inf:
    check("f32", p, 127, 1.0)
    check("f32", p, 127, 2.0**100)
    check("f32", p, 100, 2.0**-100)
    check("f32", p, -100, 2.0**-110)
    check("f64", p, 1023, 2.0**900)
    check("f64", p, -900, 2.0**-950)
# Here the sum of powers fits, but the cube of the norm does not.
for p in 1.0, 2.0:
    check("f32", p, 55, 1.0)
    check("f32", p, -55, 2.0**-60)
    check("f64", p, 480, 1.0)
program.run()

# RUN: %python %s
"""renorm and its gradient, for each kind of p, along each axis and in each float type."""

import numpy as np
from harness import FLOATS, Program

CASES = [
    ((13,), 2.0, 0),
    ((6, 37), 1.0, 0),
    ((3, 5, 6), 1.0, -1),
    ((38, 131), 2.0, 0),
    ((131, 38), 2.0, 1),
    ((5, 6, 7), 2.0, -2),
    ((7, 6, 5), 3.0, 1),
    ((6, 3, 5), 0.5, 0),
    ((18, 67), np.inf, 0),
    ((67, 18), np.inf, 1),
    ((4, 10007), 2.0, 0),
    ((10007, 4), 2.0, 1),
]

for element in FLOATS:
    program = Program()
    for shape, p, axis in CASES:
        x, dout = program.input(shape, element), program.input(shape, element)
        # Slices get different magnitudes, so that the limit falls well between two norms.
        others = tuple(d for d in range(len(shape)) if d != axis % len(shape))
        factors = np.expand_dims(4.0 ** (np.arange(shape[axis]) % 2), others)
        x = program.given(x.data * factors, element)
        size = np.abs(x.data)
        largest = size.max(others, keepdims=True)
        n = largest if p == np.inf else (size**p).sum(others, keepdims=True) ** (1 / p)
        limit = float(n.mean())
        clipped = n > limit
        assert clipped.any() and not clipped.all()
        attributes = {"p": p, "axis": axis, "max_norm": limit}

        with np.errstate(divide="ignore", invalid="ignore"):
            if p == np.inf:
                weight = (size == n) / (size == n).sum(others, keepdims=True)
            else:
                weight = np.where(size == 0, 0, (size / n) ** (p - 1))
            factor = np.where(clipped, limit / n, 1)
            slope = np.where(clipped, np.sign(x.data) * weight / n, 0)
        products = dout.data * x.data
        dx = factor * (dout.data - products.sum(others, keepdims=True) * slope)
        # The two terms may cancel, so the error goes by their magnitudes.
        terms = factor * (np.abs(dout.data) + np.abs(products.sum(others, keepdims=True) * slope))
        program.check("renorm", [x], x.data * factor, roundings=16, **attributes)
        program.check("renorm_grad", [x, dout], dx, roundings=32, scale=terms, **attributes)
    for p, axis in (2.0, 0), (2.0, 1), (3.0, 2), (np.inf, 0):
        x = program.input((3, 0, 2), element)
        program.check("renorm", [x], x.data, p=p, axis=axis, max_norm=1.0)
        program.check("renorm_grad", [x, x], x.data, p=p, axis=axis, max_norm=1.0)
    program.run()

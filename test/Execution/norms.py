# RUN: %python %s
"""Each norm op on each target and in the interpreter, on usual rows and rare ones."""

import numpy as np
from harness import DEVICES, Program, run_everywhere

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
        "standardize", [x, zero, [None, None]], one * SIGNS, *statistics, axes=[1]
    )
    for result in results:
        program.keep(result, roundings=8)
    dout = program.given(one * np.eye(1, 8) * 8, element)
    dx = (dout.data - 1 - SIGNS) * rstd.data
    scale = program.given(np.ones(out.data.shape), element)
    gradient, dscale, dbias = program.op(
        "standardize_grad", [x, scale, mean, rstd, dout], dx, dout.data * SIGNS, dout.data, axes=[1]
    )
    program.keep(gradient, roundings=32, scale=rstd.data * np.full(8, 8))
    program.keep(dscale, roundings=8)
    program.keep(dbias)

    rms, *_ = program.op(
        "standardize",
        [x, zero, [None, None]],
        one * (3 + SIGNS) / 10**0.5,
        *statistics,
        axes=[1],
        centered=False,
    )
    program.keep(rms, roundings=8)
    program.check("normalize", [x], one * (3 + SIGNS) / 80**0.5, epsilon=0.0, roundings=16)
    program.check("normalize", [x], one * (3 + SIGNS) / 24, p=1.0, epsilon=0.0, roundings=16)
    other = program.given(sizes / 4 * (3 - SIGNS), element)
    program.check("cosine_similarity", [x, other], one[:, 0] * 0.8, eps=0.0, roundings=16)
    program.check("binade", [x], sizes / 4 * (3 + SIGNS))
    program.check("straight_through", [x, dout], x.data)


check("f32", [0, 126, 70, 1, -70, -120])
check("bf16", [0, 100, -100])
check("f16", [0, 3])

equal = program.given(np.array([[7.3], [3e38], [1e-44]]) * np.ones(3), "f32")
column = np.zeros((3, 1))
epsilon = program.given(2.0**-40, "f32")
statistics = equal.data[:, :1], column, column + 2**20
program.check(
    "standardize", [equal, epsilon, [None, None]], column * np.ones(3), *statistics, axes=[1]
)

program.run(*([f"--target={device}"] for device in DEVICES))
check("f64", [0, 1022, 600, -600, -1000])
program.run()


def add_directions(program, element):
    for shape, p, axes in (
        ((9, 37), 2.0, [1]),
        ((3, 5, 4), 3.0, [0, -1]),
        ((37, 5), np.inf, [0]),
        ((0, 3), 1.0, [1]),
    ):
        x = program.input(shape, element)
        size, along = np.abs(x.data), {"axis": tuple(axes), "keepdims": True}
        norm = size.max(**along) if p == np.inf else (size**p).sum(**along) ** (1 / p)
        program.check("normalize", [x], x.data / norm, p=p, axis=axes, roundings=16)
    for first, second, axis in ((9, 37), (9, 37), 1), ((4, 1), (3, 1, 5), -1), ((2, 0), (2, 0), 1):
        x, y = program.input(first, element), program.input(second, element)
        a, b = np.broadcast_arrays(x.data, y.data)
        norms = np.maximum(np.sqrt((a * a).sum(axis) * (b * b).sum(axis)), 1e-8)
        cosines = (a * b).sum(axis) / norms
        program.check("cosine_similarity", [x, y], cosines, axis=axis, roundings=16, scale=1)

    # Rows that are shorter than epsilon are divided by it, and so is their gradient.
    x = program.given([[0, 0], [0.375, 0.5], [3, 4], [np.nan, 1]], element)
    [out] = program.op("normalize", [x], x.data / [[2], [2], [5], [np.nan]], epsilon=2.0)
    program.keep(out, roundings=8)
    dout = program.given([[4, -3]] * 4, element)
    program.keep(*program.vjp(out, dout, dout.data / [[2], [2], [5], [np.nan]]), roundings=16)
    y = program.given([[1, 0]], element)
    program.check("cosine_similarity", [x, y], [0, 0.1875, 0.6, np.nan], eps=2.0, roundings=8)
    each = [0, 0.09375, 0.3, np.nan]
    program.check("cosine_similarity", [x, y], each, eps=2.0, eps_for_each=True, roundings=8)


run_everywhere(add_directions)

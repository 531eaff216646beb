# RUN: %python %s
"""softmax, log_softmax, logsumexp and their gradients."""

import numpy as np
from harness import run_everywhere

INF, NAN = np.inf, np.nan


def add_usual(program, element):
    for shape, axis in ((9, 131), -1), ((37, 5), 0), ((3, 4, 5), (0, -1)), ((), ()), ((2, 0), 1):
        x, dout = program.input(shape, element), program.input(shape, element)
        along = {"axis": axis, "keepdims": True}
        powers = np.exp(x.data)
        total = powers.sum(**along)
        shares, logs = powers / total, x.data - np.log(total)
        [out] = program.op("softmax", [x], shares, axis=axis)
        program.keep(out, roundings=16)
        program.check("log_softmax", [x], logs, axis=axis, roundings=16, scale=16)
        sums = np.log(total if axis == 0 else total.squeeze(axis))
        program.check("logsumexp", [x], sums, axis=axis, keepdim=axis == 0, roundings=16, scale=8)

        dx = shares * (dout.data - (dout.data * shares).sum(**along))
        program.keep(*program.vjp(out, dout, dx), roundings=32, scale=shares * 8)
        dx = x.data * (dout.data - (dout.data * x.data).sum(**along))
        program.check("softmax_grad", [x, dout], dx, axis=axis, roundings=2)
        term = powers * dout.data.sum(**along)
        scale = np.abs(dout.data) + np.abs(term)
        program.check(
            "log_softmax_grad", [x, dout], dout.data - term, axis=axis, roundings=16, scale=scale
        )


def add_corners(program, element):
    top = {"f16": 2.0**15, "f64": 2.0**1023}.get(element, 2.0**127)
    half = np.log(0.5)
    # A row, its softmax, its log_softmax and its logsumexp.
    rows, shares, logs, sums = zip(
        ([0, -INF, 0], [0.5, 0, 0.5], [half, -INF, half], -half),
        ([top, top, 0], [0.5, 0.5, 0], [half, half, -top], top),
        ([-top, -top, -INF], [0.5, 0.5, 0], [half, half, -INF], -top),
        ([top, -top, 0], [1, 0, 0], [0, -INF, -top], top),
        ([0, -2048, -INF], [1, 0, 0], [0, -2048, -INF], 0),
        ([1, NAN, -INF], [NAN] * 3, [NAN] * 3, NAN),
        ([1, INF, -INF], [NAN] * 3, [NAN] * 3, INF),
        ([-INF] * 3, [NAN] * 3, [NAN] * 3, -INF),
        strict=True,
    )
    x = program.given(rows, element)
    program.check("softmax", [x], shares)
    program.check("log_softmax", [x], logs, roundings=8)
    program.check("logsumexp", [x], sums, axis=1, roundings=8)
    [masked] = program.op("softmax", [x], [*shares[:-1], [0] * 3], allow_masked=True)
    program.keep(masked)

    # What is masked out gets no gradient.
    dout = program.given([[1, 2, 5]] * len(rows), element)
    dx = masked.data * (dout.data - (dout.data * masked.data).sum(1, keepdims=True))
    program.keep(*program.vjp(masked, dout, dx))
    x, dout = (program.given(value.data[:5], element) for value in (x, dout))
    [out] = program.op("log_softmax", [x], logs[:5])
    program.keep(*program.vjp(out, dout, dout.data - 8 * masked.data[:5]), roundings=8, scale=8)
    [out] = program.op("logsumexp", [x], sums[:5], axis=1)
    dout = program.given([4] * 5, element)
    program.keep(*program.vjp(out, dout, 4 * masked.data[:5]), roundings=8)


run_everywhere(add_usual)
run_everywhere(add_corners)

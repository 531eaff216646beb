# RUN: %python %s
"""Pools, window reductions and their gradients, against NumPy."""

import itertools

import numpy as np
from harness import run_everywhere
from sliding import Windows, to_format

CASES = [
    ((2, 17, 7, 8), {"kernel_size": [3, 3], "strides": [2, 2], "paddings": [1, 1]}),
    ((1, 9, 6, 5), {"kernel_size": [2, 2], "ceil_mode": True, "data_format": "NHWC"}),
    ((1, 8, 6, 7), {"kernel_size": [4, 3], "strides": [1, 1], "padding_algorithm": "SAME"}),
    ((2, 2, 29), {"kernel_size": [4], "strides": [3], "dilations": [2], "paddings": [3, 1]}),
    ((1, 2, 14), {"kernel_size": [11], "strides": [1], "paddings": [2], "exclusive": False}),
    ((1, 3, 3, 2, 6), {"kernel_size": [2, 1, 3], "ceil_mode": True, "exclusive": False}),
]


def draw(program, shape):
    """With many ties."""
    return program.random.integers(-3, 4, shape) / 2


def check(program, element, x, out, dout, dx, **attributes):
    x, dout = (program.given(to_format(each, attributes), element) for each in (x, dout))
    [result] = program.op("pool", [x], to_format(out, attributes), **attributes)
    [gradient] = program.op("pool_grad", [x, result, dout], to_format(dx, attributes), **attributes)
    for value in result, gradient:
        program.keep(value, roundings=0 if attributes["pooling_type"] == "max" else 8, scale=2)


def add_sliding(program, element, shape, attributes):
    x, kernel = draw(program, shape), attributes["kernel_size"]
    windows = Windows(shape, kernel, **{"strides": kernel} | attributes)
    dout = draw(program, (*shape[:2], *windows.counts))
    taps = windows.unfold(x, -np.inf)
    dx = windows.fold(x, [dout * (taps.argmax(0) == tap) for tap in range(len(taps))])
    check(program, element, x, taps.max(0), dout, dx, pooling_type="max", **attributes)
    counts = windows.unfold(np.ones(shape), not attributes.get("exclusive", True), past=0).sum(0)
    out, dx = windows.unfold(x).sum(0) / counts, windows.fold(x, [dout / counts] * len(taps))
    check(program, element, x, out, dout, dx, pooling_type="avg", **attributes)


def add_adaptive(program, element, shape, sizes, **attributes):
    x, dout = draw(program, shape), draw(program, (*shape[:2], *sizes))
    for kind in "max", "avg":
        out, dx = np.zeros_like(dout), np.zeros_like(x)
        for at in itertools.product(*map(range, dout.shape)):
            ranges = zip(at[2:], shape[2:], sizes, strict=True)
            window = (*at[:2], *(slice(i * n // m, -(-(i + 1) * n // m)) for i, n, m in ranges))
            shares = np.full(x[window].shape, 1 / x[window].size)
            if kind == "max":
                shares = np.arange(shares.size).reshape(shares.shape) == x[window].argmax()
            out[at] = (x[window] * shares).sum()
            dx[window] += dout[at] * shares
        check(program, element, x, out, dout, dx, pooling_type=kind, **attributes)


def add_primitives(program, element):
    nan, inf = np.nan, np.inf
    x = program.given([[[-inf, -inf, 1, nan, nan, 2, 2]]], element)
    sliding = {"kernel_size": [3], "strides": [2], "paddings": [1]}
    [peaks] = program.op("reduce_window_max", [x], [[[-inf, nan, nan, 2]]], **sliding)
    [taps] = program.op("find_in_window", [x, peaks], [[[1, 2, 0, 0]]], element="i32", **sliding)
    program.keep(peaks)
    program.keep(taps)
    program.check("reduce_window_sum", [x, taps], peaks.data, **sliding)
    dout = program.given([[[1, 2, 4, inf]]], element)
    program.check("spread_window", [x, dout, taps], [[[1, 0, 0, 6, 0, inf, 0]]], **sliding)
    # A tap that a window does not have counts for nothing.
    taps = program.given([[[-1, 3, 1 << 30, 1]]], "i32")
    program.check("spread_window", [x, dout, taps], [[[0, 0, 0, 0, 0, 0, inf]]], **sliding)


def add_cases(program, element):
    for shape, attributes in CASES if element == "f32" else CASES[:1]:
        add_sliding(program, element, shape, attributes)
    if element != "f32":
        return
    add_adaptive(program, element, (2, 3, 7, 2), (3, 5), adaptive=True, kernel_size=[3, 5])
    add_adaptive(program, element, (2, 3, 6, 4), (3, 2), adaptive=True, kernel_size=[3, 2])
    add_adaptive(program, element, (2, 3, 4, 5), (1, 1), global_pooling=True, data_format="NHWC")
    add_primitives(program, element)


run_everywhere(add_cases, ["f32", "bf16", "f64"])

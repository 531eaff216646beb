# RUN: %python %s
"""iota, expand_dims, and reshapes in the middle of a computation."""

import numpy as np
from harness import NUMBERS, Program

program = Program()
for element in NUMBERS:
    # bf16 cannot hold every index of the long axis, and rounds to even.
    for shape, axis in ((1003,), 0), ((3, 5, 19), 1), ((7, 1), -1), ((0, 3), 1):
        program.check("iota", [], np.indices(shape)[axis], element=element, axis=axis)
for shape, axes in ((), (0,)), ((5, 7), ()), ((5, 7), (-1, 0, 2)), ((0,), (1,)):
    x = program.input(shape, "f32")
    program.check("expand_dims", [x], np.expand_dims(x.data, axes), axes=axes)
program.run()


def reshape(x, shape):
    return program.op("reshape", [x], x.data.reshape(shape))[0]


def subtract_largest(x):
    largest = x.data.max(-1, keepdims=True)
    (top,) = program.op("reduce_max", [x], largest, axes=(-1,), keepdims=True)
    return program.op("sub", [x, top], x.data - largest)[0]


# The first three fuse, as a group norm does. The others have no common refinement.
for before, between, after in [
    ((3, 12, 35), (3, 4, 105), (3, 12, 35)),
    ((2, 60), (6, 20), (2, 3, 2, 10)),
    ((5, 1, 24), (120,), (5, 24, 1)),
    ((6, 4), (4, 6), (3, 8)),
    ((7, 6, 35), (7, 10, 21), (7, 6, 35)),
]:
    program = Program()
    x, scale = program.input(before, "f32"), program.input((after[1],), "f32")
    (index,) = program.op("iota", [], np.indices(before)[-1], element="f32", axis=-1)
    (shifted,) = program.op("add", [x, index], x.data + index.data)
    y = reshape(subtract_largest(reshape(subtract_largest(shifted), between)), after)
    stretched = scale.data.reshape(-1, *[1] * (len(after) - 2))
    program.check("mul", [y, scale], y.data * stretched, axis=1)
    program.check("reduce_sum", [y], y.data.sum(0), axes=(0,))
    program.keep(shifted)
    program.run()

# RUN: %python %s
"""pad, concat and place, which must put every element where NumPy does."""

import numpy as np
from harness import NUMBERS, Program


def pad(program, x, low, high):
    padded = np.pad(x.data, list(zip(low, high, strict=True)))
    return program.op("pad", [x], padded, low=low, high=high)[0]


def concat(program, parts, axis):
    joined = np.concatenate([part.data for part in parts], axis)
    return program.op("concat", parts, joined, axis=axis)[0]


for element in [*NUMBERS, "i1"]:
    program = Program()
    x, y, empty = (program.input(shape, element) for shape in [(5, 37), (5, 1), (5, 0)])
    program.keep(pad(program, x, (2, 0), (1, 0)))
    program.keep(pad(program, empty, (0, 1), (1, 2)))
    value = {"i1": "true", "i32": "-7 : i32", "i64": "-7 : i64"}.get(element, f"-7.0 : {element}")
    padded = np.pad(x.data, [(0, 1), (19, 3)], constant_values=-7)
    program.check("pad", [x], padded, low=(0, 19), high=(1, 3), value=value)
    for parts, axis in ([x], 0), ([x, x], 0), ([y, x, empty, y, x], -1), ([empty, empty], 0):
        program.keep(concat(program, parts, axis))

    base = program.input((11, 80), element)
    for offsets, steps, window in [
        ((6, 43), (1, 1), np.s_[6:, 43:]),
        ((1, 79), (2, -2), np.s_[1::2, 79:5:-2]),
    ]:
        placed = base.data.copy()
        placed[window] = x.data
        program.check("place", [x, base, *map(program.index, offsets)], placed, steps=steps)
    program.run()

# The parts are computed, and the whole is used.
program = Program()
x, row = program.input((33, 21), "f32"), program.input((21,), "f32")
(scaled,) = program.op("mul", [x, row], x.data * row.data)
(sums,) = program.op("reduce_sum", [x], x.data.sum(1, keepdims=True), axes=(1,), keepdims=True)
joined = concat(program, [scaled, sums, x], 1)
program.check("reduce_max", [joined], joined.data.max(1), axes=(1,))
program.check("transpose", [joined], joined.data.T, perm=(1, 0))
(turned,) = program.op("transpose", [scaled], scaled.data.T, perm=(1, 0))
framed = pad(program, pad(program, turned, (1, 2), (0, 0)), (0, 1), (3, 4))
program.keep(framed)
program.check("reduce_sum", [framed], framed.data.sum(0), axes=(0,))
program.check("reshape", [framed], framed.data.reshape(5, 5, 5, 8))

# 1 / 0 and 0 / 0 in the lanes outside a part must not reach the result.
powers = program.given(2.0 ** np.arange(-9, 10), "f32")
(ones,) = program.op("div", [powers, powers], np.ones(19))
program.keep(pad(program, ones, (5,), (9,)))
program.keep(concat(program, [program.input((3,), "f32") for _ in range(40)], 0))
program.run()

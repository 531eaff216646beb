# RUN: %python %s
"""Reductions over each set of axes, and matrices that are tall, wide, tiny or empty."""

from itertools import combinations, cycle

import numpy as np
from harness import FLOATS, NUMBERS, Program

for element in NUMBERS:
    program = Program()
    for shape in (1, 1), (3, 7), (67, 131), (3, 5003), (5003, 3), (0, 5), (5, 0):
        x = program.input(shape, element)
        program.check("colwise_sum", [x], x.data.sum(0))
        program.check("rowwise_sum", [x], x.data.sum(1))
        if element in FLOATS:
            with np.errstate(invalid="ignore"):
                program.check("rowwise_mean", [x], x.data.sum(1) / shape[1], roundings=2)
    program.run()

program = Program()
types = cycle(NUMBERS)
for shape in (5, 7, 19), (1, 37, 3):
    for axes in (axes for count in range(4) for axes in combinations((0, -2, 2), count)):
        element = next(types)
        x = program.input(shape, element)
        # A lane past the end that counted as 0 would win against these.
        below, above = program.given(x.data - 65, element), program.given(x.data + 65, element)
        options = {"axes": axes, "keepdims": shape[0] == 1}
        numpy = {"axis": axes, "keepdims": shape[0] == 1}
        program.check("reduce_sum", [x], x.data.sum(**numpy), **options)
        program.check("reduce_max", [below], below.data.max(**numpy), **options)
        program.check("reduce_min", [above], above.data.min(**numpy), **options)
        if element in FLOATS:
            program.check("reduce_mean", [x], x.data.mean(**numpy), roundings=2, **options)

for length in [*range(1, 18), 31, 33, 127, 129, 1021]:
    x = program.input((length, length % 7 + 1), "f32")
    program.check("reduce_sum", [x], x.data.sum(0), axes=[0])
    x = program.input((length % 7 + 1, length), "f32")
    program.check("reduce_sum", [x], x.data.sum(1), axes=[1])

# Row i and column i have their NaN at position i, so each lane of each
# accumulator has a turn.
x = program.given(np.diag([np.nan] * 149 + [1]), "f32")
for axis in 0, 1:
    program.check("reduce_max", [x], x.data.max(axis), axes=[axis])
    program.check("reduce_min", [x], x.data.min(axis), axes=[axis])
x = program.input((), "f32")
program.check("reduce_sum", [x], x.data, axes=[])
program.run()

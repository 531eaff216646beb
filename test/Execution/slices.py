# RUN: %python %s
"""slice and window, against Python's own slicing."""

from itertools import product

import numpy as np
from harness import NUMBERS, Program

FAR = 2**63 - 1
ALL = np.s_[:]


def take(program, x, *ranges):
    steps = [each.step or 1 for each in ranges]
    ends = [(0, FAR) if step > 0 else (FAR, -FAR - 1) for step in steps]
    pairs = list(zip(ranges, ends, strict=True))
    starts = [end[0] if each.start is None else each.start for each, end in pairs]
    stops = [end[1] if each.stop is None else each.stop for each, end in pairs]
    return program.op("slice", [x], x.data[ranges], starts=starts, stops=stops, steps=steps)[0]


program = Program()
x = program.given(np.arange(1, 6), "i32")
for start, stop, step in product([None, -9, -2, 0, 5], [None, -6, -1, 0, 9], [1, 3, -1, -2]):
    program.keep(take(program, x, slice(start, stop, step)))
for step in FAR, -FAR - 1:
    program.keep(take(program, x, slice(None, None, step)))
program.run()

for element in [*NUMBERS, "i1"]:
    program = Program()
    x = program.input((19, 67), element)
    for ranges in np.s_[1:-1, 3:], np.s_[::-1, ::-1], np.s_[2::5, 60:2:-3], np.s_[:, 5:6]:
        program.keep(take(program, x, *ranges))
    program.keep(take(program, take(program, x, *np.s_[::-2, 1::2]), *np.s_[3:, ::-3]))
    program.keep(take(program, program.input((0, 3), element), *np.s_[::-1, 1:]))
    program.keep(take(program, program.input((), element)))
    program.check(
        "window",
        [x, program.index(17), program.index(4)],
        x.data[17:2:-4, 4:50:2],
        steps=(-4, 2),
        operandSegmentSizes="array<i32: 1, 2, 0>",
    )
    program.run()

# A slice moves up through some of these ops, and stops at the others.
program = Program()
x, row = program.input((19, 67), "f32"), program.input((67,), "f32")
(scaled,) = program.op("mul", [x, row], x.data * row.data)
program.keep(take(program, scaled, *np.s_[::-3, 5:40]))
(turned,) = program.op("transpose", [scaled], scaled.data.T, perm=(1, 0))
program.keep(take(program, turned, *np.s_[1::2, :3:-1]))
(sums,) = program.op("reduce_sum", [scaled], scaled.data.sum(0), axes=(0,))
program.keep(take(program, sums, np.s_[::-2]))
(flat,) = program.op("reshape", [scaled], scaled.data.ravel())
program.keep(take(program, flat, np.s_[7::11]))
window = take(program, program.input((19, 67), "f32"), *np.s_[17::-1, 2:62])
program.check("reshape", [window], window.data.reshape(1, 3, 6, 4, 1, 15))
program.check("reshape", [window], window.data.reshape(27, 40))
(columns,) = program.op("iota", [], np.indices((19, 67))[1], element="f32", axis=1)
program.keep(take(program, columns, ALL, np.s_[50:3:-2]))
later, earlier = take(program, scaled, ALL, np.s_[1:]), take(program, scaled, ALL, np.s_[:-1])
program.check("sub", [later, earlier], np.diff(scaled.data))
program.check("reduce_sum", [later], later.data.sum(1), axes=(1,))
program.run()

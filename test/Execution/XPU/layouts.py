# RUN: %python %s
"""Ops that move elements, at sizes that take several tiles. DMA has only contiguous runs."""

import numpy as np
from Inputs.simulated import NUMBERS, Simulated

TYPES = [*NUMBERS, "i1"]
SHAPES = [(257, 131), (3, 1021, 5), (17, 2, 33, 7), (5, 3, 16, 2, 7), (3, 2, 5, 1, 4, 17)]
SHAPES += [(2, 3, 2, 5, 3, 2, 7), (2, 3, 2, 1, 3, 2, 4, 5), (2, 3, 2, 2, 3, 1, 2, 3, 5), (0, 5)]
FAR = 2**40


def take(program, x, starts, steps):
    stops = [FAR if step > 0 else -FAR for step in steps]
    expected = x.data[tuple(map(slice, starts, stops, steps))]
    return program.op("slice", [x], expected, starts=starts, stops=stops, steps=steps)[0]


for generic, arch in (False, "xpu2"), (True, "xpu3"):
    program = Simulated(generic)
    for index, shape in enumerate(SHAPES):
        x = program.input(shape, TYPES[(index + 2 * generic) % len(TYPES)])
        perm = np.roll(np.arange(len(shape))[::-1], index // 2).tolist()
        program.check("transpose", [x], x.data.transpose(perm), perm=perm)
    program.simulate(arch)

    program = Simulated(generic)
    for element in ["i1", "bf16"] if generic else ["f32", "i64"]:
        x, column = program.input((37, 1031), element), program.input((37, 1), element)
        for starts, steps in ([1, 3], [1, 1]), ([-1, -1], [-1, -1]), ([2, -5], [5, -67]):
            program.keep(take(program, x, starts, steps))
        part = take(program, x, [-2, 1], [-3, 2])
        program.check("pad", [part], np.pad(part.data, [(2, 1), (19, 3)]), low=[2, 19], high=[1, 3])
        program.check("concat", [x, column, x], np.hstack([x.data, column.data, x.data]), axis=1)
        program.check("concat", [x, x], np.vstack([x.data, x.data]), axis=0)
    program.simulate(arch)

# More operands than a core has room for at a full tile each.
program = Simulated()
parts = [program.input((9, 517), "f32") for _ in range(40)]
total = parts[0]
for part in parts[1:]:
    (total,) = program.op("add", [total, part], total.data + part.data)
    program.keep(total)
program.check("concat", parts, np.hstack([part.data for part in parts]), axis=1)
program.simulate()

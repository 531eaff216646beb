# RUN: %python %s
"""Each way to share a reduction among cores. The inputs are small integers, so sums are exact."""

import numpy as np
from Inputs.simulated import Simulated


def centre(program, shape, element, axes, across):
    """Reduces along `axes`, uses the result on every element, and reduces that `across`."""
    x, scale = (
        program.given(program.random.integers(-3, 4, each), element) for each in (shape, shape[-1])
    )
    (y,) = program.op("mul", [x, scale], x.data * scale.data)
    sums = program.reduce("sum", y, *axes)
    (centred,) = program.op("sub", [y, sums], y.data - sums.data)
    program.keep(centred)
    program.keep(program.reduce("sum", y, *across))
    if all(shape):
        program.keep(program.reduce("max", centred, *across))


# From many rows for each core, past rows that a group of cores shares, to rows too long for a
# cluster.
ROWS = [(3001, 1), (2003, 3), (1031, 17), (37, 1021), (13, 4099), (3, 20011), (1, 300_007)]
for generic, arch, shapes in (False, "xpu2", ROWS), (True, "xpu3", [ROWS[2], ROWS[4], ROWS[6]]):
    program = Simulated(generic)
    for shape in [*shapes, (0, 67), (67, 0)]:
        centre(program, shape, "f32", [1], [0])
    program.simulate(arch)

for generic, arch in (False, "xpu3"), (True, "xpu2"):
    program = Simulated(generic)
    centre(program, (17, 65, 31), "f16", [1], [2])
    centre(program, (5, 19, 7, 33), "f32", [0, 2, 3], [1])  # A batch norm.
    if not generic:
        centre(program, (1021, 37), "i32", [0], [1])
        centre(program, (5, 2053), "i64", [1], [0, 1])
        centre(program, (9, 3001), "bf16", [1], [0])
    program.simulate(arch)

# A NaN survives every lane, core and cluster. Zeros in the unused lanes would win here.
program = Simulated()
for kind, sign in ("max", -1), ("min", 1):
    for rows, columns in (67, 37), (19, 5003):
        data = sign * program.random.integers(1, 1000, (rows, columns)).astype("f4")
        data[np.arange(1, rows), np.linspace(0, columns - 1, rows - 1).astype(int)] = np.nan
        x = program.given(data, "f32")
        for axes in [0], [1], [0, 1]:
            program.keep(program.reduce(kind, x, *axes))
program.simulate()

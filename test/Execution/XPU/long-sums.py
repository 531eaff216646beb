# RUN: %python %s
"""The error of a sum must not grow with its length."""

import numpy as np
from Inputs.simulated import Simulated

LENGTH = 1_000_003
# Adding one core's share of these terms one by one is off by hundreds of roundings.
ROUNDINGS = 32

for generic in False, True:
    program = Simulated(generic)
    for shape, axis in ((LENGTH,), 0), ((LENGTH // 2, 3), 0), ((LENGTH // 10, 19), 0):
        x = program.given(np.full(shape, 0.1), "f32")
        total = x.data.take(0, axis) * shape[axis]
        program.check("reduce_sum", [x], total, axes=[axis], roundings=ROUNDINGS)
    program.simulate()

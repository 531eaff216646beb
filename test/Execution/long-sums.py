# RUN: %python %s
"""The error of a sum must not grow with its length."""

import numpy as np
from harness import Program

LENGTH = 3_000_017
# Adding these terms one by one in f32 is off by hundreds of thousands of roundings.
ROUNDINGS = 32

program = Program()
for element, shape, axis in [
    ("f32", (LENGTH,), 0),
    ("f32", (2, LENGTH), 1),
    ("f32", (LENGTH, 3), 0),
    ("f32", (LENGTH // 10, 19), 0),
    ("f32", (2, LENGTH // 2, 3), 1),
    ("f64", (LENGTH,), 0),
    ("f16", (2, LENGTH), 1),
    ("bf16", (LENGTH, 2), 0),
]:
    x = program.given(np.full(shape, 0.1), element)
    mean = x.data.take(0, axis)
    program.check("reduce_mean", [x], mean, axes=[axis], roundings=ROUNDINGS)
    if element != "f16":
        program.check("reduce_sum", [x], mean * shape[axis], axes=[axis], roundings=ROUNDINGS)
program.run(["--target=cpu"], ["--target=reference"])

# REQUIRES: opencl
# RUN: %python %s
"""OpenCL converts f16 by arithmetic on its bits: every f16, and every tie between two."""

import numpy as np
from harness import Program

halves = np.arange(1 << 16, dtype="u2").view("f2").astype("f8")
steps = np.sort(np.append(halves[np.isfinite(halves)], [-65536, 65536]))
ties = ((steps[1:] + steps[:-1]) / 2).astype("f4")
near = np.concatenate([ties, np.nextafter(ties, 1e9), np.nextafter(ties, -1e9), [np.nan, np.inf]])

program = Program()
program.check("cast", [program.given(halves, "f16")], halves, element="f32")
for element in "f16", "bf16":
    mask = program.given(np.arange(9) % 3 == 0, "i1")
    program.check("cast", [mask], np.arange(9) % 3 == 0, element=element)
with np.errstate(over="ignore"):
    program.check("cast", [program.given(near, "f32")], near.astype("f2"), element="f16")
    program.run(["--target=opencl"])

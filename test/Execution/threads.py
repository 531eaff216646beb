# RUN: %python %s
"""Sums whose rounding depends on their order give the same bits on any number of threads."""

import json
import tempfile
from pathlib import Path

import numpy as np
from harness import Program, scull_run

program = Program()
for shape, axes in [
    ((1_500_007,), (0,)),
    ((3, 500_009), (1,)),
    ((20_011, 67), (0,)),
    ((2003, 701), (1,)),
    ((5, 30_011, 9), (1,)),
    ((61, 7, 3001), (0, 2)),
]:
    x = program.given(program.random.uniform(0, 1, shape), "f32")
    program.check("reduce_sum", [x], x.data.sum(axes), axes=axes, roundings=16)
for shape, axis in ((1009, 1013), 0), ((1013, 1009), 1):
    x = program.given(program.random.normal(size=shape), "f32")
    norms = np.linalg.norm(x.data, axis=1 - axis, keepdims=True)
    program.check("renorm", [x], x.data / norms, p=2.0, axis=axis, max_norm=1.0, roundings=16)

with tempfile.TemporaryDirectory() as folder:
    plan = json.loads(scull_run(program.write(Path(folder))[0], "--explain=json"))
shared = [kernel for kernel in plan["kernels"] if kernel["tasks"] >= 7]
assert len(shared) >= len(program.results), plan

one, two, seven = program.run(["--threads=1"], ["--threads=2"], ["--threads=7"])
assert one == two == seven

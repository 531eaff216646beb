# "loop", "next" and scf's branches and loops, against NumPy.
# RUN: %python %s

import numpy as np
from flow_programs import PROGRAM, VARIANTS, counted, expect, nested
from harness import DEVICES, expect_failure

# These programs have f64, which the XPU lacks.
VARIANTS += [[f"--target={device}"] for device in DEVICES if device != "xpu-sim"]
random = np.random.default_rng(0)

for steps in (0, 1, 4):
    rows, (a, b) = random.normal(size=(steps, 19)), random.normal(size=(2, 19))
    x, y, stacked = a, b, np.zeros_like(rows)
    for step in reversed(range(steps)):
        x, y = y, np.tanh(x * rows[step] + b)
        stacked[step] = y
    expect("scan", [rows, a, b], [x, y, stacked, stacked, rows, 19 * steps])

rows, w = random.normal(size=(5, 3)), random.normal(size=3)
assert len({row.sum() > 0 for row in rows}) == 2
expect("nested", [rows, w, np.zeros(3)], nested(rows, w))

rows = random.normal(size=(7, 2))
expect("counted", [rows], counted(rows))

x = np.array([1.0, 2.0])
for limit, steps in [(0.0, 0), (30.0, 3)]:
    expect("doubling", [x, limit], [x * 2**steps, steps])

narrow = [np.float16(2048), np.full(8, 0.5, "f2"), np.array([1, 200, 3, 4, 5, 6, 7, 8], "u1")]
expect("narrow", narrow, [2052, 200])

# Only the rules of the branch that is taken count.
expect("guarded", [True, x, x, np.array([0, 9])], [x + x])
expect("guarded", [False, x, np.array([5.0, 6, 7]), np.array([2, 0])], [[7, 5]])


def refuse(message, entry, inputs, *flags):
    inputs = [f"--input={each}" for each in inputs]
    expect_failure(message, PROGRAM, f"--entry={entry}", *inputs, *flags)


for flags in ([], ["--target=reference"]):
    refuse("9 is out of bounds", "guarded", ["i1=0", "2xf64=1", "2xf64=1", "2xi64=9"], *flags)
    message = "must have the same shape, in the branch for a condition of 1"
    refuse(message, "guarded", ["i1=1", "2xf64=1", "3xf64=1", "2xi64=0"], *flags)

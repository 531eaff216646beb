# RUN: %python %s
"""Every cast, and the roundings to and from 16 bits, which the kernels do with integers."""

import numpy as np
from harness import decode
from Inputs.simulated import NUMBERS, Simulated

np.seterr(over="ignore", invalid="ignore")

program = Simulated()
for source in [*NUMBERS, "i1"]:
    x = program.input((7, 149), source)
    for element in [*NUMBERS, "i1"]:
        program.check("cast", [x], x.data * 1.0, element=element)
program.simulate()

program = Simulated()
for element, storage in ("f16", "f2"), ("bf16", "u2"):
    every = decode(np.arange(2**16, dtype="u2").view(storage), element)
    program.check("cast", [program.given(every, element)], every, element="f32")
    # Each tie and its neighbours. The harness rounds bf16 without subnormals.
    finite = np.unique(every[np.isfinite(every) & (np.abs(every) >= 2.0**-126)])
    ties = ((finite[1:] + finite[:-1]) / 2).astype("f4")
    corners = [65519, 65520, 3.4e38, 2.0**-25, np.inf, -np.inf, np.nan]
    near = [ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), corners]
    x = np.concatenate(near)
    x = program.given(x[~(np.abs(x) < 2.0**-126)], "f32")
    program.check("cast", [x], x.data, element=element)

x = program.given([-0.9, np.nan, 2.0**31, -(2.0**31), 2.0**63, -1e30, np.inf, 16777215], "f32")
for element, bits in ("i32", 31), ("i64", 63):
    low, high = -(2**bits), 2**bits - 1
    expected = [0, 0, min(2**31, high), -(2**31), high, low, high, 16777215]
    program.check("cast", [x], np.array(expected, "i8"), element=element)
program.check("cast", [x], x.data != 0, element="i1")
program.simulate()

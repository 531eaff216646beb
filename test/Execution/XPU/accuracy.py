# RUN: %python %s
"""The math functions over every exponent and at their corners, within the CPU's bounds."""

import numpy as np
from math_functions import BINARY, FUNCTIONS, run_functions

SAMPLES = 5000

np.seterr(all="ignore")
random = np.random.default_rng(0)
corners = np.array([0, 1e-45, 2.0**-126, 0.5, 1, 2, 3, 1e30, 3.4028235e38, np.inf, np.nan], "f4")
corners = np.append(corners, -corners)
bits = random.integers(0, 2**32, SAMPLES, "u4").view("f4")
x = np.concatenate([bits, *(random.uniform(-size, size, SAMPLES) for size in (1, 8, 110, 1e5))])
# Exponents that spread the powers over the whole range; integers for negative bases.
y = random.uniform(-110, 110, x.size) / np.log(np.abs(x))
y = np.append(np.where(x < 0, np.rint(y), y), np.tile(corners, corners.size)).astype("f4")
x = np.append(x, corners.repeat(corners.size)).astype("f4")

results = run_functions("f32", x, y, "--target=xpu-sim")

for name, (function, limit) in FUNCTIONS.items():
    operands = (x, y) if name in BINARY else (x,)
    actual, exact = (
        results[name].astype("f8"),
        function(*(operand.astype("f8") for operand in operands)),
    )
    assert np.array_equal(np.isnan(actual), np.isnan(exact)), name
    assert np.array_equal(np.signbit(actual[exact == 0]), np.signbit(exact[exact == 0])), name
    # An infinity counts as the number after the largest.
    actual, exact = (np.clip(v[~np.isnan(v)], -(2.0**128), 2.0**128) for v in (actual, exact))
    exponent = np.frexp(np.maximum(np.abs(exact), 2.0**-126))[1] - 1
    ulps = np.abs(actual - exact) / 2.0 ** (np.minimum(exponent, 127) - 23)
    assert ulps.max() <= limit and np.mean(ulps**2) <= 1, (name, ulps.max())

# REQUIRES: x86_64
# RUN: %python %s
"""Measures each math function in ulps over its whole range, against 80-bit arithmetic.

With a number of samples as its argument, this prints the table of docs/semantics.md.
"""

import ctypes
import sys

import numpy as np
from math_functions import BINARY, FUNCTIONS, run_functions

SAMPLES = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
random = np.random.default_rng(0)


class LongDouble(ctypes.c_longdouble):
    """ctypes would round a plain long double to a Python float."""


def erf(x):
    function = ctypes.CDLL("libm.so.6").erfl
    function.argtypes, function.restype = [ctypes.c_longdouble], LongDouble
    return np.frombuffer(b"".join(bytes(function(v)) for v in x.astype("f8").tolist()), "g")


# NumPy has no erf in 80 bits.
EXACT = FUNCTIONS | {"erf": (erf, FUNCTIONS["erf"][1])}


def make_operands(dtype):
    """Every exponent, the ranges in common use and up to overflow, and each pair of corners."""
    info = np.finfo(dtype)
    corners = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, info.max, np.inf, np.nan]
    corners = np.array([*corners, *np.negative(corners)], dtype)
    bits = random.integers(0, 256, SAMPLES * info.bits // 8, np.uint8).view(dtype)
    reach = np.log(info.max) * 1.2
    ranges = [random.uniform(-size, size, SAMPLES) for size in (1, 8, reach, 1e5)]
    x = np.concatenate([bits, *ranges]).astype(dtype)
    # Exponents that spread the powers over the whole range; integers for most negative bases.
    y = random.uniform(-reach, reach, x.size) / np.log(np.abs(x.astype("f8")))
    y = np.where((x < 0) & (random.random(x.size) < 0.9), np.rint(y), y).astype(dtype)
    return np.append(x, corners.repeat(corners.size)), np.append(y, np.tile(corners, corners.size))


def count_ulps(actual, exact):
    """An infinity counts as the number after the largest. A NaN or a zero's sign must match."""
    info = np.finfo(actual.dtype)
    assert np.array_equal(np.isnan(actual), np.isnan(exact))
    assert np.array_equal(np.signbit(actual[exact == 0]), np.signbit(exact[exact == 0]))
    beyond = np.ldexp(np.longdouble(1), info.maxexp)
    actual, exact = (np.clip(v[~np.isnan(v)].astype("g"), -beyond, beyond) for v in (actual, exact))
    exponent = np.clip(np.frexp(exact)[1] - 1, info.minexp, info.maxexp - 1)
    exponent[exact == 0] = info.minexp
    return np.abs(actual - exact) / np.ldexp(np.longdouble(1), exponent - info.nmant)


rows = {name: f"| `{name}` |" for name in FUNCTIONS}
too_far = []
with np.errstate(all="ignore"):
    for element, dtype in ("f32", np.float32), ("f64", np.float64):
        x, y = make_operands(dtype)
        for name, actual in run_functions(element, x, y).items():
            function, limit = EXACT[name]
            operands = (x, y) if name in BINARY else (x,)
            ulps = count_ulps(actual, function(*(operand.astype("g") for operand in operands)))
            rms = np.sqrt(np.mean(ulps**2))
            rows[name] += f" {float(ulps.max()):.2f} | {float(rms):.2f} |"
            if ulps.max() > limit or rms > 1:
                too_far.append((name, element))
print(*rows.values(), sep="\n")
assert not too_far, too_far

# REQUIRES: x86_64
# RUN: %python %s
"""Measures each math function in ulps over its whole range, against 80-bit arithmetic.

With a number of samples as its argument, this prints the table of docs/semantics.md.
"""

import ctypes
import sys
import tempfile

import numpy as np
from harness import scull_run

SAMPLES = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
random = np.random.default_rng(0)


class LongDouble(ctypes.c_longdouble):
    """ctypes would round a plain long double to a Python float."""


def erf(x):
    function = ctypes.CDLL("libm.so.6").erfl
    function.argtypes, function.restype = [ctypes.c_longdouble], LongDouble
    return np.frombuffer(b"".join(bytes(function(v)) for v in x.astype("f8").tolist()), "g")


# Each function's exact form, and the most ulps by which it may be off.
FUNCTIONS = {
    "sqrt": (np.sqrt, 0.501),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "exp": (np.exp, 1.5),
    "expm1": (np.expm1, 2.5),
    "log": (np.log, 1.5),
    "log1p": (np.log1p, 1.5),
    "tanh": (np.tanh, 3),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3),
    "erf": (erf, 1.5),
    "sin": (np.sin, 2),
    "cos": (np.cos, 2),
    "pow": (np.power, 2.5),
}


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


def run(element, x, y):
    tensor = f"tensor<{x.size}x{element}>"
    types = ", ".join([tensor] * len(FUNCTIONS))
    lines = [f"func.func @main(%x: {tensor}, %y: {tensor}) -> ({types}) {{"]
    lines += [f"%{f} = scull.{f} %x{', %y' * (f == 'pow')} : {tensor}" for f in FUNCTIONS]
    lines += [f"return {', '.join('%' + name for name in FUNCTIONS)} : {types}", "}"]
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", x)
        np.save(f"{folder}/y.npy", y)
        with open(f"{folder}/main.mlir", "w") as file:
            file.write("\n".join(lines))
        inputs = [f"--input={folder}/{name}.npy" for name in "xy"]
        scull_run(file.name, *inputs, *(f"--output={folder}/{name}.npy" for name in FUNCTIONS))
        return {name: np.load(f"{folder}/{name}.npy") for name in FUNCTIONS}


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
        for name, actual in run(element, x, y).items():
            function, limit = FUNCTIONS[name]
            operands = (x, y) if name == "pow" else (x,)
            ulps = count_ulps(actual, function(*(operand.astype("g") for operand in operands)))
            rms = np.sqrt(np.mean(ulps**2))
            rows[name] += f" {float(ulps.max()):.2f} | {float(rms):.2f} |"
            if ulps.max() > limit or rms > 1:
                too_far.append((name, element))
print(*rows.values(), sep="\n")
assert not too_far, too_far

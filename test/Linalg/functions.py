# RUN: %python %s %t
"""Every op of the math dialect, on each target, against the C library in f64."""

import math
import sys
from pathlib import Path

import numpy as np
from harness import DEVICES, scull_run

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
random = np.random.default_rng(0)


def apply(lines, element, arrays, target):
    """Each line gives a result from the tensors %a0, %a1..., whose type is !t."""
    names = ", ".join(f"%a{number}: !t" for number in range(len(arrays)))
    types = ", ".join(["!t"] * len(lines))
    text = f"!t = tensor<{len(arrays[0])}x{element}>\nfunc.func @main({names}) -> ({types}) {{\n"
    text += "".join(f"  %r{number} = {line} : !t\n" for number, line in enumerate(lines))
    results = ", ".join(f"%r{number}" for number in range(len(lines)))
    (folder / "math.mlir").write_text(f"{text}  return {results} : {types}\n}}\n")
    for number, array in enumerate(arrays):
        np.save(folder / f"a{number}.npy", array)
    inputs = [f"--input={folder}/a{number}.npy" for number in range(len(arrays))]
    outputs = [f"--output={folder}/r{number}.npy" for number in range(len(lines))]
    scull_run(folder / "math.mlir", *inputs, *outputs, f"--target={target}", "--check")
    return [np.load(folder / f"r{number}.npy") for number in range(len(lines))]


def round_half_away(x):
    return np.copysign(np.floor(abs(x)) + (abs(x) - np.floor(abs(x)) >= 0.5), x)


EXACT = {"ceil": np.ceil, "trunc": np.trunc, "roundeven": np.rint, "round": round_half_away}
ROUNDED = {
    "acos": np.arccos, "acosh": np.arccosh, "asin": np.arcsin, "asinh": np.arcsinh,
    "atan": np.arctan, "atanh": np.arctanh, "cbrt": np.cbrt, "cosh": np.cosh,
    "erfc": np.vectorize(math.erfc), "exp2": np.exp2, "log2": np.log2, "log10": np.log10,
    "rsqrt": lambda x: 1 / np.sqrt(x), "sinh": np.sinh, "tan": np.tan,
}  # fmt: skip
MOST_ULPS = 6


def check_floats(element, dtype, target):
    info = np.finfo(dtype)
    twos = np.exp2(np.arange(info.minexp, info.maxexp, dtype=np.float64))
    tens = np.array([float(10**n) for n in range(min(info.precision + 2, 11))])
    corners = [0.0, 0.5, 1.5, 2.5, 27.0, np.inf, np.nan, info.max, info.smallest_subnormal]
    x = np.concatenate([twos, tens, corners, random.random(500), random.random(500) * 28])
    x = np.concatenate([x, -x]).astype(dtype)
    functions = EXACT | ROUNDED
    found = apply([f"math.{name} %a0" for name in functions], element, [x], target)
    for (name, function), result in zip(functions.items(), found, strict=True):
        wanted = function(x.astype(np.float64)).astype(dtype)
        ulps = abs(result - wanted) / abs(np.spacing(wanted))
        same = (result == wanted) & (np.signbit(result) == np.signbit(wanted))
        close = same | np.isnan(result) & np.isnan(wanted)
        if name in ROUNDED:
            close |= (ulps <= MOST_ULPS) & (result != wanted)
        assert close.all(), (name, element, target, x[~close], result[~close], wanted[~close])
    by_name = dict(zip(functions, found, strict=True))
    assert (by_name["log2"][: len(twos)] == np.log2(twos)).all()
    assert (by_name["log10"][len(twos) :][: len(tens)] == np.arange(len(tens))).all()
    low, high = np.full_like(x, -1), np.full_like(x, 2)
    (clamped,) = apply(["math.clampf %a0 to [%a1, %a2]"], element, [x, low, high], target)
    np.testing.assert_array_equal(clamped, np.clip(x, -1, 2))


def check_integers(width, target):
    dtype = np.dtype(f"int{width}")
    corners = np.array([0, 1, -1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    x = random.integers(-(2**63), 2**63, 200).astype(dtype) >> random.integers(width, size=200)
    x = np.concatenate([corners, x.astype(dtype)])
    powers = random.integers(-3, 70, len(x)).astype(dtype)
    powers[:3] = 2, -5, -3
    powers[x == 0] = 2
    lines = ["math.ctpop %a0", "math.ctlz %a0", "math.cttz %a0", "math.ipowi %a0, %a1"]
    found = apply(lines, f"i{width}", [x, powers], target)
    for value, power, *results in zip(x.tolist(), powers.tolist(), *found, strict=True):
        bits = format(value % 2**width, f"0{width}b")
        raised = value ** abs(power) * (power >= 0 or abs(value) == 1)
        wanted = [bits.count("1"), width - len(bits.lstrip("0")), width - len(bits.rstrip("0"))]
        assert [int(r) % 2**width for r in results] == [*wanted, raised % 2**width], (value, power)


with np.errstate(all="ignore"):
    for target in "cpu", *DEVICES:
        check_floats("f32", np.float32, target)
        check_integers(32, target)
    check_floats("f64", np.float64, "cpu")
    check_floats("f16", np.float16, "cpu")
    for width in 8, 64:
        check_integers(width, "cpu")

# RUN: %python %s
"""Each integer type at the ends of its range: arithmetic, bits, division, casts and reductions."""

import math
from fractions import Fraction

import numpy as np
from harness import DEVICES, FLOATS, INTEGERS, Program

np.seterr(all="ignore")
PREDICATES = [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal]
SAME_IN_NUMPY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}
UNARY = {"neg": np.negative, "abs": np.abs, "sign": np.sign, "not": np.invert}
REDUCTIONS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def wrap(numbers, element):
    return (np.asarray(numbers, object) % 2**64).astype("u8").astype(INTEGERS[element])


def round_once(number, element):
    """NumPy would round a large integer twice."""
    bits = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}[element]
    unit = 2 ** max(abs(number).bit_length() - bits, 0)
    return float(round(Fraction(number, unit)) * unit)


def add_arithmetic(program, element, floats):
    info = np.iinfo(INTEGERS[element])
    ends = [info.min, info.min + 1, info.max, info.max // 2 + 1, info.bits - 1, info.bits]
    others = program.random.integers(info.min, info.max, 6, info.dtype).tolist()
    values = wrap([0, 1, -1, 2, 7, -7, -3, *ends, *others], element)
    x, y = program.given(values[:, None], element), program.given(values, element)
    for name, function in SAME_IN_NUMPY.items():
        program.check(name, [x, y], function(x.data, y.data))
    for name, function in UNARY.items():
        program.check(name, [y], function(y.data))
    program.check("relu", [y], np.maximum(y.data, 0))
    program.check("clip", [x, [y, None]], np.maximum(x.data, y.data))
    for predicate, function in enumerate(PREDICATES):
        expected = function(x.data, y.data)
        program.check("compare", [x, y], expected, element="i1", predicate=predicate)

    a, b = x.data.astype(object), np.where(values == 0, 1, values).astype(object)
    whole = abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1)
    divisor = program.given(wrap(b, element), element)
    program.check("quotient", [x, y], wrap(whole, element))
    quotients = {"trunc_divide": whole, "floor_divide": a // b}
    for name, exact in (quotients | {"fmod": a - whole * b, "remainder": a % b}).items():
        program.check(name, [x, divisor], wrap(exact, element))

    odd = program.random.integers(info.min, info.max, (3, 131), info.dtype) | 1
    rows = program.given(odd, element)
    for name, function in REDUCTIONS.items():
        for axis in 0, 1:
            expected = function.reduce(odd, axis, info.dtype)
            program.check(f"reduce_{name}", [rows], expected, axes=[axis])
    nothing = program.given(np.zeros((2, 0)), element)
    for name, end in ("max", info.min), ("min", info.max):
        expected = wrap([end] * 2, element)
        program.check(f"reduce_{name}", [nothing], expected, axes=[1], allow_empty="unit")
    program.check("transpose", [rows], odd.T, perm=[1, 0])
    padded = np.pad(values, (2, 1), constant_values=wrap([-2], element)[0])
    program.check("pad", [y], padded, low=[2], high=[1], value=f"{padded[0]} : {element}")

    for to in [*INTEGERS, "i1"]:
        program.check("cast", [y], y.data, element=to)
    # Just beside a tie of bf16, which a first rounding to f32 would land on.
    ties = [2**n + 2 ** (n - 8) + off for n in (30, 31, 62, 63) for off in (-1, 0, 1)]
    near = program.given(wrap([*values.tolist(), *ties], element), element)
    for other in floats:
        rounded = [round_once(number, other) for number in near.data.tolist()]
        program.check("cast", [near], rounded, element=other)
        edges = [float(end) * scale for end in (info.min, info.max) for scale in (0.75, 1, 2)]
        reals = program.given([*edges, -0.9, -1, -1.5, 1.9, 100.5, np.nan, np.inf, -np.inf], other)
        saturated = [
            0 if math.isnan(real) else int(min(max(real, info.min), info.max))
            for real in reals.data.tolist()
        ]
        program.check("cast", [reals], wrap(saturated, element), element=element)


for element in INTEGERS:
    program = Program()
    add_arithmetic(program, element, FLOATS)
    program.run()
    # Between them these have each width and each sign.
    if element in ("i8", "ui16", "ui32", "i64", "ui64"):
        program = Program()
        add_arithmetic(program, element, ["bf16", "f32"])
        program.run(*([f"--target={device}"] for device in DEVICES))
    if element in ("i8", "ui64"):
        program = Program(generic=True)
        add_arithmetic(program, element, ["f32"])
        program.run(["--check"])

program = Program()
a, b = program.input((5, 67), "i1"), program.input((67,), "i1")
program.check("xor", [a, b], a.data ^ b.data)
program.run()

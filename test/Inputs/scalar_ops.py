"""Each op of arith and math inside a linalg op, with each type: it is right, or it is refused.

Usage: scalar_ops.py TARGET
"""

import math
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
from harness import FLOATS, Program, Value, decode, encode, expect_failure, scull_run

TARGET = sys.argv[1]
FLAGS = [f"--target={TARGET}"]
TYPES = [each for each in FLOATS if each != "f64" or TARGET != "xpu-sim"]
# The bits of the significand, and the least exponent of a normal number.
FORMATS = {"f16": (11, -14), "bf16": (8, -126), "f32": (24, -126), "f64": (53, -1022)}

np.seterr(all="ignore")


class Bodies(Program):
    def apply(self, body, operands, expected, element, roundings=0):
        """`body` makes %r of %a, %b and %c."""
        result = Value(f"%{len(self.lines)}#0", element, np.asarray(expected))
        names = ", ".join(f"%{n}: {v.element}" for n, v in zip("abc", operands, strict=False))
        self.lines.append(
            f"%e{len(self.lines)} = tensor.empty() : {result.type}\n"
            f"%{len(self.lines)}:1 = linalg.map ins({', '.join(v.name for v in operands)} : "
            f"{', '.join(v.type for v in operands)}) outs(%e{len(self.lines)} : {result.type}) "
            f"({names}, %o: {element}) {{ {body} linalg.yield %r : {element} }}"
        )
        self.keep(result, roundings, np.nan_to_num(result.data, posinf=0, neginf=0))

    def finish(self):
        if TARGET != "cuda":
            self.run(FLAGS)
            return
        with tempfile.TemporaryDirectory() as folder:
            ptx = scull_run(*self.write(Path(folder)), *FLAGS, "--print-asm")
        assert ".entry" in ptx and ".extern .func" not in ptx


def check_refusals():
    for form in (
        "arith.scaling_extf %h, %x : f16, f32 to f32",
        "arith.scaling_truncf %x, %x : f32, f32 to f16",
    ):
        element = form.split()[-1]
        text = f"""func.func @main(%t: tensor<4xf32>) -> tensor<4x{element}> {{
          %e = tensor.empty() : tensor<4x{element}>
          %0 = linalg.map ins(%t : tensor<4xf32>) outs(%e : tensor<4x{element}>)
            (%x: f32, %o: {element}) {{
              %h = arith.truncf %x : f32 to f16
              %r = {form}
              linalg.yield %r : {element}
            }}
          return %0 : tensor<4x{element}>
        }}"""
        expect_failure(f"'{form.split()[0]}'", "-", "--random", *FLAGS, input=text)


def check_floats(t):
    program = Bodies()
    precision, least = FORMATS[t]
    corners = [0.0, -0.0, np.inf, -np.inf, np.nan, 2.0**least, 2.0 ** (least - 1), 0.5, -2.5, 1]
    a, b, c = (
        program.given([*np.roll(corners, shift), *program.input((27,), t).data], t)
        for shift in range(3)
    )
    x, y, z = a.data, b.data, c.data
    names = "ceil floor trunc sqrt sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p"
    functions = {
        **{name: getattr(np, name) for name in names.split()},
        **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
        "absf": np.abs,
        "erf": np.vectorize(math.erf),
        "rsqrt": lambda x: 1 / np.sqrt(x),
        "roundeven": np.rint,
        "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    }
    cases = {f"math.{name} %a": function(x) for name, function in functions.items()} | {
        "arith.negf %a": -x,
        "math.fma %a, %b, %c": x * y + z,
        "math.atan2 %a, %b": np.arctan2(x, y),
        "math.copysign %a, %b": np.copysign(x, y),
        "math.powf %a, %b": x**y,
        "arith.addf %a, %b": x + y,
        "arith.subf %a, %b": x - y,
        "arith.mulf %a, %b": x * y,
        "arith.divf %a, %b": x / y,
        "arith.remf %a, %b": np.fmod(x, y),
        "arith.maximumf %a, %b": np.maximum(x, y),
        "arith.minimumf %a, %b": np.minimum(x, y),
        "arith.maxnumf %a, %b": np.fmax(x, y),
        "arith.minnumf %a, %b": np.fmin(x, y),
    }
    for op, expected in cases.items():
        program.apply(f"%r = {op} : {t}", [a, b, c], expected, t, roundings=8)
    program.apply(f"%r, %s = math.sincos %a : {t}", [a], np.sin(x), t, roundings=8)
    program.apply(f"%s, %r = math.sincos %a : {t}", [a], np.cos(x), t, roundings=8)

    unordered = np.isnan(x) | np.isnan(y)
    relations = {"eq": x == y, "gt": x > y, "ge": x >= y, "lt": x < y, "le": x <= y, "ne": x != y}
    masks = {
        "math.isnan %a": np.isnan(x),
        "math.isinf %a": np.isinf(x),
        "math.isfinite %a": np.isfinite(x),
        "math.isnormal %a": np.isfinite(x) & (np.abs(x) >= 2.0**least),
        "arith.cmpf ord, %a, %b": ~unordered,
        "arith.cmpf uno, %a, %b": unordered,
        **{f"arith.cmpf o{name}, %a, %b": holds & ~unordered for name, holds in relations.items()},
        **{f"arith.cmpf u{name}, %a, %b": holds | unordered for name, holds in relations.items()},
    }
    for op, expected in masks.items():
        program.apply(f"%r = {op} : {t}", [a, b], expected, "i1")

    # A float cannot hold the large exponents, whose parity gives the sign.
    step = 2.0 ** (1 - precision)
    bases = [0.0, -0.0, -1, -1.5, 2, 1 + step, -1 + step / 2, np.inf, np.nan]
    powers = [0, 1, -1, 2, -3, 7, 2**24 + 1, -(2**27) - 3, 2**31 - 1, 2**55 + 1, -(2**63)]
    base = program.given(np.repeat(bases, len(powers)), t)
    power = Value("%powers", "i64", np.tile(powers, len(bases)))
    program.arguments.append(power)
    for kind, cut in ("i1", 1), ("i8", 8), ("i32", 32), ("i64", 64), ("index", 64):
        exponents = wrap(power.data.astype(object), cut)
        body = f"{narrow('b', kind)} %r = math.fpowi %a, %nb : {t}, {kind}"
        program.apply(body, [base, power], raise_to(base.data, exponents), t, roundings=8)
    for n in 2, -3, 2**40 + 1:
        body = f"%n = arith.constant {n} : i64 %r = math.fpowi %a, %n : {t}, i64"
        program.apply(body, [base], raise_to(base.data, n), t, roundings=8)
    program.finish()


@np.vectorize(otypes=["f8"])
def raise_to(x, n):
    size = np.longdouble(abs(x)) ** np.longdouble(n)
    return np.copysign(size, x) if n % 2 else size


def wrap(values, width):
    return (values + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def narrow(name, kind):
    """Makes %nNAME of the i64 %NAME."""
    op = {"i64": "bitcast", "index": "index_cast"}.get(kind, "trunci")
    return f"%n{name} = arith.{op} %{name} : i64 to {kind}"


def check_integers(t):
    program = Bodies()
    width = 64 if t == "index" else int(t[1:])
    top = 2 ** (width - 1)
    random = program.random.integers(-top, top, (2, 30)).astype(object)
    x = wrap(np.array([0, 1, -1, -top, top - 1, 5, -7, *random[0]], object), width)
    y = wrap(np.array([1, -1, top - 1, 3, -top, -3, 3, *random[1]], object), width)
    # A quotient by 0, or one that overflows, has no meaning.
    y[(y == 0) | (x == -top) & (y == -1)] = 1 if width > 1 else -1
    ux, uy, shift = x % 2**width, y % 2**width, np.arange(len(x)).astype(object) * 7 % width
    operands = [
        Value(f"%{n}s", "i64", v.astype("i8")) for n, v in zip("xyz", (x, y, shift), strict=False)
    ]
    program.arguments += operands
    start = " ".join(narrow(name, t) for name in "abc")
    widen = {"i64": "bitcast", "index": "index_cast"}.get(t, "extsi")
    each = np.vectorize(lambda f, v: f(v), otypes=[object])
    quotient = abs(x) // abs(y) * np.where((x < 0) == (y < 0), 1, -1)
    binary = {
        "addi": x + y,
        "subi": x - y,
        "muli": x * y,
        "andi": x & y,
        "ori": x | y,
        "xori": x ^ y,
        "maxsi": np.maximum(x, y),
        "minsi": np.minimum(x, y),
        "maxui": np.maximum(ux, uy),
        "minui": np.minimum(ux, uy),
        "divui": ux // uy,
        "remui": ux % uy,
        "ceildivui": -(-ux // uy),
    }
    if width > 1:
        binary |= {"divsi": quotient, "remsi": x - quotient * y}
        binary |= {"floordivsi": x // y, "ceildivsi": -(-x // y)}
    cases = {f"%v = arith.{name} %na, %nb": expected for name, expected in binary.items()} | {
        "%v = arith.shli %na, %nc": x << shift,
        "%v = arith.shrsi %na, %nc": x >> shift,
        "%v = arith.shrui %na, %nc": ux >> shift,
        "%v = math.absi %na": abs(x),
        "%v = math.ctlz %na": each(lambda v: width - v.bit_length(), ux),
        "%v = math.cttz %na": each(lambda v: (v & -v).bit_length() - 1 if v else width, ux),
        "%v = math.ctpop %na": each(int.bit_count, ux),
        "%w, %v = arith.mulsi_extended %na, %nb": x * y >> width,
        "%w, %v = arith.mului_extended %na, %nb": ux * uy >> width,
    }
    for op, expected in cases.items():
        body = f"{start} {op} : {t} %r = arith.{widen} %v : {t} to i64"
        program.apply(body, operands, wrap(expected, width).astype("i8"), "i64")
    masks = {"eq": x == y, "ne": x != y, "slt": x < y, "sle": x <= y, "sgt": x > y, "sge": x >= y}
    masks |= {"ult": ux < uy, "ule": ux <= uy, "ugt": ux > uy, "uge": ux >= uy}
    for name, expected in masks.items():
        program.apply(f"{start} %r = arith.cmpi {name}, %na, %nb : {t}", operands, expected, "i1")
    body = f"{start} %s, %r = arith.addui_extended %na, %nb : {t}, i1"
    program.apply(body, operands, ux + uy >= 2**width, "i1")
    for sign, values in [("s", x), ("u", ux)] * (width < 32):
        body = f"{start} %r = arith.ext{sign}i %na : {t} to i32"
        program.apply(body, operands, values.astype("i8"), "i32")
    if t == "index":
        return program.finish()

    # Just beside a tie of bf16, which a first rounding to f32 would land on.
    ties = [
        sign * (2**n + 2 ** (n - 8) * odd) for n in (30, 62) for odd in (1, 3) for sign in (1, -1)
    ]
    near = wrap(np.array([*x, *(tie + off for tie in ties for off in (-1, 0, 1))], object), width)
    program.arguments.append(source := Value("%near", "i64", near.astype("i8")))
    whole = np.arange(37) * 3 % min(top, 100)
    for to in TYPES:
        for sign, values in ("s", near), ("u", near % 2**width):
            body = f"{narrow('a', t)} %r = arith.{sign}itofp %na : {t} to {to}"
            program.apply(body, [source], round_exactly(values, to, "to_nearest_even"), to)
        for sign, factor in ("s", -1), ("u", 1):
            body = f"%v = arith.fpto{sign}i %a : {to} to {t} %r = arith.{widen} %v : {t} to i64"
            program.apply(body, [program.given((whole + 0.5) * factor, to)], whole * factor, "i64")
    return program.finish()


@np.vectorize(otypes=["f8"])
def round_exactly(x, element, mode):
    if x == 0 or not math.isfinite(x):
        return x
    precision, least = FORMATS[element]
    unit = Fraction(2) ** (max(math.frexp(x)[1] - 1, least) + 1 - precision)
    steps = abs(Fraction(x)) / unit
    outward = {"upward": x > 0, "downward": x < 0, "toward_zero": False}.get(mode)
    if outward is None:
        count = round(steps) if mode == "to_nearest_even" else math.floor(steps + Fraction(1, 2))
    else:
        count = math.ceil(steps) if outward else math.floor(steps)
    largest = (2 - Fraction(2) ** (1 - precision)) * 2 ** (1 - least)
    size = count * unit
    return math.copysign(size if size <= largest else largest if outward is False else math.inf, x)


def check_rounding_modes():
    program = Bodies()
    for source, to in ("f32", "f16"), ("f32", "bf16"), *(("f64", to) for to in FLOATS[:3]):
        if source not in TYPES:
            continue
        precision, least = FORMATS[to]
        # Quarters of a unit around 0, the least normal number, 1 and the largest number.
        quarters = np.arange(-9, 10) * 2.0 ** (-1 - precision)
        values = [quarters * 2.0**least]
        values += [(1 + quarters) * 2.0**exponent for exponent in (least, 0)]
        values += [(2 + quarters) * 2.0 ** (1 - least), [np.inf, np.nan, 1e30, 1e300]]
        values = decode(encode(np.concatenate(values), source), source).astype(
            f"f{int(source[1:]) // 8}"
        )
        values = np.concatenate([values, *(np.nextafter(values, end) for end in (-np.inf, np.inf))])
        x = program.given(np.concatenate([values, -values]), source)
        for mode in "to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward":
            body = f"%r = arith.truncf %a {mode} : {source} to {to}"
            program.apply(body, [x], round_exactly(x.data, to, mode), to)
    program.finish()


check_rounding_modes()
check_refusals()
for element in TYPES:
    check_floats(element)
for element in "i1", "i8", "i16", "i32", "i64", "index":
    check_integers(element)

"""Prints lib/Conversion/ExpandMath/Polynomials.h. Needs mpmath.

Each polynomial is a weighted least-squares fit on Chebyshev nodes, which is close to the best
possible. Its coefficients are rounded one at a time, and the rest are fitted again to make up.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf

mp.dps = 120
NODES = 120

Function = Callable[[mpf], mpf]


@dataclass
class Fit:
    name: str
    meaning: str
    function: Function
    weight: Function  # how much an error of the polynomial matters to the final result
    low: float
    high: tuple[float, float]  # for f32 and for f64
    terms: tuple[int, int]


def log_tail(z: mpf) -> mpf:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


def sin_tail(z: mpf) -> mpf:
    return (mp.sin(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t: mpf) -> mpf:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)


FITS = [
    Fit("Exp", "exp(r) = 1 + r + r^2 P(r)", lambda r: (mp.expm1(r) - r) / r**2, abs,
        -0.35, (0.35, 0.35), (5, 11)),
    Fit("Log", "2 atanh(s) = 2 s + s^3 P(s^2)", log_tail, lambda z: z,
        0, (0.0295, 0.0295), (3, 7)),
    Fit("PreciseLog", "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2)",
        lambda z: (log_tail(z) - mpf(2) / 3) / z, lambda z: z * z,
        0, (0.0295, 0.0295), (3, 8)),
    Fit("Sin", "sin(r) = r + r^3 P(r^2)", sin_tail, lambda z: z, 0, (0.64, 0.64), (3, 6)),
    Fit("Cos", "cos(r) = 1 + r^2 P(r^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z,
        0, (0.64, 0.64), (4, 7)),
    Fit("SmallErf", "erf(x) = x + x P(x^2), for |x| < 1",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda _: 1, 0, (1, 1), (7, 13)),
    Fit("LargeErf", "erf(1 + t) = 1 - exp(P(t))", lambda t: mp.log(mp.erfc(1 + t)),
        lambda t: mp.erfc(1 + t), 0, (3, 5), (7, 17)),
    Fit("Erfc", "erfc(x) = exp(-x^2) P(t) / (1 + 2 x), for t = (x - 3) / (x + 3)", scaled_erfc,
        lambda _: 1, -1, (0.56, 0.81), (10, 23)),
    Fit("Atan", "atan(t) = t + t^3 P(t^2), for |t| <= 1",
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z, 0, (1, 1), (9, 20)),
]  # fmt: skip


def rounded(value: mpf, single: bool) -> float:
    number = float(value)
    return float(struct.unpack("f", struct.pack("f", number))[0]) if single else number


def solve(fit: Fit, single: bool) -> list[float]:
    high, terms = fit.high[not single], fit.terms[not single]
    middle, radius = (mpf(high) + fit.low) / 2, (mpf(high) - fit.low) / 2
    nodes = [middle + radius * mp.cospi((i + mpf(0.5)) / NODES) for i in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    rest = [fit.function(x) for x in nodes]
    found = []
    for first in range(terms):
        matrix = mp.matrix(
            [[w * x**k for k in range(first, terms)] for x, w in zip(nodes, weights, strict=True)]
        )
        wanted = mp.matrix([w * y for w, y in zip(weights, rest, strict=True)])
        found.append(rounded(mp.lu_solve(matrix.T * matrix, matrix.T * wanted)[0], single))
        rest = [y - found[-1] * x**first for x, y in zip(nodes, rest, strict=True)]
    return found


def main() -> None:
    guard = "SCULL_LIB_CONVERSION_EXPANDMATH_POLYNOMIALS_H"
    print("// Written by utils/fit_polynomials.py. The constant term comes first.\n")
    print(f"#ifndef {guard}\n#define {guard}\n\n#include <array>\n")
    print("namespace mlir::scull::polynomials {\n")
    for fit in FITS:
        print(f"// {fit.meaning}")
        for suffix, single in ("32", True), ("64", False):
            numbers = ", ".join(map(repr, solve(fit, single)))
            print(f"inline constexpr std::array k{fit.name}{suffix} = {{{numbers}}};")
        print()
    print(f"}} // namespace mlir::scull::polynomials\n\n#endif // {guard}")


if __name__ == "__main__":
    main()

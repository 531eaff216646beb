"""Finds how each size of a trace follows from the sizes that an export leaves open.

A trace has real sizes. So the function is traced at several, and each number that changes must be
a polynomial in them. The user's code may only add, subtract and multiply them, and traces at far
larger sizes reveal where Scull's own has done more.
"""

import itertools
import math
import numbers
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from scull._errors import TraceError
from scull._state.foreign import is_library

# A sum of terms, each a factor times the open sizes that it lists by number.
Formula = list[tuple[int, list[int]]]
Point = tuple[int, ...]

# Each open size is tried at so many neighbouring values, which allow for its square.
_SAMPLES = 3
# Far enough from 0 and 1 that slicing seldom leads to those, which change what ops mean.
_LEAST_SAMPLE = 200


def _refuse_from_user(what: str, advice: str, depth: int = 2) -> None:
    if not is_library(sys._getframe(depth).f_globals["__name__"]):
        raise TraceError(
            "a size that dynamic_axes leaves open is not known until the library runs, so Python "
            f"cannot {what}: {advice}"
        )


def _keep_open(name: str) -> Callable[..., Any]:
    is_polynomial = name.strip("_").removeprefix("r") in ("add", "sub", "mul", "neg", "pow")

    def compute(self: int, *others: Any) -> Any:
        result = getattr(int, name)(self, *others)
        is_real = any(isinstance(each, float) for each in (result, *others))
        if is_real or not (is_polynomial or result is NotImplemented):
            _refuse_from_user(
                "compute with it but by +, - and *",
                "use Scull's ops, as in x / n, scull.sqrt(n) or scull.asarray(n) // 2",
            )
        stays_open = isinstance(result, int) and name not in ("__int__", "__hash__")
        return OpenSize(result) if stays_open else result

    return compute


def _guard(name: str) -> Callable[..., bool]:
    def compare(self: int, *others: Any) -> bool:
        is_same = any(isinstance(x, OpenSize) and int(x) == int(self) for x in others)
        if all(isinstance(x, numbers.Number) for x in others) and not is_same:
            _refuse_from_user("compare it", "use scull.where or scull.cond on scull.asarray(n)")
        result: bool = getattr(int, name)(self, *others)
        return result

    return compare


def check_length(size: int) -> None:
    """For `__len__`, whose result Python makes a plain int."""
    if isinstance(size, OpenSize):
        _refuse_from_user("take it with len()", "use .shape[0]", 3)


class OpenSize(int):
    """A size that stands for any."""

    def check_slice(self, part: slice) -> None:
        bounds = [abs(int(bound)) for bound in (part.start, part.stop) if bound is not None]
        if max(bounds, default=0) > int(self) or part.step not in (None, 1, -1):
            raise TraceError(
                f"a slice of an open axis must lie within it and take each element, unlike {part}"
            )


_BINARY = "add sub mul pow truediv floordiv mod divmod and or xor lshift rshift"
for _name in "eq", "ne", "lt", "le", "gt", "ge", "bool":
    setattr(OpenSize, f"__{_name}__", _guard(f"__{_name}__"))
for _name in "neg", "abs", "int", "float", "hash", "round", "invert":
    setattr(OpenSize, f"__{_name}__", _keep_open(f"__{_name}__"))
for _name in (f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r")):
    setattr(OpenSize, _name, _keep_open(_name))


def is_open(*sizes: object) -> bool:
    return any(isinstance(size, OpenSize) for size in sizes)


def choose_points(examples: Sequence[int], fixed: set[int]) -> tuple[list[Point], Point]:
    """A grid of sizes that are none of `fixed` and no two alike, and a point far from it."""
    taken = set(fixed)

    def choose(least: int) -> range:
        runs = (range(x, x + _SAMPLES) for x in itertools.count(least))
        # A size may be met one more or less.
        run = next(x for x in runs if taken.isdisjoint(range(x.start - 2, x.stop + 2)))
        taken.update(run)
        return run

    runs = [choose(max(example, _LEAST_SAMPLE)) for example in examples]
    return list(itertools.product(*runs)), tuple(choose(3 * run.stop).start for run in runs)


def fit(samples: dict[Point, float]) -> Formula | None:
    """The polynomial through a grid, if its factors are whole."""
    if not all(map(math.isfinite, samples.values())):
        return None
    # Lagrange's interpolation along one axis after the other puts powers in place of sizes.
    terms = {point: Fraction(value) for point, value in samples.items()}
    for axis in range(len(next(iter(samples)))):
        nodes = {point[axis] for point in terms}
        powers: dict[Point, Fraction] = {}
        for point, value in terms.items():
            a, b = nodes - {point[axis]}
            weight = value / ((point[axis] - a) * (point[axis] - b))
            for power, factor in enumerate((a * b, -a - b, 1)):
                key = (*point[:axis], power, *point[axis + 1 :])
                powers[key] = powers.get(key, Fraction(0)) + weight * factor
        terms = powers
    formula = [
        (int(factor), [axis for axis, power in enumerate(key) for _ in range(power)])
        for key, factor in terms.items()
        if factor
    ]
    is_whole = all(x.denominator == 1 and abs(x) < 1 << 63 for x in terms.values())
    return formula if is_whole else None


def evaluate(formula: Formula, sizes: Point) -> int:
    return sum(factor * math.prod(sizes[axis] for axis in axes) for factor, axes in formula)

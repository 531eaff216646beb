"""Element types, and how they promote."""

import enum
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from scull._errors import UnsupportedError


class DType(enum.Enum):
    """An element type. It compares equal to the same type of any library."""

    bool = "i1"
    int8 = "i8"
    int16 = "i16"
    int32 = "i32"
    int64 = "i64"
    uint8 = "ui8"
    uint16 = "ui16"
    uint32 = "ui32"
    uint64 = "ui64"
    float16 = "f16"
    bfloat16 = "bf16"
    float32 = "f32"
    float64 = "f64"

    def __repr__(self) -> str:
        return f"scull.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> Any:
        return self is _find(other)

    def __hash__(self) -> int:
        return hash(self._name_)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Lets NumPy take this for its own type."""
        return np.dtype(self.name)


FLOATS = frozenset({DType.float16, DType.bfloat16, DType.float32, DType.float64})
HALVES = frozenset({DType.float16, DType.bfloat16})
# The values of each integer type. Each comes before those that hold more.
INTEGERS = {
    DType(f"{sign}i{bits}"): range(1 << bits) if sign else range(-1 << bits - 1, 1 << bits - 1)
    for bits in (8, 16, 32, 64)
    for sign in ("", "u")
}
UNSIGNED = frozenset(dtype for dtype, values in INTEGERS.items() if values.start == 0)
NUMBER_TYPES = {bool: DType.bool, int: DType.int64, float: DType.float64}


def _find(dtype: object) -> DType | None:
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, type):
        return NUMBER_TYPES.get(dtype) or DType.__members__.get(dtype.__name__.rstrip("_"))
    if isinstance(dtype, str) and re.fullmatch(r"[<=|]?[fiu][1248]", dtype) and "f1" not in dtype:
        dtype = np.dtype(dtype)
    return DType.__members__.get(str(dtype).rpartition(".")[2].lower())


def as_dtype(dtype: object) -> DType:
    """The type that a name, or a type of Python, NumPy, PyTorch, Paddle or JAX, stands for."""
    found = _find(dtype)
    if found is None:
        names = ", ".join(DType.__members__)
        raise UnsupportedError(f"Scull has no type {dtype}: convert to one of {names}")
    return found


def promote(operands: Iterable[tuple[DType, bool]]) -> tuple[DType, bool]:
    """JAX's rule. Each type comes with whether it is weak, as those of Python's numbers are."""
    kinds = [
        (dtype, weak, (dtype in FLOATS) + (dtype is not DType.bool)) for dtype, weak in operands
    ]
    highest = max(kind for _, _, kind in kinds)
    strong = {dtype for dtype, weak, kind in kinds if kind == highest and not weak}
    if not strong:
        return (DType.bool, DType.int64, DType.float64)[highest], highest > 0
    if highest == 1:
        low = min(INTEGERS[dtype].start for dtype in strong)
        high = max(INTEGERS[dtype].stop for dtype in strong) - 1
        wide = (dtype for dtype, values in INTEGERS.items() if low in values and high in values)
        return next(wide, DType.float64), False
    if strong >= HALVES:
        strong.add(DType.float32)
    return max(strong, key=list(DType).index), False


def to_float(dtype: DType) -> DType:
    """The type in which a function such as exp takes `dtype`."""
    if dtype in FLOATS:
        return dtype
    return DType.float64 if dtype in (DType.int64, DType.uint64) else DType.float32

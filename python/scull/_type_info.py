"""What the Array API lets a program ask about types and devices."""

from dataclasses import dataclass
from typing import Any

from scull._dtypes import FLOATS, INTEGERS, NUMBER_TYPES, UNSIGNED, DType, as_dtype, promote

API_VERSION = "2024.12"
# Where arguments and results lie, whatever the target is.
DEVICE = "cpu"
# The dialect's limit.
_MAX_RANK = 32

_KINDS: dict[str, frozenset[DType]] = {
    "bool": frozenset({DType.bool}),
    "signed integer": frozenset(INTEGERS.keys() - UNSIGNED),
    "unsigned integer": UNSIGNED,
    "integral": frozenset(INTEGERS),
    "real floating": FLOATS,
    "complex floating": frozenset(),
    "numeric": FLOATS.union(INTEGERS),
}
# The bits of the exponent and of the fraction.
_FORMATS = {
    DType.float16: (5, 10),
    DType.bfloat16: (8, 7),
    DType.float32: (8, 23),
    DType.float64: (11, 52),
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def check_device(device: object) -> None:
    if device is not None and device != DEVICE:
        raise ValueError(f"the only device is {DEVICE!r}, not {device!r}: give jit a target")


def _get_type(value: Any) -> DType:
    """Of an array, or that which `value` names."""
    is_array = hasattr(value, "shape") and not isinstance(value, type)
    return as_dtype(getattr(value, "dtype", value) if is_array else value)


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float type, or of an array's."""
    if (dtype := _get_type(type)) not in FLOATS:
        raise ValueError(f"{dtype} is no float: use iinfo")
    exponent, fraction = _FORMATS[dtype]
    eps, highest = 2.0**-fraction, (1 << exponent - 1) - 1
    largest = (2 - eps) * 2.0**highest
    return FloatInfo(1 + exponent + fraction, eps, largest, -largest, 2.0 ** (1 - highest), dtype)


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer type, or of an array's."""
    if (dtype := _get_type(type)) not in INTEGERS:
        raise ValueError(f"{dtype} is no integer: use finfo")
    low, high = INTEGERS[dtype].start, INTEGERS[dtype].stop - 1
    return IntegerInfo((high - low).bit_length(), high, low, dtype)


def isdtype(dtype: object, kind: object) -> bool:
    """Whether a type is `kind`: a type, a name such as "real floating", or any of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, str) and kind not in _KINDS:
        raise ValueError(f"the kinds of types are {', '.join(map(repr, _KINDS))}, not {kind!r}")
    return as_dtype(dtype) in (_KINDS[kind] if isinstance(kind, str) else {as_dtype(kind)})


def result_type(*operands: Any) -> DType:
    """The type that arrays, types and numbers promote to."""
    if not operands:
        raise ValueError("result_type needs at least one array or type")
    return promote(
        (NUMBER_TYPES[type(x)], type(x) is not bool)
        if type(x) in NUMBER_TYPES
        else (_get_type(x), getattr(x, "_weak", False))
        for x in operands
    )[0]


def can_cast(from_: Any, to: object, /) -> bool:
    """Whether a type, or an array's, promotes to another."""
    return result_type(_get_type(from_), to) is as_dtype(to)


class NamespaceInfo:
    """The Array API's inspection namespace."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": False,
            "data-dependent shapes": False,
            "max dimensions": _MAX_RANK,
        }

    def default_device(self) -> str:
        return DEVICE

    def devices(self) -> list[str]:
        return [DEVICE]

    def default_dtypes(self, *, device: object = None) -> dict[str, DType | None]:
        check_device(device)
        return {
            "real floating": DType.float64,
            "complex floating": None,
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(self, *, device: object = None, kind: object = None) -> dict[str, DType]:
        """Those of the standard, which has no floats of 16 bits."""
        check_device(device)
        chosen = (x for x in DType if kind is None or isdtype(x, kind))
        return {x.name: x for x in chosen if x not in (DType.float16, DType.bfloat16)}

"""Loads plugins, calls their ops, and gives those the names that models have for them."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from scull import _native
from scull._dtypes import FLOATS, DType, as_dtype
from scull._eager import operation
from scull._errors import TraceError
from scull._traced import Traced
from scull._tracing import OPERATORS, check_int64, current, is_tracing, lift

# The integers, the reals and the texts of an attribute. Two of them are empty.
Setting = tuple[list[int], list[float], list[str]]


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Adds the ops, passes, targets and mappings of a plugin to this process, for good.

    It needs the package of the SDK, since the wheel hides its MLIR. Loading a file again does
    nothing. A function that is already compiled keeps its code.
    """
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("load_plugin takes a path, and not the contents of a file")
    if is_tracing():
        raise TraceError("a plugin cannot be loaded while a function is traced: load it before")
    _native.load_plugin(name)


def _check_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"the name of an op is a str, but got a {type(name).__name__}")
    return name


def _to_setting(name: str, value: object) -> Setting:
    plain = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    items: Sequence[Any] = plain if isinstance(plain, list | tuple) else [plain]
    if all(isinstance(item, int | np.integer) for item in items):
        return [check_int64(item) for item in items], [], []
    if all(isinstance(item, int | float | np.integer | np.floating) for item in items):
        return [], [float(item) for item in items], []
    if all(isinstance(item, str) for item in items):
        return [], [], [str(item) for item in items]
    if any(isinstance(item, Traced) for item in items):
        raise TraceError(
            f"the attribute {name!r} must be known while tracing: name its argument in "
            "static_argnums or static_argnames"
        )
    raise TypeError(
        f"the attribute {name!r} must be a number, a bool, a str or a list of one of those, "
        f"but is {value!r}"
    )


@operation
def _call(
    name: str,
    operands: list[Any],
    result: tuple[DType, tuple[int, ...]] | None,
    settings: dict[str, Setting],
) -> Any:
    trace = current()
    values = [None if operand is None else lift(operand) for operand in operands]
    first = next((value.dtype for value in values if value is not None and not value._weak), None)

    def get_number(value: Traced) -> int:
        follows = value._weak and (first in FLOATS or value.dtype not in FLOATS)
        return value._get_number(first if follows and first is not DType.bool else None)

    numbers = [None if value is None else get_number(value) for value in values]
    stated = (result[0].value, result[1]) if result else None
    trace.locate()
    results = [
        trace.wrap(number)
        for number in _native.add_named_op(trace.native, name, numbers, settings, stated)
    ]
    return results[0] if len(results) == 1 else tuple(results)


def call_op(
    name: str,
    /,
    *operands: Any,
    result: tuple[object, Sequence[int]] | None = None,
    **attributes: object,
) -> Any:
    """Applies an op of a plugin, or of the scull dialect. Several results come as a tuple.

    Args:
        name: As in the IR, such as "demo.softplus".
        operands: Arrays, which are not promoted, or None for one that is left out. A Python number
            takes the type of the first array, if that holds its kind of number.
        result: The type and the shape of the result, for an op that does not infer them.
        attributes: Numbers, bools, strs, or lists of those. Each takes the type that the op
            declares. One that is None is left out.
    """
    if result is not None and not (isinstance(result, tuple) and len(result) == 2):
        raise TypeError(f"result is a type and a shape, as in ('float32', (2, 3)), not {result!r}")
    if is_tracing():
        current().note_static([*attributes.values()])
    return _call(
        _check_name(name),
        list(operands),
        (as_dtype(result[0]), tuple(map(check_int64, result[1]))) if result else None,
        {key: _to_setting(key, value) for key, value in attributes.items() if value is not None},
    )


OPERATORS.add(call_op.__code__)


def map_onnx_op(domain: str, op_type: str, op: str) -> None:
    """Imports the ONNX op `op_type` of `domain` as `op`, with its operands and its attributes."""
    _native.check_op(_check_name(op))
    _native.map_onnx_op(_check_name(domain), _check_name(op_type), op)


def map_paddle_op(name: str, op: str) -> None:
    """Imports Paddle's op or custom operator `name` as `op`, with its operands and attributes."""
    _native.check_op(_check_name(op))
    _native.map_paddle_op(_check_name(name), op)

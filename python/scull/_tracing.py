"""Records the ops of a function in the compiler, which checks them and infers their shapes."""

import math
import operator
import os
import struct
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from scull import _native
from scull._dtypes import FLOATS, NUMBER_TYPES, DType
from scull._errors import LEAKED, TraceError
from scull._libraries import Description
from scull._traced import Shape, Traced
from scull._trees import flatten

_PACKAGE = os.path.dirname(__file__) + os.sep

# An element type, and a shape.
Spec = tuple[str, Shape]


class Trace:
    """One function that is being traced."""

    def __init__(self, has_f64: bool) -> None:
        self.native = _native.Tracer()
        self.has_f64 = has_f64
        # For each argument, a constant, or a leaf and the type that a number is converted to.
        self.sources: list[Any] = []
        self.specs: list[Spec] = []
        self.largest = 0
        # The derivatives that are being taken, and the functions whose forward rules are running.
        self.open_tapes = 0
        self.open_rules: list[object] = []
        # The arrays, by their ids and layouts, and the rules that the trace refers to.
        self.captured: dict[tuple[int, Description], tuple[_native.Constant, Traced]] = {}
        self.rules: list[object] = []

    def wrap(self, number: int, weak: bool = False) -> Traced:
        element, shape = self.native.get_type(number)
        self.largest = max(self.largest, math.prod(shape))
        return Traced(self, tuple(shape), DType(element), weak, number=number)

    def locate(self) -> None:
        """Charges the next ops to the line that called into this package."""
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        if frame:
            self.native.set_location(os.fsencode(frame.f_code.co_filename), frame.f_lineno or 0)

    def add_argument(self, source: object, spec: Spec) -> Traced:
        self.sources.append(source)
        self.specs.append(spec)
        return self.wrap(self.native.add_argument(spec))

    def add_number(self, leaf: int, number: float) -> Traced:
        """The call path converts it to each type that it meets."""
        kind = next(dtype for base, dtype in NUMBER_TYPES.items() if isinstance(number, base))

        def add(dtype: DType) -> Traced:
            return self.add_argument((leaf, dtype.value), (dtype.value, ()))

        return Traced(self, (), kind, weak=kind is not DType.bool, make=add)

    def add_array(self, source: object, description: Description) -> Traced:
        """The argument has the dimensions as they are in memory, so nothing is copied."""
        element, shape, stored_shape, order, _ = description
        array = self.add_argument(source, (element, stored_shape))
        if order:
            (array,) = emit(
                "transpose", [array], perm=[order.index(dim) for dim in range(len(order))]
            )
        if array.shape != shape:
            (array,) = emit("broadcast_to", [array], (array.dtype, shape))
        return array


class _State(threading.local):
    trace: Trace | None = None


_state = _State()


def is_tracing() -> bool:
    return _state.trace is not None


def current() -> Trace:
    if _state.trace is None:
        raise TraceError(LEAKED)
    return _state.trace


@contextmanager
def tracing(has_f64: bool) -> Iterator[Trace]:
    outer, trace = _state.trace, Trace(has_f64)
    _state.trace = trace
    _native.set_tracing(True)
    try:
        yield trace
    finally:
        _state.trace = outer
        _native.set_tracing(outer is not None)
        # The trace would otherwise live until the next collection of cycles.
        trace.captured.clear()
        trace.rules.clear()


class Literal(str):
    """An attribute in MLIR's own syntax."""


def _format(value: Any) -> str:
    if isinstance(value, Literal):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"0x{struct.pack('>d', value).hex()} : f64"
    if isinstance(value, Sequence):
        items = ", ".join(str(operator.index(item)) for item in value)
        return f"array<i64: {items}>" if value else "array<i64>"
    return f"{operator.index(value)} : i64"


def emit(
    name: str,
    operands: Sequence[Traced | int],
    result: tuple[DType, Shape] | None = None,
    **attributes: Any,
) -> list[Traced]:
    """Adds an op of the dialect. An int is an index, and `result` is for an op that infers none."""
    trace = current()
    numbers = [
        operand._get_number() if isinstance(operand, Traced) else trace.native.add_index(operand)
        for operand in operands
    ]
    trace.locate()
    text = ", ".join(f"{key} = {_format(value)}" for key, value in attributes.items())
    stated = (result[0].value, result[1]) if result else None
    return [
        trace.wrap(number)
        for number in trace.native.add_op(f"scull.{name}", numbers, f"{{{text}}}", stated)
    ]


def constant(number: Any, dtype: DType) -> Traced:
    if dtype in FLOATS:
        return emit("scalar", [], (dtype, ()), value=float(number))[0]
    if dtype is DType.bool:
        text = _format(bool(number))
    else:
        limit = 1 << (31 if dtype is DType.int32 else 63)
        if not -limit <= number < limit:
            raise OverflowError(f"{number} does not fit the {dtype} array that it meets")
        text = str(int(number))
    return emit("constant", [], value=Literal(f"dense<{text}> : tensor<{dtype.value}>"))[0]


def lift(value: Any) -> Traced:
    """`value` in the current trace. An array from outside it is copied, as it is now."""
    trace = current()
    if isinstance(value, Traced):
        if value._trace is not trace:
            raise TraceError(LEAKED)
        return value
    if isinstance(value, list | tuple):
        if any(isinstance(leaf, Traced) for leaf in flatten(value)[0]):
            raise TraceError("a list of traced values is not an array: join it with scull.stack")
        value = np.asarray(value)
    description = _native.describe(value)
    if description is None:
        for base, dtype in NUMBER_TYPES.items():
            if isinstance(value, base):
                weak = dtype is not DType.bool
                return Traced(trace, (), dtype, weak, make=lambda to: constant(value, to))
        raise TraceError(f"expected an array or a number, but got a {type(value).__name__}")
    if isinstance(value, np.generic):
        return constant(value.item(), DType(description[0]))
    key, snapshot = (id(value), description), _native.snapshot(value)
    if key not in trace.captured or trace.captured[key][0] != snapshot:
        trace.captured[key] = snapshot, trace.add_array(snapshot, description)
    return trace.captured[key][1]

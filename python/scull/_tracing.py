"""Records the ops of a function in the compiler, which checks them and infers their shapes."""

import math
import operator
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np

from scull import _native
from scull._closure import Closure
from scull._dtypes import FLOATS, HALVES, INTEGERS, NUMBER_TYPES, DType
from scull._errors import LEAKED, ShapeError, TraceError
from scull._libraries import Description, is_array
from scull._state.flow import Site
from scull._traced import Shape, Traced
from scull._trees import flatten, map_leaves

_PACKAGE = os.path.dirname(__file__) + os.sep

# The code through which a user's operands reach an op, and nothing else does.
OPERATORS = {Traced.__add__.__code__, Traced.__array_ufunc__.__code__}

# An element type, and a shape.
Spec = tuple[str, Shape]

# A larger array that a function closes over is not copied even while the function is traced.
_MAX_COPIED_ELEMENTS = 1 << 18


@dataclass(eq=False)
class Capture:
    """An array from outside the trace, and what its elements were when an op took it."""

    array: Any
    description: Description
    copy: _native.Constant | None = None
    digest: int | None = None
    sites: set[Site | None] = field(default_factory=set)
    # Whether a frozen function that was called in the trace closes over it.
    is_frozen: bool = False

    def has_changed(self) -> bool:
        if self.copy is not None:
            return self.copy != _native.snapshot(self.array)
        return self.digest is not None and self.digest != _native.hash_elements(self.array)


def _find_site() -> Site | None:
    """The operator or the call of an op that is running, if one that the user wrote is."""
    entry = sys._getframe()
    while (caller := entry.f_back) and caller.f_code.co_filename.startswith(_PACKAGE):
        entry = caller
    if caller and entry.f_code in OPERATORS:
        return Site(caller.f_code, caller.f_lasti, entry.f_locals.get("swapped", True))
    return None


class Trace:
    """One function that is being traced."""

    def __init__(self, target: str | None, closure: Closure | None, is_export: bool) -> None:
        """Without a `closure`, arrays from outside are copied. An export holds them itself."""
        self.native = _native.Tracer()
        self.target, self.closure, self.is_export = target, closure, is_export
        # For each argument, a constant, a capture, or a leaf and the type that a number is
        # converted to.
        self.sources: list[Any] = []
        self.specs: list[Spec] = []
        self.largest = 0
        # The derivatives that are being taken, and the functions whose forward rules are running.
        self.open_tapes = 0
        self.open_rules: list[object] = []
        # The arrays that the trace refers to, by their ids and layouts.
        self.captured: dict[tuple[int, Description], tuple[Capture, Traced]] = {}
        # Where it was given elements that Python may have computed from an array.
        self.made: set[Site | None] = set()
        # The leaves that are numbers and have been exponents.
        self.exponents: set[int] = set()
        # What the frozen functions close over that are being called in the trace.
        self.frozen: list[Closure] = []
        # Sees the shape of each new value, and gives the one that the function is shown.
        self.show_shape: Callable[[Sequence[int]], Shape] = tuple

    @property
    def has_f64(self) -> bool:
        return _native.targets[self.target or _native.default_target].has_f64

    def request_target(self, target: str | None) -> None:
        """A program runs on one target, so an inner function's becomes that of the whole."""
        if target and self.target not in (None, target):
            raise TraceError(
                f"a function for the target {target} is called in one for {self.target}, and a "
                "program runs on one target: leave one of them out"
            )
        self.target = self.target or target

    def note_static(self, value: Any) -> None:
        """Python reads `value`, which may have come from an array's elements."""
        if isinstance(value, slice):
            self.note_static((value.start, value.stop, value.step))
        elif isinstance(value, tuple | list):
            for item in value:
                self.note_static(item)
        elif is_array(type(value)):
            is_named = isinstance(value, np.generic) and self.closure and self.closure.holds(value)
            if not is_named:
                self.made.add(_find_site())

    def wrap(self, number: int, weak: bool = False) -> Traced:
        element, shape = self.native.get_type(number)
        self.largest = max(self.largest, math.prod(shape))
        return Traced(self, self.show_shape(shape), DType(element), weak, number=number)

    def locate(self) -> None:
        """Charges the next ops to the line that called into this package."""
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        if frame:
            self.native.set_location(os.fsencode(frame.f_code.co_filename), frame.f_lineno or 0)

    def add_argument(self, source: object, spec: Spec) -> Traced:
        if self.is_export and isinstance(source, _native.Constant):
            return self.wrap(self.native.add_constant(source))
        self.sources.append(source)
        self.specs.append(spec)
        return self.wrap(self.native.add_argument(spec))

    def add_number(self, leaf: int, number: float) -> Traced:
        """The call path converts it to each type that it meets."""
        kind = next(dtype for base, dtype in NUMBER_TYPES.items() if isinstance(number, base))

        weak = kind is not DType.bool

        def add(dtype: DType) -> Traced:
            return self.add_argument((leaf, dtype.value), (dtype.value, ()))._convert(dtype, weak)

        def make(dtype: DType) -> Traced:
            passed = add(DType.float32 if dtype in HALVES else dtype) if only is None else only
            return passed._convert(dtype)

        value = Traced(self, (), kind, weak, make=make)
        value._given = leaf, number
        # An export has one argument for it.
        only = add(value.dtype) if self.is_export else None
        return value

    def add_array(self, source: object, description: Description) -> Traced:
        """The argument has the dimensions as they are in memory, so nothing is copied."""
        element, shape, stored_shape, _, _ = description
        if self.is_export and not isinstance(source, _native.Constant):
            return self.add_argument(source, (element, shape))
        return _restore_layout(self.add_argument(source, (element, stored_shape)), description)

    def capture(self, array: Any, description: Description) -> Traced:
        """An array from outside. The function may change it between two of its ops."""
        key = id(array), description
        is_frozen = any(closure.holds(array) for closure in self.frozen)
        if key in self.captured:
            capture, value = self.captured[key]
            capture.sites.add(_find_site())
            capture.is_frozen |= is_frozen
            # One that has no copy is checked once, at the end.
            if capture.copy is None or not capture.has_changed():
                return value
        capture = Capture(array, description, sites={_find_site()}, is_frozen=is_frozen)
        is_large = math.prod(description[2]) > _MAX_COPIED_ELEMENTS
        if _native.is_on_gpu(array):
            if self.closure is None:
                raise TraceError(
                    "a CUDA tensor cannot be kept in a program: pass it as an argument"
                )
        elif is_large and self.closure and self.closure.holds(array):
            capture.digest = _native.hash_elements(array)
        else:
            capture.copy = _native.snapshot(array)
        value = self.add_array(capture if self.closure else capture.copy, description)
        self.captured[key] = capture, value
        return value


def _restore_layout(stored: Traced, description: Description) -> Traced:
    _, shape, _, order, _ = description
    if order:
        (stored,) = emit(
            "transpose", [stored], perm=[order.index(dim) for dim in range(len(order))]
        )
    if stored.shape != shape:
        (stored,) = emit("broadcast_to", [stored], (stored.dtype, shape))
    return stored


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
def tracing(
    target: str | None = None, closure: Closure | None = None, is_export: bool = False
) -> Iterator[Trace]:
    outer, trace = _state.trace, Trace(target, closure, is_export)
    _state.trace = trace
    _native.set_tracing(True)
    try:
        yield trace
    finally:
        _state.trace = outer
        _native.set_tracing(outer is not None)
        # The trace would otherwise live until the next collection of cycles.
        trace.captured.clear()
        trace.closure, trace.sources = None, []


def get_numbers(values: Sequence[Traced]) -> list[int]:
    return [value._get_number() for value in values]


class Body:
    """What is traced from now on, as a function of `arguments`, for a region of an op."""

    def __init__(self, likes: Sequence[Traced] = (), rows_of: Sequence[Traced] = ()) -> None:
        """It takes a value like each of `likes`, and then a row of each of `rows_of`."""
        self.trace = current()
        self.trace.locate()
        specs = [(x.dtype.value, x.shape) for x in likes]
        specs += [(x.dtype.value, x.shape[1:]) for x in rows_of]
        self._start, numbers = self.trace.native.begin_body(specs)
        self.arguments = self.wrap(numbers, [*likes, *rows_of])

    def end(self, outputs: Sequence[Traced]) -> tuple[int, list[int]]:
        numbers = get_numbers(outputs)
        self.trace.locate()
        return self._start, numbers

    def wrap(self, numbers: Sequence[int], likes: Sequence[Traced]) -> list[Traced]:
        """Each is weak if its like is."""
        pairs = zip(numbers, likes, strict=True)
        return [self.trace.wrap(number, like._weak) for number, like in pairs]


class Literal(str):
    """An attribute in MLIR's own syntax."""


def check_int64(number: Any) -> int:
    """For a size, an index or an axis."""
    if not -(1 << 63) <= (checked := operator.index(number)) < 1 << 63:
        raise ShapeError(f"{checked} is too large for a size or an index, which has 64 bits")
    return checked


def _format(value: Any) -> str:
    if isinstance(value, Literal):
        return value
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:02X}" for byte in value.encode()) + '"'
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"0x{struct.pack('>d', value).hex()} : f64"
    if isinstance(value, Sequence) and value and isinstance(value[0], float):
        return f"array<f64: {', '.join('0x' + struct.pack('>d', x).hex() for x in value)}>"
    if isinstance(value, Sequence):
        items = ", ".join(str(check_int64(item)) for item in value)
        return f"array<i64: {items}>" if value else "array<i64>"
    return f"{check_int64(value)} : i64"


def emit(
    name: str,
    operands: Sequence[Traced | int | None],
    result: tuple[DType, Shape] | None = None,
    **attributes: Any,
) -> list[Traced]:
    """Adds an op of the dialect. `result` is for an op that infers none.

    An int among the operands is an index. None is an operand or attribute that is left out.
    """
    trace = current()
    numbers = [
        operand._get_number()
        if isinstance(operand, Traced)
        else None
        if operand is None
        else trace.native.add_index(check_int64(operand))
        for operand in operands
    ]
    trace.locate()
    text = ", ".join(
        f"{key} = {_format(value)}" for key, value in attributes.items() if value is not None
    )
    stated = (result[0].value, tuple(map(check_int64, result[1]))) if result else None
    return [
        trace.wrap(number)
        for number in trace.native.add_op(f"scull.{name}", numbers, f"{{{text}}}", stated)
    ]


def convert(value: Traced, dtype: DType) -> Traced:
    """A number that meets a 16-bit array is an intermediate value, and so is not rounded."""
    if value._weak and dtype in HALVES:
        return emit("retype", [value._convert(DType.float32)], (dtype, value.shape))[0]
    return emit("cast", [value], (dtype, value.shape))[0]


def constant(number: Any, dtype: DType) -> Traced:
    if dtype in FLOATS:
        return emit("scalar", [], (dtype, ()), value=float(number))[0]
    if dtype is DType.bool:
        text = _format(bool(number))
    else:
        if not INTEGERS[dtype].start <= number < INTEGERS[dtype].stop:
            raise OverflowError(f"{number} does not fit the {dtype} array that it meets")
        text = str(int(number))
    return emit("constant", [], value=Literal(f"dense<{text}> : tensor<{dtype.value}>"))[0]


def lift(value: Any) -> Traced:
    """`value` in the current trace."""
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
        trace.note_static(value)
        return constant(value.item(), DType(description[0]))
    return trace.capture(value, description)


def lift_arrays(tree: Any) -> Any:
    """With its arrays in the current trace, and all else as it is."""
    return map_leaves(lambda leaf: lift(leaf) if is_array(type(leaf)) else leaf, tree)

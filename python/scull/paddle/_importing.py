"""Hands the ops of a traced program to the importer of saved ones, which has their rules."""

from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import scull
from scull import _native
from scull._dtypes import DType
from scull._traced import Traced
from scull._tracing import current, tracing

from ._program import DTYPES, Op, Program, Slot, Value, values_in

Array = Any
"""A traced value, or a NumPy array that is *known*: it depends on nothing but shapes."""

# The importer computes no larger constant, and compiled code should hold none.
MOST_KNOWN_ELEMENTS = 64


class Survey(NamedTuple):
    """What the importer makes of an op."""

    reads: list[Value]
    """The operands whose elements count."""
    shapes: dict[Value, tuple[int, ...]]
    """Of the results. PIR does not know them all."""
    known: dict[Value, Array]


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """The NumPy type that holds every value of `dtype`."""
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def survey(op: Op, known: Mapping[Value, Array], used: Container[Value]) -> Survey:
    """Tries `op` on its own. Raises UnsupportedError with the reason if Scull cannot take it."""
    for value in [*op.reads, *(x for x in op.writes if x in used)]:
        if value.dtype not in DTYPES:
            raise scull.UnsupportedError(f"Scull has no {value.dtype}")
    with tracing() as trace:
        values = {
            x: known[x] if _is_small(known.get(x)) else trace.add_argument(None, _spec(x))
            for x in op.reads
        }
        results = lower(op, values, used)
        numbers = [result._get_number() for result in results.values()]
        reads = [
            value
            for value, array in values.items()
            if value not in known and _native.is_read(trace.native, array._get_number(), numbers)
        ]
        found = {
            value: np.array(elements, numpy_dtype(value.dtype)).reshape(result.shape)
            for value, result in results.items()
            if (elements := _native.find_elements(trace.native, result._get_number())) is not None
        }
        return Survey(reads, {value: result.shape for value, result in results.items()}, found)


def lower(op: Op, values: Mapping[Value, Array], used: Container[Value]) -> dict[Value, Traced]:
    """Traces `op`, and gives its `used` results. An operand not in `values` gives just a shape."""
    trace = current()

    def get_number(value: Value) -> int:
        dtype, array = DType[value.dtype], values.get(value)
        if array is None:
            array = scull.zeros(value.shape, dtype)
        elif _is_small(array):
            array = trace.wrap(trace.native.add_constant(_native.snapshot(array.copy())))
        return int(scull.asarray(array)._convert(dtype)._get_number())

    operands: list[Any] = [
        [*map(get_number, slot)] if isinstance(slot, tuple) else slot and get_number(slot)
        for slot in op.operands
    ]
    names = {
        slot: f"result {i}"
        for i, slot in enumerate(op.results)
        if any(value in used for value in values_in([slot]))
    }
    node = _describe(replace(op, operands=[]), lambda slot: names.get(slot, ""))
    results: dict[Value, Traced] = {}
    for slot, given in zip(
        op.results, _native.add_paddle_op(trace.native, node, operands), strict=True
    ):
        if slot in names and given is not None:
            numbers = given if isinstance(given, list) else [given]
            results.update(zip(values_in([slot]), map(trace.wrap, numbers), strict=True))
    return {
        value: scull.stop_gradient(result) if op.stops_gradient(value) else result
        for value, result in results.items()
    }


def find_norms(program: Program) -> dict[Op, Op]:
    """For the last op of each norm that Paddle writes as a formula, one that stands for it all."""

    def name(slot: Slot) -> str:
        return "" if slot is None else str(id(slot))

    values = {name(x): x for op in program.ops for x in (*op.reads, *op.writes)}
    found = _native.find_paddle_norms(
        [(key, _spec(x)) for key, x in values.items() if x.dtype in DTYPES],
        [_describe(op, name) for op in program.ops],
        [key for key, x in values.items() if x.stop_gradient],
    )
    return {
        program.ops[i]: Op(
            kind,
            [values[key] for key in inputs],
            program.ops[i].results,
            {key: [*integers, *reals] for key, (integers, reals, _) in settings.items()},
        )
        for i, (kind, inputs, _, settings) in found.items()
    }


def _is_small(array: Array) -> bool:
    return isinstance(array, np.ndarray) and array.size <= MOST_KNOWN_ELEMENTS


def _spec(value: Value) -> tuple[str, tuple[int, ...]]:
    return DType[value.dtype].value, value.shape


def _describe(op: Op, name: Callable[[Slot], str]) -> Any:
    """As a node of the importer. An op in place has the rule of the one that is not."""
    outputs = [
        (name(slot), _spec(slot) if isinstance(slot, Value) and slot.dtype in DTYPES else None)
        for slot in op.results
    ]
    settings = {key: _sort_by_kind(value) for key, value in op.attributes.items()}
    return op.name.removesuffix("_"), [*map(name, op.operands)], outputs, settings


def _sort_by_kind(attribute: Any) -> tuple[list[int], list[float], list[str]]:
    items = attribute if isinstance(attribute, list | tuple) else [attribute]
    return (
        [int(x) for x in items if isinstance(x, int)],
        [x for x in items if isinstance(x, float)],
        [str(x) for x in items if not isinstance(x, int | float)],
    )

"""The table of PIR ops that Scull takes, and the interpreter that applies it.

A value is traced, or it is *known*: a NumPy array that depends only on shapes. PIR passes axes and
sizes as tensors, so they are computed with NumPy while tracing.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

import scull
from scull._tracing import emit

from .._program import DTYPES, FLOATS, INTEGERS, Op, Slot, Value, values_in

Array = Any
"""A traced value or a NumPy array."""
Lowering = Callable[..., Array]

_LONGEST_SHAPE = 32


@dataclass(frozen=True)
class Rule:
    """How to compute an op. `lower` takes the op and its operands, and gives its results."""

    lower: Lowering
    op: str | None = None
    """The op of the dialect that it is a name of, unless it is several or none."""
    dtypes: Collection[str] = DTYPES
    """What the first operand may hold."""
    known: Collection[int] = ()
    """The operands that must be known. They arrive as NumPy arrays."""
    scalars: Collection[int] = ()
    """The operands that arrive with rank 0 and the first operand's type, and get no gradient."""
    frozen: Collection[int] = ()
    """The other operands that Paddle gives no gradient."""
    shapes: Collection[int] = ()
    """The operands that give only their shape."""
    results: int = 1
    """How many results `lower` gives. Nothing may use the others."""
    constant: bool = False
    """Whether the result is always known."""
    folds: bool = False
    """Whether `lower` also works on NumPy arrays, for arithmetic on shapes."""
    view: bool = False
    """Whether Paddle does it without touching the elements."""
    refuse: Callable[[Op], str | None] = lambda op: None
    """Says why this form of the op cannot be taken."""


RULES: dict[str, Rule] = {}


def rule(*names: str, **options: Any) -> Callable[[Lowering], Lowering]:
    """Enters the decorated function in the table. `options` are the fields of `Rule`."""

    def enter(lower: Lowering) -> Lowering:
        RULES.update(dict.fromkeys(names, Rule(lower, **options)))
        return lower

    return enter


def same(
    name: str,
    *attributes: str,
    op: str | None = None,
    fixed: dict[str, Any] | None = None,
    dtypes: Collection[str] = FLOATS,
    **options: Any,
) -> None:
    """Enters an op that the dialect has, with the same operands and these `attributes`.

    `op` is its name there if that differs, and `fixed` has the attributes that PIR lacks.
    """

    @rule(name, op=op or name, dtypes=dtypes, **options)
    def lower(source: Op, *operands: Array) -> Array:
        settings = {key: source[key] for key in attributes} | (fixed or {})
        return emit(op or name, operands, **settings)[0]


def ints(known: Any) -> list[int]:
    """The integers in a known operand, which may be a list of one-element tensors."""
    if isinstance(known, list):
        return [n for part in known for n in ints(part)]
    return [int(n) for n in np.ravel(known)]


def library(*arrays: Array) -> Any:
    """The module whose functions take `arrays`."""
    return np if all(isinstance(array, np.ndarray) for array in arrays) else scull


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """The NumPy type that holds every value of `dtype`."""
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def cast(x: Array, dtype: str) -> Array:
    """`x` as Paddle's type `dtype`."""
    if isinstance(x, np.ndarray):
        return x.astype(numpy_dtype(dtype), copy=False)
    wanted = scull.as_dtype(dtype)
    return x if x.dtype == wanted else x.astype(wanted)


def is_uniform(known: Array) -> bool:
    """Whether `known` repeats one element."""
    return bool(known.size == 1 or (known.size and not any(known.strides)))


def traced(x: Array, dtype: str) -> Array:
    """`x` as a traced value of type `dtype`."""
    if isinstance(x, np.ndarray):
        if is_uniform(x):
            x = scull.full(x.shape, x.flat[0].item(), dtype=scull.as_dtype(x.dtype))
        else:
            x = scull.asarray(x)
    return cast(x, dtype)


def data_operands(op: Op) -> list[Value]:
    """The values whose elements a taken op reads."""
    shapes = RULES[op.name].shapes
    return list(values_in(slot for i, slot in enumerate(op.operands) if i not in shapes))


def refusal(op: Op, known: Collection[Value], used: Collection[Value]) -> str | None:
    """Why Scull cannot take `op`, or None if it can."""
    entry = RULES.get(op.name)
    if entry is None:
        return "Scull has no such op"
    for value in [*op.reads, *values_in(op.results[: entry.results])]:
        if value.dtype not in DTYPES:
            return f"Scull has no {value.dtype}"
    if op.reads and op.reads[0].dtype not in entry.dtypes:
        return f"its operand holds {op.reads[0].dtype}"
    if any(value not in known for value in values_in(op.operands[i] for i in entry.known)):
        return "an operand that Scull needs while compiling depends on the data"
    if any(value in used for value in values_in(op.results[entry.results :])):
        return "one of its auxiliary results is used"
    return entry.refuse(op)


def gives_known(op: Op, known: Collection[Value]) -> bool:
    """Whether NumPy computes `op`, which Scull takes."""
    entry = RULES[op.name]
    return entry.constant or (
        entry.folds
        and all(value in known for value in op.reads)
        and all(map(_could_be_shape, [*op.reads[:1], *op.writes]))
    )


def _could_be_shape(value: Value) -> bool:
    small = all(0 <= n <= _LONGEST_SHAPE for n in value.shape)
    return value.dtype in INTEGERS and len(value.shape) <= 1 and small


def fold(op: Op, values: dict[Value, Array]) -> None:
    """Computes `op` with NumPy, and adds its results to `values`."""
    entry = RULES[op.name]
    operands = [_each(slot, values.__getitem__) for slot in op.operands]
    for i in entry.scalars:
        operands[i] = cast(operands[i], op.reads[0].dtype).reshape(())
    with np.errstate(over="ignore"):
        for value, result in _pair(op, entry.lower(op, *operands)):
            values[value] = cast(np.asarray(result), value.dtype)


def lower(op: Op, values: dict[Value, Array]) -> None:
    """Traces `op`, and adds its results to `values`."""
    entry = RULES[op.name]

    def operand(position: int, value: Value) -> Array:
        x = values[value]
        if position in entry.known or position in entry.shapes:
            return x
        if position in entry.scalars:
            return scull.stop_gradient(traced(x.reshape(()), _arithmetic_dtype(op.reads[0])))
        x = cast(traced(x, value.dtype), _arithmetic_dtype(value))
        return scull.stop_gradient(x) if position in entry.frozen else x

    operands = [_each(slot, operand, i) for i, slot in enumerate(op.operands)]
    for value, result in _pair(op, entry.lower(op, *operands)):
        result = cast(result, value.dtype)
        values[value] = scull.stop_gradient(result) if op.stops_gradient(value) else result


def _arithmetic_dtype(value: Value) -> str:
    # As in Paddle's kernels, 16-bit floats are widened inside an op and rounded after it.
    return "float32" if value.dtype in ("float16", "bfloat16") else value.dtype


def _each(slot: Slot, convert: Callable[..., Array], *leading: int) -> Any:
    if isinstance(slot, tuple):
        return [convert(*leading, value) for value in slot]
    return None if slot is None else convert(*leading, slot)


def _pair(op: Op, results: Any) -> Iterable[tuple[Value, Array]]:
    wanted = values_in(op.results[: RULES[op.name].results])
    return zip(wanted, results if isinstance(results, list) else [results], strict=True)

"""A traced PIR program as plain data."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

FLOATS = frozenset({"float16", "bfloat16", "float32", "float64"})
INTEGERS = frozenset({"int8", "uint8", "int16", "int32", "int64"})
DTYPES = FLOATS | INTEGERS | {"bool"}
VIEWS = {
    *["reshape", "flatten", "squeeze", "unsqueeze", "transpose", "slice", "strided_slice"],
    *["split", "split_with_num", "unbind", "diagonal", "as_strided", "view_shape", "view_dtype"],
    *["tensor_unfold", "index_select_strided", "real", "imag", "as_real", "as_complex"],
    *["expand", "share_data_"],
}
"""The ops whose results share their first operand's memory in eager mode."""
WRITE_BACK = "assign_out_"
"""Copies its first operand into its second, a tensor of the caller's. No other op is in place."""

Patch = Callable[[Any, str, Any], None]
"""Sets an attribute of an object for a while."""


def dtype_name(dtype: Any) -> str:
    """`float32` for `paddle.float32`."""
    return str(dtype.name).lower()


@dataclass(eq=False)
class Value:
    """A tensor. A size that is not known is -1, and `dtype` is Paddle's name for the type."""

    shape: tuple[int, ...]
    dtype: str
    stop_gradient: bool = True

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join('?' if n < 0 else str(n) for n in self.shape)}]"


Slot = Value | tuple[Value, ...] | None
"""An operand or a result: a tensor, a list of tensors, or an optional one that is missing."""


def values_in(slots: Iterable[Slot]) -> Iterator[Value]:
    """Yields each tensor of `slots`."""
    for slot in slots:
        if isinstance(slot, tuple):
            yield from slot
        elif slot is not None:
            yield slot


@dataclass(eq=False)
class Op:
    """An op, named without `pd_op.`."""

    name: str
    operands: list[Slot]
    results: list[Slot]
    attributes: dict[str, Any]
    operand_names: Sequence[str] = ()
    hidden_results: Sequence[bool] = ()
    """Which results eager mode does not return."""

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    @property
    def reads(self) -> list[Value]:
        return list(values_in(self.operands))

    @property
    def writes(self) -> list[Value]:
        return list(values_in(self.results))

    def stops_gradient(self, result: Value) -> bool:
        """Whether a gradient ends here, as under `no_grad`, and is not merely absent."""
        return result.stop_gradient and not all(value.stop_gradient for value in self.reads)

    def updates_statistics(self) -> bool:
        if not self.name.endswith("batch_norm_") or self["use_global_stats"]:
            return False
        return not self["is_test"] or bool(self["trainable_statistics"])


@dataclass
class Program:
    """One block of ops. Lists of tensors are resolved, so there is no op to pack or unpack one."""

    inputs: dict[str, Value] = field(default_factory=dict)
    ops: list[Op] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    changed: set[Value] = field(default_factory=set)
    """The values whose memory an op overwrites."""

    def used(self) -> set[Value]:
        """The values that an op reads or the program returns."""
        return {value for op in self.ops for value in op.reads} | set(self.outputs)


class Builder:
    """Collects a program op by op. `slots` maps the source's ids to what they stand for."""

    def __init__(self) -> None:
        self.program = Program()
        self.slots: dict[Hashable, Slot] = {}

    def add(self, op: Op, result_ids: Sequence[Hashable]) -> None:
        """Appends `op`, whose results the source calls `result_ids`."""
        results = op.results
        if op.name == "data":
            self.program.inputs[op["name"]] = op.writes[0]
        elif op.name == "builtin.combine":
            results = [tuple(op.reads)]
        elif op.name in ("builtin.split", "builtin.slice"):
            parts = op.reads if op.name == "builtin.split" else [op.reads[op["index"]]]
            for part, result in zip(parts, op.results, strict=True):
                # A list has one flag for all its tensors; their own flags are here.
                part.stop_gradient = not isinstance(result, Value) or result.stop_gradient
            results = list(parts)
        elif op.name != "builtin.parameter":
            self.program.ops.append(op)
        self.slots.update(zip(result_ids, results, strict=True))

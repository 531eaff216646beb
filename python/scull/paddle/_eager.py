"""Runs one PIR op in Paddle's eager mode, whose autograd then differentiates it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import scull

from ._importing import Array
from ._program import WRITE_BACK, Op, Slot, Value, values_in


class Parameter(NamedTuple):
    """A parameter of an eager function, with its C++ type."""

    type: str
    name: str

    @property
    def is_scalar(self) -> bool:
        return self.type == "Scalar"


@cache
def signatures() -> dict[str, list[Parameter]]:
    """The parameters of each function in `paddle._C_ops`.

    PIR sorts them into operands and attributes and forgets their order. Paddle's wheel records it
    in the header of the C++ API, which is generated from the same source as `_C_ops`.
    """
    import paddle

    header = Path(paddle.sysconfig.get_include(), "paddle", "phi", "api", "include", "api.h")
    table = {}
    for name, parameters in re.findall(r"PADDLE_API .*? (\w+)\((.*)\);", header.read_text("utf-8")):
        bare = re.sub(r'"[^"]*"|\{[^}]*\}|\([^)]*\)|const |&', "", parameters)
        # The last parameter may be a place for the results.
        bare = re.sub(r", paddle::optional<(paddle::Tensor\*|std::tuple).*", "", bare)
        table[name] = [Parameter(*p.split("=")[0].strip().rsplit(" ", 1)) for p in bare.split(",")]
    return table


def is_plain(tensor: Any) -> bool:
    return bool(tensor.is_dense() and tensor.place.is_cpu_place())


def checks_for_nan() -> bool:
    import paddle

    return bool(paddle.base.core.globals()["FLAGS_check_nan_inf"])


def to_tensor(known: Array, dtype: str) -> Any:
    """A new Paddle tensor that holds a known value."""
    import paddle

    return paddle.to_tensor(np.array(known), place=paddle.CPUPlace()).astype(dtype)


def _function(name: str) -> Any:
    """The function in `_C_ops`. A few take the public API's arguments, and not the header's."""
    import paddle

    function: Any = getattr(paddle._C_ops, name, None)
    if name in ("argmax", "argmin"):
        return lambda x, axis, keep, flat, dtype: function(x, None if flat else axis, keep, dtype)
    if name == "logsumexp":
        return lambda x, axis, keep, everything: function(x, None if everything else axis, keep)
    if name == "expand_as":
        return lambda x, like, shape: function(x, like)
    return function


def _write_back(has_gradient: bool, new: Any, tensor: Any) -> Any:
    import paddle

    # A batch norm that was left to Paddle has written its statistics already.
    if new.data_ptr() != tensor.data_ptr():
        with paddle.set_grad_enabled(has_gradient):
            paddle._C_ops.assign_out_(new, tensor)
    return tensor


@dataclass(frozen=True)
class _Read:
    """An argument that is looked up on each call."""

    slot: Value | tuple[Value, ...]
    as_integers: bool


class EagerOp:
    """A step of a plan that Paddle runs."""

    def __init__(self, op: Op, known: Mapping[Value, Array]) -> None:
        """Raises UnsupportedError if eager mode has no such op."""
        import paddle

        self._op = op
        self._function: Any
        # An op that writes to its operand was given a new result when the program was read.
        name = op.name.removesuffix("_")
        if op.name == WRITE_BACK:
            self._function = partial(_write_back, not op.reads[0].stop_gradient)
            parameters = signatures()[WRITE_BACK]
        elif name == "share_data":
            self._function, parameters = paddle.Tensor.detach, [Parameter("Tensor", "x")]
        else:
            self._function, parameters = _function(name), signatures().get(name, [])
        operands = dict(zip(op.operand_names, op.operands, strict=False))
        given = operands.keys() | op.attributes.keys()
        names = {parameter.name for parameter in parameters}
        if not (self._function and names and operands.keys() <= names <= given):
            raise scull.UnsupportedError(f"the op '{op.name}' cannot run on its own in eager mode")
        self._arguments = [
            paddle.CPUPlace()
            if parameter.type == "Place"
            else _operand(parameter, operands[parameter.name], known)
            if parameter.name in operands
            else op[parameter.name]
            for parameter in parameters
        ]
        self.reads = list(values_in(x.slot for x in self._arguments if isinstance(x, _Read)))
        self._detached = [value for value in op.writes if op.stops_gradient(value)]

    def __call__(self, tensors: dict[Value, Any]) -> None:
        op = self._op
        arguments = [_fetch(x, tensors) if isinstance(x, _Read) else x for x in self._arguments]
        try:
            results = self._function(*arguments)
        except Exception as error:
            error.add_note(f"in the op '{op.name}', which scull.paddle.compile left to Paddle")
            raise
        if not isinstance(results, tuple):
            results = (results,)
        slots = op.results
        if len(results) < len(slots):
            slots = [s for s, hidden in zip(slots, op.hidden_results, strict=True) if not hidden]
        for slot, result in zip(slots, results, strict=True):
            if isinstance(slot, tuple):
                tensors.update(zip(slot, result, strict=False))
            elif slot is not None:
                tensors[slot] = result
        for value in self._detached:
            if (tensor := tensors.get(value)) is not None and not tensor.stop_gradient:
                tensors[value] = tensor.detach()


def _operand(parameter: Parameter, slot: Slot, known: Mapping[Value, Array]) -> Any:
    if slot is None:
        return None
    parts = list(values_in([slot]))
    if "Tensor" in parameter.type or any(part not in known for part in parts):
        return _Read(slot, parameter.type == "IntArray")
    numbers = [number for part in parts for number in known[part].ravel().tolist()]
    return numbers[0] if parameter.is_scalar else numbers


def _fetch(read: _Read, tensors: dict[Value, Any]) -> Any:
    slot = read.slot
    if read.as_integers:
        return [n for value in values_in([slot]) for n in tensors[value].numpy().ravel().tolist()]
    return [tensors[value] for value in slot] if isinstance(slot, tuple) else tensors[slot]

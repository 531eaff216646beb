"""Traces a function of Paddle ops into PIR, and reads that program."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import scull
from scull import _native, _trees

from ._interception import ExactScalars, intercepted
from ._program import INTEGERS, VIEWS, WRITE_BACK, Builder, Op, Program, Slot, Value, dtype_name

# Paddle has one default program for all threads.
LOCK = threading.RLock()
# Their names end like those of the ops that change their first operand.
_NOT_IN_PLACE = {"batch_norm_", "sync_batch_norm_"}
_EXACT_INTEGERS = 2**53


@dataclass
class Capture:
    """A traced function."""

    program: Program
    tensors: dict[Value, Any]
    """The parameters, buffers and other tensors that the function reached on its own."""
    structure: Any
    results: list[Any]
    """The leaves of what it returned: each is a Value, or is returned as it is."""


@contextmanager
def _static_mode() -> Iterator[None]:
    """For this thread alone. Paddle's own guard also traps any thread that starts meanwhile."""
    import paddle

    state = vars(paddle.base.framework.global_var)
    tracer, state["_dygraph_tracer_"] = state["_dygraph_tracer_"], None
    paddle.base.core._switch_tracer(None)
    try:
        yield
    finally:
        state["_dygraph_tracer_"] = tracer
        paddle.base.core._switch_tracer(tracer)


def capture(call: Callable[[list[Any]], Any], tensors: Sequence[Any]) -> Capture:
    """Traces `call` on stand-ins for `tensors`, with their shapes.

    Whatever it raises means that the function has no PIR program with the meaning of eager mode.
    """
    import paddle
    from paddle.jit.dy2static.utils import graph_tracing_guard

    main = paddle.static.Program()
    exact: ExactScalars = {}
    with (
        LOCK,
        _static_mode(),
        paddle.static.program_guard(main, paddle.static.Program()),
    ):
        failure = None
        # The guard releases the tensors that it has met only if its body ends normally.
        with graph_tracing_guard(main) as context:
            inputs = [paddle.static.data(f"x{i}", x.shape, x.dtype) for i, x in enumerate(tensors)]
            for value, tensor in zip(inputs, tensors, strict=True):
                value.stop_gradient = tensor.stop_gradient
            try:
                with intercepted(exact):
                    returned = call(inputs)
            except BaseException as error:
                failure = error
        if failure:
            raise failure
        reached, stand_ins = context.get_params_with_values()
        pairs = zip([*inputs, *stand_ins], [*tensors, *reached], strict=True)
        if any(value.stop_gradient != tensor.stop_gradient for value, tensor in pairs):
            raise scull.UnsupportedError("it changes stop_gradient of an argument or a parameter")
        reader = _Reader(exact)
        for op in main.global_block().ops:
            reader.add(op)
        if reader.parameter_count != len(reached):
            raise scull.UnsupportedError("it creates parameters")
        leaves, structure = _trees.flatten(returned, _trees.is_instance_tree)
        results = [reader.result(leaf) for leaf in leaves]
        program = reader.finish()
        program.outputs = [leaf for leaf in results if isinstance(leaf, Value)]
        used = program.used()
        values = (reader.outside[x.id] for x in stand_ins)
        live = {value: x for value, x in zip(values, reached, strict=True) if value in used}
        return Capture(program, live, structure, results)


class _Reader:
    """Reads a live PIR block. An op that writes to a tensor becomes one that gives a new tensor."""

    def __init__(self, exact: ExactScalars) -> None:
        self.builder = Builder()
        self.parameter_count = 0
        self._exact = exact
        self._doubles: dict[Value, float] = {}
        # By their ids, the tensors of the caller's as they are at first.
        self.outside: dict[int, Value] = {}
        # For the latest value of such a tensor, the last one that has been written to it.
        self._homes: dict[Value, Value] = {}
        self._base_of_view: dict[Value, Value] = {}
        self._overwritten: set[Value] = set()
        self._written: set[Value] = set()

    def result(self, leaf: Any) -> Any:
        import paddle

        if isinstance(leaf, paddle.pir.Value):
            return self._operand(leaf)
        if leaf is None or isinstance(leaf, paddle.Tensor | str | int | float):
            return leaf
        raise scull.UnsupportedError(f"it returns a {type(leaf).__name__}")

    def add(self, source: Any) -> None:
        name = source.name().removeprefix("pd_op.")
        builtin = name.startswith("builtin.")
        if source.num_regions() or ("." in name and not builtin and not _is_mapped(name)):
            raise scull.UnsupportedError(f"its program has the op '{name}'")
        op = Op(
            name,
            [self._operand(value) for value in source.operands_source()],
            [_slot(value) for value in source.results()],
            source.attrs(),
            () if builtin else source.get_input_names(),
            () if builtin else source.get_output_intermediate_status(),
        )
        self._restore_scalars(op, self._exact.get(source.id(), {}))
        self._check_integers(op)
        if name == WRITE_BACK:
            # A later write to either tensor must not reach the other.
            new, target = op.reads
            copy = Value(new.shape, new.dtype, new.stop_gradient)
            self.builder.program.ops.append(Op("assign", [new], [copy], {}, ("x",)))
            self._overwrite(target, copy)
            slots = self.builder.slots
            slots[source.result(0).id] = slots[source.operand_source(1).id]
            return
        self.builder.add(op, [value.id for value in source.results()])
        self.parameter_count += name == "builtin.parameter"
        if name in ("data", "builtin.parameter"):
            self.outside[source.result(0).id] = self._homes[op.writes[0]] = op.writes[0]
        elif name in VIEWS or (name == "cast" and op.reads[0].dtype == op.writes[0].dtype):
            base = self._base_of_view.get(op.reads[0], op.reads[0])
            self._base_of_view.update(dict.fromkeys(op.writes, base))
        elif op.updates_statistics():
            # To write them back here would end the region.
            for old, new in zip(op.reads[1:3], op.writes[1:3], strict=True):
                new.stop_gradient = True
                self._overwrite(old, new, at_once=False)
        elif name.endswith("_") and name not in _NOT_IN_PLACE:
            if op.hidden_results.count(False) != 1:
                raise scull.UnsupportedError(f"it changes several tensors in place ({name})")
            self._overwrite(op.reads[name == "where_"], op.writes[0])

    def finish(self) -> Program:
        program = self.builder.program
        for value, home in list(self._homes.items()):
            if value is not home:
                self._write_back(value, home)
        program.changed |= {x for x, base in self._base_of_view.items() if base in program.changed}
        return program

    def _operand(self, value: Any) -> Slot:
        slot = self.builder.slots[value.id] if value.initialized() else None
        if isinstance(slot, Value) and self._base_of_view.get(slot) in self._overwritten:
            raise scull.UnsupportedError("it uses a view of a tensor that it has changed in place")
        if (
            isinstance(slot, Value)
            and slot in self._written
            and slot.stop_gradient != value.stop_gradient
        ):
            # PIR derives the flags of later ops from the one that the tensor had at first.
            raise scull.UnsupportedError("it changes in place whether a tensor has a gradient")
        return slot

    def _overwrite(self, target: Value, new: Value, at_once: bool = True) -> None:
        if target in self._base_of_view:
            raise scull.UnsupportedError("it changes a view in place")
        if home := self._homes.pop(target, None):
            if home.stop_gradient and not new.stop_gradient:
                raise scull.UnsupportedError("it gives an argument or a buffer a gradient in place")
            if at_once:
                new = home = self._write_back(new, home)
            self._homes[new] = home
        self._overwritten.add(target)
        self._written.add(new)
        slots = self.builder.slots
        slots.update({key: new for key, slot in slots.items() if slot is target})

    def _write_back(self, new: Value, home: Value) -> Value:
        written = Value(home.shape, home.dtype, home.stop_gradient)
        self.builder.program.ops.append(Op(WRITE_BACK, [new, home], [written], {}, ("x", "output")))
        self.builder.program.changed.add(home)
        return written

    def _restore_scalars(self, op: Op, numbers: dict[str, float]) -> None:
        for name, number in numbers.items():
            if name in op.attributes:
                op.attributes[name] = number
            elif name in op.operand_names:
                value = Value((1,), "float64" if isinstance(number, float) else "int64")
                full = Op("full", [], [value], {"shape": [1], "value": number})
                self.builder.program.ops.append(full)
                op.operands[op.operand_names.index(name)] = value
                if op.writes[0].dtype in INTEGERS:
                    _check_exact([number])

    def _check_integers(self, op: Op) -> None:
        if op.name == "full" and op.writes[0].dtype not in INTEGERS:
            # Such as a bound of `arange`, which is passed as a float whatever the result holds.
            self._doubles[op.writes[0]] = op["value"]
        elif op.writes and op.writes[0].dtype in INTEGERS:
            _check_exact([self._doubles.get(value, 0) for value in op.reads])
            if op.name in ("full", "assign_value_", "scale"):
                _check_exact([op.attributes.get(name, 0) for name in ("value", "bias")])
                _check_exact(op.attributes.get("values", []))


def _is_mapped(name: str) -> bool:
    """Scull takes a custom operator that has a mapping, unless it works in place."""
    return not name.endswith("_") and _native.is_paddle_op_mapped(name)


def _check_exact(numbers: Sequence[float]) -> None:
    if any(isinstance(n, float) and abs(n) >= _EXACT_INTEGERS for n in numbers):
        raise scull.UnsupportedError("it has an integer of 2^53 or more, which PIR rounds")


def _slot(value: Any) -> Slot:
    if not value.initialized():
        return None
    if value.is_combine():
        parts = value.type().as_vec_type().as_list()
        return tuple(Value(tuple(t.shape), dtype_name(t.dtype), value.stop_gradient) for t in parts)
    if not value.is_dense_tensor_type():
        raise scull.UnsupportedError(f"it has a tensor that is not dense: {value.type()}")
    return Value(tuple(value.shape), dtype_name(value.dtype), value.stop_gradient)

"""A traced function, ready to run: regions in Scull, and the ops between them in Paddle."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from scull import _trees

from ._autograd import Node, hookable
from ._capture import Capture
from ._eager import EagerOp, to_tensor
from ._lowerings.rules import Array, data_operands, lower
from ._partition import partition, shape_of
from ._program import FLOATS, Op, Value
from ._report import Report

Nodes = dict[Hashable, Node]
"""The compiled code of one function, by the ops in a region. Plans for other sizes share it."""


class _Region:
    """A step of a plan that Scull runs."""

    def __init__(
        self, ops: list[Op], known: Mapping[Value, Array], uses: Counter[Value], nodes: Nodes
    ) -> None:
        self._ops = ops
        self._known = {v: known[v] for op in ops for v in op.reads if v in known}
        made = {value: op for op in ops for value in op.writes}
        read = dict.fromkeys(value for op in ops for value in data_operands(op))
        self.reads = [value for value in read if value not in made and value not in known]
        own_uses = Counter(value for op in ops for value in op.reads)
        self._writes = [value for value in made if uses[value] > own_uses[value]]
        self._reach = self._gradient_reach()
        self._node = nodes.setdefault(tuple(op.name for op in ops), Node(_Region._trace))

    def _gradient_reach(self) -> list[set[int]]:
        reach = {value: {i} for i, value in enumerate(self.reads)}
        for op in self._ops:
            sources = {i for value in data_operands(op) for i in reach.get(value, ())}
            for value in op.writes:
                if value.dtype in FLOATS and not op.stops_gradient(value):
                    reach[value] = sources
        return [reach.get(value, set()) for value in self._writes]

    def _trace(self, *arrays: Array) -> tuple[Array, ...]:
        values = {
            value: shape_of(value)
            for op in self._ops
            for value in op.reads
            if -1 not in value.shape
        }
        values |= self._known | dict(zip(self.reads, arrays, strict=True))
        for op in self._ops:
            lower(op, values)
        return tuple(values[value] for value in self._writes)

    def __call__(self, tensors: dict[Value, Any]) -> None:
        results = self._node(self, [tensors[value] for value in self.reads], self._reach)
        tensors.update(zip(self._writes, results, strict=True))


class Plan:
    """Runs a captured function on tensors like those that it was traced with."""

    def __init__(self, capture: Capture, nodes: Nodes) -> None:
        program = capture.program
        parts = partition(program)
        self._capture = capture
        self._inputs = list(program.inputs.values())
        groups = [step if isinstance(step, list) else [step] for step in parts.steps]
        uses = Counter([*(v for ops in groups for op in ops for v in op.reads), *program.outputs])
        steps = [
            _Region(step, parts.known, uses, nodes)
            if isinstance(step, list)
            else EagerOp(step, parts.known)
            for step in parts.steps
        ]
        last_reader = {value: step for step in steps for value in step.reads}
        self._constants = {
            value: to_tensor(parts.known[value], value.dtype)
            for value in [*last_reader, *program.outputs]
            if value in parts.known
        }
        # Each tensor is dropped after its last use, as it would be in eager mode.
        self._steps: list[tuple[Callable[[dict[Value, Any]], None], set[Value]]] = [
            (step, {v for v in step.reads if last_reader[v] is step}.difference(program.outputs))
            for step in steps
        ]
        in_regions = (op for step in parts.steps if isinstance(step, list) for op in step)
        self._exposed = {value for op in in_regions for value in op.writes} & set(program.outputs)
        self.report = Report(
            tuple(tuple(op.name for op in step) for step in parts.steps if isinstance(step, list)),
            tuple((op.name, parts.reasons[op]) for op in parts.steps if isinstance(op, Op)),
        )

    def __call__(self, inputs: Sequence[Any]) -> Any:
        capture = self._capture
        tensors = capture.tensors | dict(zip(self._inputs, inputs, strict=True))
        # A constant may come back to the caller, or a view of it, and the caller may change it.
        tensors.update((value, tensor.clone()) for value, tensor in self._constants.items())
        for step, finished in self._steps:
            step(tensors)
            for value in finished:
                del tensors[value]
        for value in self._exposed:
            tensors[value] = hookable(tensors[value])
        leaves = [tensors[leaf] if isinstance(leaf, Value) else leaf for leaf in capture.results]
        return _trees.unflatten(capture.structure, leaves)

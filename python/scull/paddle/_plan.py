"""A traced function, ready to run: regions in Scull, and the ops between them in Paddle."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from scull import _trees

from ._autograd import hookable
from ._capture import Capture
from ._eager import EagerOp, to_tensor
from ._partition import ASSISTS, partition
from ._program import Op, Value
from ._region import Nodes, Region
from ._report import Report


class Plan:
    """Runs a captured function on tensors like those that it was traced with."""

    def __init__(self, capture: Capture, nodes: Nodes) -> None:
        program = capture.program
        parts = partition(program)
        self._capture = capture
        self._inputs = list(program.inputs.values())
        regions = [step for step in parts.steps if isinstance(step, list)]
        left = {op: parts.reasons[op] for op in parts.steps if isinstance(op, Op)}
        eager = {op: EagerOp(op, parts.known) for op in left}
        uses = Counter(program.outputs)
        uses.update(value for step in eager.values() for value in step.reads)
        uses.update(value for ops in regions for op in ops for value in parts.reads[op])
        steps = [
            eager[step]
            if isinstance(step, Op)
            else Region(step, parts, uses, program.changed, nodes)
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
        made = {value for ops in regions for op in ops for value in op.writes}
        self._exposed = made & set(program.outputs)
        self.report = Report(
            tuple(tuple(op.name for op in ops) for ops in regions),
            tuple((op.name, reason) for op, reason in left.items() if reason != ASSISTS),
            masks=sum(op.name == "dropout" and reason == ASSISTS for op, reason in left.items()),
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

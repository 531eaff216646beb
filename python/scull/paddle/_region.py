"""A step of a plan that Scull runs, forward and backward."""

import math
import weakref
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import scull
from scull._convolutions import LEAST_CHANNELS

from ._autograd import Node
from ._importing import Array, lower
from ._partition import Partition
from ._program import FLOATS, Op, Value

_PRODUCTS = {"addmm", "bmm", "einsum", "linear_v2", "matmul", "rnn"}


def _is_worth_keeping(op: Op) -> bool:
    """All else is cheaper to compute again than to store, and so are attention's scores."""
    is_batched = all(len(value.shape) > 2 for value in op.reads)
    grows = math.prod(op.writes[0].shape) > sum(math.prod(value.shape) for value in op.reads)
    is_costly = "conv" in op.name or (op.name in _PRODUCTS and not (is_batched and grows))
    return is_costly and not op.writes[0].stop_gradient


def _order_in_memory(op: Op) -> list[int]:
    """Of a kept result. Scull computes a convolution with the channels last."""
    shape = op.writes[0].shape
    if op.attributes.get("data_format", "").startswith("NC") and shape[1] >= LEAST_CHANNELS:
        return [0, *range(2, len(shape)), 1]
    return list(range(len(shape)))


class _Code:
    def __init__(self) -> None:
        self.forward = scull.jit(Region._run, static_argnums=(0, 1))
        self.node = Node(Region._replay)


Nodes = weakref.WeakValueDictionary[Hashable, _Code]
"""The compiled code of one function, by the ops in a region. Plans for other sizes share it."""


class Region:
    """`uses` counts the readers of each value in the whole plan, which overwrites `changed`."""

    def __init__(
        self,
        ops: list[Op],
        parts: Partition,
        uses: Counter[Value],
        changed: Collection[Value],
        nodes: Nodes,
    ) -> None:
        self._ops = {op: parts.reads[op] for op in ops}
        self._known = {x: parts.known[x] for op in ops for x in op.reads if x in parts.known}
        made = dict.fromkeys(value for op in ops for value in op.writes)
        own_uses = Counter(value for reads in self._ops.values() for value in reads)
        self.reads = [value for value in own_uses if value not in made]
        self._writes = [value for value in made if uses[value] > own_uses[value]]
        self._used = {*own_uses, *self._writes}
        self._changed = [i for i, value in enumerate(self.reads) if value in changed]
        self._kept = [
            op
            for op in ops
            if _is_worth_keeping(op) and [x for x in op.writes if x in self._used] == op.writes[:1]
        ]
        self._reach = self._gradient_reach()
        self._code = nodes.setdefault(tuple(op.name for op in ops), _Code())

    def __call__(self, tensors: dict[Value, Any]) -> None:
        import paddle

        arguments = [tensors[value] for value in self.reads]
        is_recorded = paddle.is_grad_enabled() and any(
            not arguments[i].stop_gradient for sources in self._reach for i in sources
        )
        if is_recorded:
            for i in self._changed:
                arguments[i] = arguments[i].clone()
        with paddle.no_grad():
            # Without an argument, Scull could not tell whose tensors to give.
            results, kept = self._code.forward(self, is_recorded, *arguments or [paddle.empty([0])])
        if is_recorded:
            results = self._code.node(self, [*arguments, *kept], self._reach, results)
        tensors.update(zip(self._writes, results, strict=True))

    def _gradient_reach(self) -> list[set[int]]:
        reach = {value: {i} for i, value in enumerate(self.reads)}
        for op, reads in self._ops.items():
            sources = {i for value in reads for i in reach.get(value, ())}
            for value in op.writes:
                if value.dtype in FLOATS and not op.stops_gradient(value):
                    reach[value] = sources
        return [reach.get(value, set()) for value in self._writes]

    def _run(self, keeps: bool, *arrays: Array) -> tuple[tuple[Array, ...], list[Array]]:
        values = self._trace(arrays, {})
        kept = [scull.transpose(values[op.writes[0]], _order_in_memory(op)) for op in self._kept]
        return tuple(values[value] for value in self._writes), kept if keeps else []

    def _replay(self, *arrays: Array) -> tuple[Array, ...]:
        """From the arguments and what `_run` has kept."""
        values = self._trace(arrays, dict(zip(self._kept, arrays[len(self.reads) :], strict=True)))
        return tuple(values[value] for value in self._writes)

    def _trace(self, arrays: tuple[Array, ...], kept: Mapping[Op, Array]) -> dict[Value, Array]:
        values = self._known | dict(zip(self.reads, arrays, strict=False))
        for op in self._ops:
            if op in kept:
                values[op.writes[0]] = self._recall(op, values, kept[op])
            else:
                values |= lower(op, values, self._used)
        return values

    def _recall(self, op: Op, values: Mapping[Value, Array], kept: Array) -> Array:
        """The kept result of `op`, with the derivative of the op."""
        floats = [value for value in self._ops[op] if value.dtype in FLOATS]
        given = {value: values[value] for value in op.reads if value in values}

        def compute(*arrays: Array) -> Array:
            operands = given | dict(zip(floats, arrays, strict=True))
            return lower(op, operands, self._used)[op.writes[0]]

        order = _order_in_memory(op)
        result = scull.transpose(kept, [order.index(dim) for dim in range(len(order))])
        recalled = scull.custom_vjp(compute)
        recalled.defvjp(
            lambda *arrays: (result, arrays),
            lambda arrays, cotangent: scull.vjp(compute, *arrays)[1](cotangent),
        )
        return recalled(*(values[value] for value in floats))

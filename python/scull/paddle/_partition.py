"""Divides a program into the regions that Scull runs and the ops that Paddle runs."""

import math
from dataclasses import dataclass, field

import numpy as np

import scull
from scull._partition import Facts, Group, Grouping, Kind

from ._lowerings.rules import RULES, Array, data_operands, fold, gives_known, refusal
from ._program import Op, Program, Value


@dataclass
class Partition:
    """A program's ops in an order in which they can run."""

    known: dict[Value, Array] = field(default_factory=dict)
    """The values that were computed while planning."""
    reasons: dict[Op, str] = field(default_factory=dict)
    """Why each op that Paddle runs was left to it."""
    steps: list[Op | list[Op]] = field(default_factory=list)
    """An op for Paddle, or a region for Scull."""


def partition(program: Program) -> Partition:
    """Paddle's ops keep their order, for random ones."""
    result = Partition()
    ops = _prune(_fold(program, result), program, result.reasons)
    _check_statistics(ops, result.reasons)
    grouping = Grouping(_describe(ops, result.reasons))
    for step in grouping.steps(grouping.groups):
        if not isinstance(step, Group):
            result.steps.append(step)
            continue
        region = sorted(step.members, key=grouping.position.__getitem__)
        made = {value for op in region for value in op.writes}
        if all(v in made or v in result.known for op in region for v in data_operands(op)):
            result.reasons.update(dict.fromkeys(region, "it works on constants alone"))
            result.steps += region
        else:
            result.steps.append(region)
    return result


def _describe(ops: list[Op], reasons: dict[Op, str]) -> dict[Op, Facts[Op]]:
    maker = {value: op for op in ops for value in op.writes}
    return {
        op: Facts(
            None if op in reasons else Kind.COMPUTE,
            list(dict.fromkeys(maker[value] for value in op.reads if value in maker)),
            max((abs(math.prod(value.shape)) for value in op.writes), default=0),
        )
        for op in ops
    }


def shape_of(value: Value) -> Array:
    """Stands in for an operand that gives only its shape."""
    return np.broadcast_to(np.False_, value.shape)


def _fold(program: Program, result: Partition) -> list[Op]:
    """Computes what is known, finds what Scull cannot take, and gives the ops that must run."""
    used = program.used()
    ops = []
    varying: set[Value] = set()
    for op in program.ops:
        reason = refusal(op, result.known, used)
        if not reason and not varying.isdisjoint(op.reads):
            reason = "a size depends on the data"
        elif not reason and any(-1 in v.shape for v in op.reads if v not in data_operands(op)):
            reason = "PIR does not know the shape that it needs"
        if reason:
            result.reasons[op] = reason
            varying.update(value for value in op.writes if -1 in value.shape)
        elif gives_known(op, result.known):
            values = {v: result.known[v] if v in result.known else shape_of(v) for v in op.reads}
            fold(op, values)
            result.known.update((value, values[value]) for value in op.writes)
            continue
        ops.append(op)
    return ops


def _prune(ops: list[Op], program: Program, reasons: dict[Op, str]) -> list[Op]:
    """Drops the taken ops that nothing needs, and gives back views that Scull would only copy."""
    needed = set(program.outputs)
    needed_by_scull: set[Value] = set()
    kept = []
    for op in reversed(ops):
        if op not in reasons:
            if needed.isdisjoint(op.writes):
                continue
            if RULES[op.name].view and needed_by_scull.isdisjoint(op.writes):
                reasons[op] = "it is a view, which costs Paddle nothing"
            else:
                needed_by_scull.update(op.reads)
        needed.update(op.reads)
        kept.append(op)
    return kept[::-1]


def _check_statistics(ops: list[Op], reasons: dict[Op, str]) -> None:
    """A region may not run where it was written, so it must not read what Paddle overwrites."""
    updates = [op for op in ops if op in reasons and op.name.startswith("batch_norm")]
    statistics = {value for op in updates for value in op.reads[1:3]}
    if any(not statistics.isdisjoint(op.reads) for op in ops if op not in updates):
        raise scull.UnsupportedError("it reads the running statistics that it updates")

"""Divides a program into the regions that Scull runs and the ops that Paddle runs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

import scull
from scull._partition import Facts, Group, Grouping, Kind

from ._importing import MOST_KNOWN_ELEMENTS, Array, find_norms, numpy_dtype, survey
from ._program import FLOATS, VIEWS, WRITE_BACK, Op, Program, Value

# The reason of a step that is a part of an op that Scull takes, and no op of the function's.
ASSISTS = "it assists a region"


def _has_ties(order: str) -> Callable[[Op], bool]:
    return lambda op: not 0 < abs(op[order]) < math.inf


def _has_one_value(op: Op) -> bool:
    return op.updates_statistics() and math.prod(op.reads[0].shape) == op.reads[1].shape[0]


# Forms that have a rule, but whose results would not be those of eager mode.
_RESERVED: dict[str, tuple[Callable[[Op], bool], str]] = {
    "arange": (lambda op: op.writes[0].dtype in FLOATS, "its result holds floats"),
    "batch_norm_": (_has_one_value, "it has one value for each channel"),
    "dist": (_has_ties("p"), "its order is 0 or not finite"),
    "p_norm": (_has_ties("porder"), "its order is 0 or not finite"),
    "embedding": (lambda op: op["sparse"], "its gradient is sparse"),
}


@dataclass
class Partition:
    """A program's ops in an order in which they can run."""

    used: set[Value]
    known: dict[Value, Array] = field(default_factory=dict)
    """The values that were computed while planning."""
    reads: dict[Op, list[Value]] = field(default_factory=dict)
    """For each op that Scull takes, the operands whose elements it needs at run time."""
    reasons: dict[Op, str] = field(default_factory=dict)
    """Why each op that Paddle runs was left to it."""
    steps: list[Op | list[Op]] = field(default_factory=list)
    """An op for Paddle, or a region for Scull."""


def partition(program: Program) -> Partition:
    """Paddle's ops keep their order, for random ones."""
    result = Partition(program.used())
    norms = find_norms(program)
    ops = [each for op in program.ops for each in _assign(op, norms.get(op), result)]
    grouping = Grouping(_describe(_prune(ops, program, result), result))
    for step in grouping.steps(grouping.groups):
        if isinstance(step, Group):
            result.steps.append(sorted(step.members, key=grouping.position.__getitem__))
        else:
            result.steps.append(step)
    return result


def _assign(op: Op, norm: Op | None, result: Partition) -> list[Op]:
    """Gives the ops that must run in the place of `op`, each with its reads or with a reason."""
    if op.name == WRITE_BACK:
        result.reasons[op] = ASSISTS
        return [op]
    if op.name == "assign_value_" and len(op["values"]) > MOST_KNOWN_ELEMENTS:
        (value,) = op.writes
        result.known[value] = np.array(op["values"], numpy_dtype(value.dtype)).reshape(op["shape"])
        return []
    *before, taken = [norm] if norm else _draw_mask(op, result.known)
    try:
        if any(-1 in value.shape for value in taken.reads):
            raise scull.UnsupportedError("a size depends on the data")
        if taken.name in _RESERVED and _RESERVED[taken.name][0](taken):
            raise scull.UnsupportedError(_RESERVED[taken.name][1])
        found = survey(taken, result.known, result.used)
    except scull.ScullError as error:
        # Any advice that follows is for those who save a program.
        result.reasons[op] = str(error).partition(". ")[0]
        return [op]
    for value, shape in found.shapes.items():
        value.shape = shape
    if found.known.keys() == found.shapes.keys() and not before:
        result.known |= found.known
        return []
    result.reads[taken] = found.reads
    result.reasons |= dict.fromkeys(before, ASSISTS)
    return [*before, taken]


def _draw_mask(op: Op, known: Mapping[Value, Array]) -> list[Op]:
    """Has Paddle apply a dropout to ones, which draws the numbers of eager mode."""
    if op.name != "dropout" or op["is_test"]:
        return [op]
    x, seed, rate = op.operands
    if not isinstance(x, Value) or not isinstance(rate, Value) or not known.get(rate, 1) < 1:
        return [op]
    ones, mask = Value(x.shape, "float32"), Value(x.shape, "float32")
    filling = {"shape": list(x.shape), "value": 1.0, "dtype": "float32", "place": None}
    return [
        Op("full", [], [ones], filling),
        replace(op, operands=[ones, seed, rate], results=[mask, None]),
        replace(op, operands=[*op.operands, mask]),
    ]


def _prune(ops: list[Op], program: Program, result: Partition) -> list[Op]:
    """Drops the taken ops that nothing needs.

    Paddle gets back the views that Scull would only copy, and those that the caller will see.
    """
    needed, aliased = set(program.outputs), set(program.outputs)
    needed_by_scull: set[Value] = set()
    kept = []
    for op in reversed(ops):
        if op not in result.reasons:
            if needed.isdisjoint(op.writes):
                continue
            is_seen = not aliased.isdisjoint(op.writes)
            if op.name in VIEWS and (is_seen or needed_by_scull.isdisjoint(op.writes)):
                result.reasons[op] = "it is a view, which costs Paddle nothing"
                del result.reads[op]
            else:
                needed_by_scull.update(result.reads[op])
        if op.name in VIEWS and not aliased.isdisjoint(op.writes):
            aliased.add(op.reads[0])
        needed.update(result.reads.get(op, op.reads))
        kept.append(op)
    return kept[::-1]


def _describe(ops: list[Op], result: Partition) -> dict[Op, Facts[Op]]:
    maker = {value: op for op in ops for value in op.writes}
    return {
        op: Facts(
            None if op in result.reasons else Kind.COMPUTE,
            list(dict.fromkeys(maker[x] for x in result.reads.get(op, op.reads) if x in maker)),
            max((abs(math.prod(value.shape)) for value in op.writes), default=0),
            op in result.reasons and (op.name == WRITE_BACK or op.updates_statistics()),
        )
        for op in ops
    }

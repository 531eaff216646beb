"""What the back end took, what it left to PyTorch, and why."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from scull.torch._regions import Plan, Region
from scull.torch._support import is_op

# A process that keeps compiling must not keep growing.
_MAX_GRAPHS = 1024


class LeftOp(NamedTuple):
    """An op that PyTorch runs."""

    op: str
    reason: str


@dataclass(frozen=True)
class GraphReport:
    """One compiled graph. Ops have their ATen names, such as "aten.add.Tensor"."""

    #: "forward", "backward" or "inference".
    phase: str
    #: The ops of each call of Scull.
    regions: tuple[tuple[str, ...], ...]
    left: tuple[LeftOp, ...]

    @property
    def taken(self) -> Counter[str]:
        """How often each op occurs in a region."""
        return Counter(op for region in self.regions for op in region)

    def __str__(self) -> str:
        lines = [
            f"{self.phase} graph: {self.taken.total()} ops in {len(self.regions)} regions, "
            f"{len(self.left)} left to PyTorch"
        ]
        for region, count in Counter(self.regions).items():
            lines.append(f"  took {count} x [{_tally(region)}]")
        by_reason: dict[str, list[str]] = {}
        for op, reason in self.left:
            by_reason.setdefault(reason, []).append(op)
        lines += [f"  left {_tally(ops)}: {reason}" for reason, ops in by_reason.items()]
        return "\n".join(lines)


@dataclass(frozen=True)
class Report:
    """The graphs that were compiled, oldest first. Print it for a summary."""

    graphs: tuple[GraphReport, ...]

    def __str__(self) -> str:
        return "\n".join(map(str, self.graphs)) or "Scull has compiled no graphs."


_graphs: deque[GraphReport] = deque(maxlen=_MAX_GRAPHS)


def _short(op: str) -> str:
    return op.split(".")[1] if op.startswith("aten.") else op


def _tally(ops: Iterable[str]) -> str:
    return ", ".join(f"{count} x {op}" for op, count in Counter(map(_short, ops)).most_common())


def record(phase: str, plan: Plan) -> None:
    """Adds a planned graph to the report."""
    regions = tuple(
        tuple(str(node.target) for node in step.nodes if is_op(node))
        for step in plan.steps
        if isinstance(step, Region)
    )
    left = tuple(
        LeftOp(str(step.target), plan.reasons[step])
        for step in plan.steps
        if not isinstance(step, Region) and is_op(step)
    )
    _graphs.append(GraphReport(phase, regions, left))


def report(*, clear: bool = False) -> Report:
    """Returns what the back end did with the latest graphs, and forgets them if `clear` is set.

    A backward graph appears once it has run, since PyTorch compiles it only then.
    """
    found = Report(tuple(_graphs))
    if clear:
        _graphs.clear()
    return found

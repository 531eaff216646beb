"""Groups the ops of a framework's graph into regions for Scull, and orders them among the rest.

One pass in program order does it. A node joins the open regions that make its operands, and a
region closes when something outside needs one of its values. Nothing outside ever depends on an
open region, so merging open regions cannot make a cycle and needs no search for one.
"""

import enum
import heapq
import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)

# Bounds each search in this file, and a region that is not whole.
MAX_REGION = 256


class Kind(enum.Enum):
    """What an op that Scull can take costs its framework, which decides when taking it pays."""

    COMPUTE = enum.auto()
    # Moves data: worth taking only beside another op.
    COPY = enum.auto()
    # Picks one of the results of its operand, and goes where that goes.
    PART = enum.auto()
    # Free, and aliases its first operand. It is in no group: each region that needs it repeats it.
    VIEW = enum.auto()
    # Reads no tensor. It is repeated like a view.
    FILL = enum.auto()


@dataclass(frozen=True)
class Facts(Generic[Node]):
    """All that the partitioner knows of a node."""

    # None if the framework must run it.
    kind: Kind | None
    # Each once.
    operands: Sequence[Node]
    # The number of elements in its largest result.
    size: int
    # Whether it may change a tensor, so that nothing can move across it.
    may_write: bool = False
    # A whole region has nodes of only one such side, besides those of none.
    side: Hashable = None


@dataclass(eq=False)
class Group(Generic[Node]):
    """The nodes of one region, without the views and fills that they use."""

    members: list[Node] = field(default_factory=list)
    is_open: bool = True
    time: int = 0
    side: Hashable = None

    def admits(self, facts: Facts[Node]) -> bool:
        return None in (self.side, facts.side) or self.side == facts.side


class Grouping(Generic[Node]):
    """The regions of a graph, whose nodes come in an order in which they can run.

    If it `is_whole`, a region may have any size and need not be connected. It ends only at an op
    that is left and needs it or writes, or at an op of another side.
    """

    def __init__(self, graph: Mapping[Node, Facts[Node]], is_whole: bool = False) -> None:
        self.position = {node: i for i, node in enumerate(graph)}
        # The node whose memory each node views, or the node itself.
        self.base: dict[Node, Node] = {}
        self.group_of: dict[Node, Group[Node]] = {}
        self._graph, self._nodes, self._is_whole = graph, list(graph), is_whole
        self._latest: Group[Node] = Group(is_open=False)
        self._users: dict[Node, list[Node]] = {node: [] for node in graph}
        self._writes_before: dict[Node, int] = {}
        self._time: dict[Node, int] = {}
        self._clock = itertools.count()

        writes = 0
        for node, facts in graph.items():
            self.base[node] = self.base[facts.operands[0]] if facts.kind is Kind.VIEW else node
            self._writes_before[node] = writes
            writes += facts.may_write
            for operand in facts.operands:
                self._users[operand].append(node)
        for node in graph:
            if node not in self._time:
                self._place(node)
        self.groups = set(self.group_of.values())

    def steps(self, kept: Collection[Group[Node]]) -> list[Node | Group[Node]]:
        """Returns the `kept` groups and all other nodes in an order in which they can run.

        The nodes that Scull cannot take keep their order, which matters to random ones.
        """
        keys: dict[Node | Group[Node], tuple[int, int]] = {each: (each.time, -1) for each in kept}
        for node in self._graph:
            if self.group_of.get(node) not in kept:
                group = self.group_of.get(self.base[node])
                time = max(self._time[node], group.time if group else 0)
                keys[node] = (time, self.position[node])
        return sorted(keys, key=keys.__getitem__)

    def _open_group(self, node: Node) -> Group[Node] | None:
        group = self.group_of.get(self.base[node])
        return group if group and group.is_open else None

    def _place(self, node: Node) -> None:
        facts = self._graph[node]
        if facts.kind is Kind.COMPUTE or facts.kind is Kind.COPY:
            self._join(self._extend(node) if self._is_whole else self._merge_producers(node), node)
            return
        if facts.kind is None:
            for operand in facts.operands:
                if group := self._open_group(operand):
                    self._close(group)
        self._time[node] = next(self._clock)

    def _extend(self, node: Node) -> Group[Node]:
        latest = self._latest
        if (
            not latest.is_open
            or not latest.admits(self._graph[node])
            or self._writes_before[latest.members[0]] != self._writes_before[node]
        ):
            latest.is_open, self._latest = False, Group()
        return self._latest

    def _merge_producers(self, node: Node) -> Group[Node]:
        merged: Group[Node] = Group()
        for operand in self._graph[node].operands:
            group = self._open_group(operand)
            if group is None or group is merged:
                continue
            if (
                self._writes_before[group.members[0]] != self._writes_before[node]
                or len(merged.members) + len(group.members) >= MAX_REGION
            ):
                group.is_open = False
                continue
            if len(group.members) > len(merged.members):
                merged, group = group, merged
            merged.members += group.members
            self.group_of.update(dict.fromkeys(group.members, merged))
        return merged

    def _join(self, group: Group[Node], node: Node) -> None:
        group.time = next(self._clock)
        group.side = group.side or self._graph[node].side
        for member in (node, *(x for x in self._users[node] if self._kind(x) is Kind.PART)):
            group.members.append(member)
            self.group_of[member] = group
            self._time[member] = group.time

    def _close(self, group: Group[Node]) -> None:
        """Closes a group, after adding the later nodes that would only read its results again."""
        group.is_open = False
        wanted: set[Node] = set()
        ready = self._ready_after(group)
        for node in reversed(ready):
            if not wanted.isdisjoint(self._users[node]) or self._ends_a_chain(node):
                wanted.add(node)
        for node in ready:
            if node in wanted and node not in self._time:
                if self._kind(node) is Kind.VIEW:
                    self._time[node] = next(self._clock)
                else:
                    self._join(group, node)

    def _ready_after(self, group: Group[Node]) -> list[Node]:
        """Returns, in order, the later nodes that need only this group and what has run."""
        writes = self._writes_before[group.members[0]]
        queue = [self.position[member] for member in group.members if self._size(member) > 1]
        heapq.heapify(queue)
        seen = set(queue)
        ready: dict[Node, None] = {}
        sides = {None, group.side}
        while queue and len(ready) + (0 if self._is_whole else len(group.members)) < MAX_REGION:
            node = self._nodes[heapq.heappop(queue)]
            if node not in self._time:
                operands = self._graph[node].operands
                # Each group that makes one of very many operands would go through them all.
                if len(operands) > MAX_REGION or self._writes_before[node] != writes:
                    continue
                if self._graph[node].side not in sides:
                    continue
                if not all(x in ready or self._has_run(x) for x in operands):
                    continue
                ready[node] = None
            elif self.group_of.get(self.base[node]) is not group:
                continue
            for user in self._users[node]:
                if self._kind(user) is not None and self.position[user] not in seen:
                    seen.add(self.position[user])
                    heapq.heappush(queue, self.position[user])
        return list(ready)

    def _has_run(self, node: Node) -> bool:
        return node in self._time and not self._open_group(node)

    def _ends_a_chain(self, node: Node) -> bool:
        """Says whether a node's result must be stored anyway, or is smaller than its operand."""
        facts = self._graph[node]
        leaves_scull = any(self._kind(user) is None for user in self._users[node])
        if facts.kind is Kind.VIEW:
            return self.base[node] not in self._time and leaves_scull
        largest = max(map(self._size, facts.operands))
        return leaves_scull or (facts.kind is not Kind.PART and facts.size < largest)

    def _kind(self, node: Node) -> Kind | None:
        return self._graph[node].kind

    def _size(self, node: Node) -> int:
        return self._graph[node].size

"""Groups the nodes that Scull can take into regions, and orders them among the other nodes.

One pass in program order does it. A node joins the open regions that make its operands, and a
region closes when something outside needs one of its values. Nothing outside ever depends on an
open region, so merging open regions cannot make a cycle and needs no search for one.
"""

import heapq
import itertools
import operator
from dataclasses import dataclass, field

import torch
from torch.fx import Node

from scull.torch._lowerings import Kind
from scull.torch._support import results
from scull.torch._tensors import element_count

# Bounds the time of one compile, and of each search in this file.
MAX_REGION = 256
# A number with more users than this, such as a clipping factor, does not tie them together.
MAX_SHARERS = 4


@dataclass(eq=False)
class Group:
    """The nodes of one region, without the views and fills that they use."""

    members: list[Node] = field(default_factory=list)
    is_open: bool = True
    time: int = 0


def may_write(node: Node) -> bool:
    """Says whether a node may change a tensor, so that nothing can move across it."""
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return (
        node.target is not operator.getitem and node.op == "call_function" and bool(results(node))
    )


def _size(node: Node) -> int:
    return max(map(element_count, results(node)), default=0)


class Grouping:
    """The regions of a graph."""

    def __init__(self, graph: torch.fx.Graph, kinds: dict[Node, Kind]) -> None:
        self.kinds = kinds
        self.nodes: list[Node] = list(graph.nodes)
        self.position = {node: i for i, node in enumerate(self.nodes)}
        # The node whose memory each node views, or the node itself.
        self.base: dict[Node, Node] = {}
        self.group_of: dict[Node, Group] = {}
        self._writes_before: dict[Node, int] = {}
        self._time: dict[Node, int] = {}
        self._clock = itertools.count()

        writes = 0
        for node in self.nodes:
            self.base[node] = self.base[node.args[0]] if kinds.get(node) is Kind.VIEW else node
            self._writes_before[node] = writes
            writes += may_write(node)
        for node in self.nodes:
            if node not in self._time:
                self._place(node)

    def steps(self, kept: set[Group]) -> list[Node | Group]:
        """Returns the `kept` groups and all other nodes in an order in which they can run."""
        keys: dict[Node | Group, tuple[int, int]] = {group: (group.time, -1) for group in kept}
        for node in self.nodes:
            if self.group_of.get(node) not in kept:
                group = self.group_of.get(self.base[node])
                time = max(self._time[node], group.time if group else 0)
                keys[node] = (time, self.position[node])
        return sorted(keys, key=keys.__getitem__)

    def _open_group(self, node: Node) -> Group | None:
        group = self.group_of.get(self.base[node])
        return group if group and group.is_open else None

    def _place(self, node: Node) -> None:
        kind = self.kinds.get(node)
        if kind is Kind.COMPUTE or kind is Kind.COPY:
            self._join(self._merge_producers(node), node)
            return
        if kind is None:
            for operand in node.all_input_nodes:
                if group := self._open_group(operand):
                    self._close(group)
        self._time[node] = next(self._clock)

    def _merge_producers(self, node: Node) -> Group:
        merged = Group()
        for operand in node.all_input_nodes:
            group = self._open_group(operand)
            if group is None or group is merged:
                continue
            if (
                self._writes_before[group.members[0]] != self._writes_before[node]
                or len(merged.members) + len(group.members) >= MAX_REGION
                or (len(operand.users) > MAX_SHARERS and _size(operand) == 1)
            ):
                group.is_open = False
                continue
            if len(group.members) > len(merged.members):
                merged, group = group, merged
            merged.members += group.members
            self.group_of.update(dict.fromkeys(group.members, merged))
        return merged

    def _join(self, group: Group, node: Node) -> None:
        group.time = next(self._clock)
        for member in (node, *(user for user in node.users if user.target is operator.getitem)):
            group.members.append(member)
            self.group_of[member] = group
            self._time[member] = group.time

    def _close(self, group: Group) -> None:
        """Closes a group, after adding the later nodes that would only read its results again."""
        group.is_open = False
        wanted: set[Node] = set()
        ready = self._ready_after(group)
        for node in reversed(ready):
            if any(user in wanted for user in node.users) or self._ends_a_chain(node):
                wanted.add(node)
        for node in ready:
            if node in wanted and node not in self._time:
                if self.kinds[node] is Kind.VIEW:
                    self._time[node] = next(self._clock)
                else:
                    self._join(group, node)

    def _ready_after(self, group: Group) -> list[Node]:
        """Returns, in order, the later nodes that need only this group and what has run."""
        writes = self._writes_before[group.members[0]]
        queue = [self.position[member] for member in group.members if _size(member) > 1]
        heapq.heapify(queue)
        seen = set(queue)
        ready: dict[Node, None] = {}
        while queue and len(ready) + len(group.members) < MAX_REGION:
            node = self.nodes[heapq.heappop(queue)]
            if node not in self._time:
                if self._writes_before[node] != writes or not all(
                    x in ready or (x in self._time and not self._open_group(x))
                    for x in node.all_input_nodes
                ):
                    continue
                ready[node] = None
            elif self.group_of.get(self.base[node]) is not group:
                continue
            for user in node.users:
                if user in self.kinds and self.position[user] not in seen:
                    seen.add(self.position[user])
                    heapq.heappush(queue, self.position[user])
        return list(ready)

    def _ends_a_chain(self, node: Node) -> bool:
        """Says whether a node's result must be stored anyway, or is smaller than its operand."""
        if self.kinds[node] is Kind.VIEW:
            return self.base[node] not in self._time and self._leaves_scull(node)
        largest = max(map(_size, node.all_input_nodes))
        return self._leaves_scull(node) or (
            node.target is not operator.getitem and _size(node) < largest
        )

    def _leaves_scull(self, node: Node) -> bool:
        return any(user not in self.kinds for user in node.users)

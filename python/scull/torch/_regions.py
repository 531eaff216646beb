"""Plans a graph: which regions run in Scull, with what inputs and outputs, and in what order."""

import operator
from dataclasses import dataclass

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import has_free_symbols

from scull._partition import Facts, Group, Grouping, Kind
from scull.torch._lowerings.table import RULES
from scull.torch._support import classify, is_op, largest_size, results, value
from scull.torch._tensors import dense_order, element_count, innermost

# A smaller transpose takes PyTorch only microseconds, which would not repay a compile.
MIN_TRANSPOSE = 1 << 14


@dataclass
class Region:
    """Nodes that become one call of Scull. No output is a view, so PyTorch keeps all aliasing."""

    nodes: list[Node]
    inputs: list[Node]
    outputs: list[Node]
    # The copies into the graph's inputs that the region does itself, from its first outputs.
    updates: list[Node]


@dataclass
class Plan:
    """What runs, in order, and why each ATen node that PyTorch runs was left to it."""

    steps: list[Node | Region]
    reasons: dict[Node, str]


def _may_write(node: Node) -> bool:
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return is_op(node)


def _find_side(node: Node, kinds: dict[Node, Kind]) -> str | None:
    """A region is traced again for each size, which the products of an inference are spared."""
    if kinds.get(node) not in (Kind.COMPUTE, Kind.COPY):
        return None
    if RULES[str(node.target)].is_product:
        return "weights"
    touched = [x for each in (node, *node.all_input_nodes) for x in results(each)]
    return "symbolic" if has_free_symbols(touched) else None


def _describe(node: Node, kinds: dict[Node, Kind], has_sides: bool) -> Facts[Node]:
    # Only the tensors that Scull touches are sure to have a size.
    is_touched = node in kinds or any(user in kinds for user in node.users)
    size = largest_size(node) if is_touched else 0
    side = _find_side(node, kinds) if has_sides else None
    return Facts(kinds.get(node), node.all_input_nodes, size, _may_write(node), side)


def _are_separate_joins(nodes: list[Node]) -> bool:
    """Such as those of a growing cache, which are not worth a trace for each length."""
    return all(
        node.target is torch.ops.aten.cat.default and set(nodes).isdisjoint(node.all_input_nodes)
        for node in nodes
    )


def _pays(group: Group[Node], kinds: dict[Node, Kind]) -> bool:
    first, *others = (node for node in group.members if kinds[node] is not Kind.PART)
    if group.side == "symbolic" and _are_separate_joins(group.members):
        return False
    if others or kinds[first] is Kind.COMPUTE:
        return True
    # PyTorch copies as fast as memory allows, unless it must transpose.
    return (
        first.target is torch.ops.aten.clone.default
        and element_count(value(first)) >= MIN_TRANSPOSE
        and innermost(value(first.args[0])) not in (None, innermost(value(first)))
    )


def _is_dense(node: Node) -> bool:
    tensor = value(node)
    return isinstance(tensor, torch.Tensor) and dense_order(tensor) is not None


def _belongs_inside(
    node: Node, group: Group[Node], grouping: Grouping[Node], kinds: dict[Node, Kind]
) -> bool:
    """Says whether a region should repeat an operand's node rather than be given its value."""
    base = grouping.base[node]
    if grouping.group_of.get(base) is group or kinds.get(base) is Kind.FILL:
        return True
    # Scull reads dense memory in place, so it is better given what a slice or broadcast views.
    # Where a dense slice starts may change from call to call.
    return kinds.get(node) is Kind.VIEW and (
        not _is_dense(node) or (_is_dense(base) and largest_size(node) == largest_size(base))
    )


def _update_of(x: Node, inside: set[Node], grouping: Grouping[Node]) -> Node | None:
    """Returns the final copy into a graph's input, if nothing could tell that it came early."""
    copies = [user for user in x.users if user not in inside]
    if x.op != "placeholder" or [copy.target for copy in copies] != [torch.ops.aten.copy_.default]:
        return None
    target, source = copies[0].args[:2]
    # A view that is repeated inside may also be read outside.
    others = [user for node in (x, source) for user in node.users if user is not copies[0]]
    is_private = all(user in inside and grouping.base[user] is user for user in others)
    return copies[0] if target is x and is_private else None


def _outline(
    group: Group[Node], grouping: Grouping[Node], kinds: dict[Node, Kind], needed: set[Node]
) -> Region:
    inside = set(group.members)
    pending = list(group.members)
    while pending:
        for operand in pending.pop().all_input_nodes:
            if operand not in inside and _belongs_inside(operand, group, grouping, kinds):
                inside.add(operand)
                pending.append(operand)
    nodes = sorted(inside, key=grouping.position.__getitem__)
    inputs = dict.fromkeys(x for node in nodes for x in node.all_input_nodes if x not in inside)
    outputs = [node for node in nodes if node in needed and grouping.group_of.get(node) is group]
    updates = [copy for x in inputs if (copy := _update_of(x, inside, grouping)) is not None]
    updates = [copy for copy in updates if copy.args[1] in outputs]
    outputs = list(dict.fromkeys([copy.args[1] for copy in updates] + outputs))
    return Region(nodes, list(inputs), outputs, updates)


def plan(graph: torch.fx.Graph, is_inference: bool = False) -> Plan:
    """Divides a functional graph of ATen ops between Scull and PyTorch."""
    kinds, reasons = classify(graph, is_inference)
    has_sides = is_inference and any(_find_side(node, kinds) == "weights" for node in kinds)
    facts = {node: _describe(node, kinds, has_sides) for node in graph.nodes}
    grouping = Grouping(facts, is_whole=True)
    kept = {group for group in grouping.groups if _pays(group, kinds)}

    # Going backwards, each step knows which of its values the later ones need.
    needed: set[Node] = set()
    steps: list[Node | Region] = []
    for step in reversed(grouping.steps(kept)):
        if isinstance(step, Group):
            region = _outline(step, grouping, kinds, needed)
            if region.outputs:
                needed.update(region.inputs)
                steps.append(region)
        elif step in needed or step not in kinds:
            needed.update(step.all_input_nodes)
            steps.append(step)
            if step in kinds and step.target is not operator.getitem:
                is_view = kinds[step] is Kind.VIEW
                reasons[step] = "a view costs nothing" if is_view else "a lone copy or fill"
    done = {copy for step in steps if isinstance(step, Region) for copy in step.updates}
    return Plan([s for s in reversed(steps) if isinstance(s, Region) or s not in done], reasons)

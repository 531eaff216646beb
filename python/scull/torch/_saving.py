"""Splits a joint graph, and so decides what the forward pass saves for the backward pass."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from scull._partition import Kind
from scull.torch._lowerings.table import RULES
from scull.torch._program import REPEATED
from scull.torch._support import classify, largest_size

aten = torch.ops.aten

_PEAK_GRADIENTS = (
    aten.max_pool2d_with_indices_backward.default,
    aten.max_pool3d_with_indices_backward.default,
)


def _find_scores(kinds: dict[Node, Kind]) -> set[Node]:
    """Batched products that are larger than their operands, and what is made of them at that size.

    Scull computes such a tensor a part at a time, where it is used.
    """
    scores: set[Node] = set()
    for node in kinds:
        if node.target in (aten.bmm.default, aten.baddbmm.default):
            a, b = (x for x in node.args[-2:] if isinstance(x, Node))
            is_score = largest_size(node) > largest_size(a) + largest_size(b) and scores.isdisjoint(
                (a, b)
            )
        else:
            is_light = node.target is operator.getitem or not RULES[str(node.target)].is_product
            is_score = is_light and any(
                x in scores and largest_size(x) == largest_size(node) for x in node.all_input_nodes
            )
        if is_score:
            scores.add(node)
    return scores


def partition(joint: GraphModule, inputs: Sequence[Any], **settings: Any) -> Any:
    kinds, _ = classify(joint.graph)
    for node in kinds:
        if node.target in _PEAK_GRADIENTS:
            # Its lowering does not read the positions.
            node.update_arg(len(node.args) - 1, None)
    for node in _find_scores(kinds):
        if node.meta.get("partitioner_tag") != "is_backward":
            node.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)

    # PyTorch's pass for repeated work imports most of Inductor, which takes over a second.
    # Scull merges repeats within a region, and the rest run as often as in eager mode.
    with torch._functorch.config.patch(cse=False):
        modules = min_cut_rematerialization_partition(joint, inputs, **settings)
    forward, backward = (
        {node.name: node for node in module.graph.nodes if node.op == "call_function"}
        for module in modules
    )
    for name in forward.keys() & backward.keys():
        forward[name].meta[REPEATED] = backward[name].meta[REPEATED] = True
    return modules

"""Splits a joint graph, and so decides what the forward pass saves for the backward pass."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from scull._convolutions import LEAST_CHANNELS
from scull._partition import Kind
from scull.torch._lowerings.table import RULES
from scull.torch._program import ORDER, REPEATED
from scull.torch._support import classify, largest_size, results
from scull.torch._tensors import example

aten = torch.ops.aten

# A mask of dropout is so many times smaller than what it is applied to.
_SMALL = 4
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


def _find_cheap(kinds: dict[Node, Kind]) -> set[Node]:
    """What is made element by element, or row by row, of one tensor that is no larger.

    To save that tensor costs no more, and the backward pass mostly needs it anyway.
    """
    sources: dict[Node, Node] = {}
    for node, kind in kinds.items():
        op = node.args[0] if node.target is operator.getitem else node
        if kind is not Kind.VIEW and not _is_light(op):
            continue
        if op is not node and op not in sources:
            continue
        large = [x for x in node.all_input_nodes if _count_bytes(x) * _SMALL > _count_bytes(node)]
        found = {sources.get(x, x) for x in large}
        if len(found) == 1 and _count_bytes(*found) <= _count_bytes(op):
            (sources[node],) = found
    cheap: set[Node] = set()
    for node in sources:
        if kinds[node] is not Kind.VIEW or not cheap.isdisjoint(node.all_input_nodes):
            cheap.add(node)
    return cheap


def _is_light(node: Node) -> bool:
    return torch.Tag.pointwise in node.target.tags or node.target is aten.native_layer_norm.default


def _count_bytes(node: Node) -> int:
    return largest_size(node) * max((x.element_size() for x in results(node)), default=0)


def _find_images(kinds: dict[Node, Kind]) -> set[Node]:
    """What Scull computes with the channels last: convolutions, and what is made of them."""
    images: set[Node] = set()
    for node in kinds:
        shape = results(node)[0].shape
        if node.target is aten.convolution.default:
            is_image = example(shape[1]) >= LEAST_CHANNELS
        else:
            is_image = any(
                x in images and results(x)[0].ndim == len(shape) for x in node.all_input_nodes
            )
        if is_image:
            images.add(node)
    return images


def _keep_layouts(forward: Graph, backward: Graph, visible_count: int) -> None:
    """Lets saved images stay as they were computed, where only Scull's own kernels see them."""
    kinds = classify(forward)[0] | classify(backward)[0]
    outputs = forward.output_node().args[0]
    readers = {node.name: node.users for node in backward.find_nodes(op="placeholder")}

    def is_blind(user: Node) -> bool:
        if user.target in (aten.detach.default, aten.alias.default):
            return outputs.count(user) == 0 and all(x in kinds and is_blind(x) for x in user.users)
        return kinds.get(user) is Kind.COMPUTE or user is forward.output_node()

    for node in _find_images(kinds) & set(outputs[visible_count:]) - set(outputs[:visible_count]):
        if all(map(is_blind, [*node.users, *readers.get(node.name, ())])):
            node.meta[ORDER] = (0, *range(2, results(node)[0].ndim), 1)


def partition(joint: GraphModule, inputs: Sequence[Any], **settings: Any) -> Any:
    kinds, _ = classify(joint.graph)
    for node in kinds:
        if node.target in _PEAK_GRADIENTS:
            # Its lowering does not read the positions.
            node.update_arg(len(node.args) - 1, None)
    for node in _find_scores(kinds) | _find_cheap(kinds):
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
    _keep_layouts(modules[0].graph, modules[1].graph, settings["num_fwd_outputs"])
    return modules

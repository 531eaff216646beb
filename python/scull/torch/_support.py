"""Decides, node by node, whether Scull can compute what PyTorch would."""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import has_free_symbols

from scull._partition import Kind
from scull.torch._lowerings.table import RULES, Types
from scull.torch._tensors import dense_order, element_count, example, objection

_SCATTERS = torch.ops.aten.slice_scatter.default, torch.ops.aten.select_scatter.default


def value(node: Node) -> Any:
    """Returns the fake tensor, the tensors or the symbolic number that a node stands for."""
    return node.meta.get("val")


def results(node: Node) -> list[torch.Tensor]:
    """Returns the fake tensors of a node's results."""
    found = value(node)
    listed = found if isinstance(found, tuple | list) else [found]
    return [x for x in listed if isinstance(x, torch.Tensor)]


def largest_size(node: Node) -> int:
    """Returns the number of elements in a node's largest result."""
    return max(map(element_count, results(node)), default=0)


def is_op(node: Node) -> bool:
    """Tells ops from the picking of a result and from arithmetic on sizes."""
    return (
        node.op == "call_function" and node.target is not operator.getitem and bool(results(node))
    )


def arguments(node: Node) -> dict[str, Any]:
    """Returns an ATen node's arguments in the order of its schema, defaults included."""
    return {
        formal.name: node.args[i]
        if i < len(node.args)
        else node.kwargs.get(formal.name, formal.default_value)
        for i, formal in enumerate(node.target._schema.arguments)
    }


def working_type(node: Node) -> torch.dtype:
    """Returns the type that an op's operands are converted to."""
    types = RULES[str(node.target)].types
    if types is Types.FIRST:
        return results(node.args[0])[0].dtype
    if types is not Types.PROMOTED:
        return results(node)[0].dtype
    # Promotion tells three sorts apart: numbers, tensors of rank 0, and other tensors.
    operands = [example(value(x)) if isinstance(x, Node) else x for x in node.args]
    return torch.result_type(operands[0], operands[-1])


def _operand_objection(operand: Any) -> str | None:
    if isinstance(operand, torch.Tensor):
        return objection(operand)
    if isinstance(operand, torch.SymInt | torch.SymFloat):
        # A region is traced again for each value, which suits sizes but not a learning rate.
        from_sizes = all(symbol.is_integer for symbol in operand.node.expr.free_symbols)
        if from_sizes and example(operand) is not None:
            return None
    elif isinstance(operand, int | float):
        return None
    return "a number is known only at run time"


def _find_device(graph: torch.fx.Graph) -> torch.device:
    """The graph's first GPU, if it has one. A region runs on one device."""
    devices = (x.device for node in graph.nodes for x in results(node))
    return next((each for each in devices if each.type == "cuda"), torch.device("cpu"))


def _multiplies_bfloat16() -> bool:
    return bool(torch.cpu._is_amx_tile_supported() or torch.cpu._is_avx512_bf16_supported())


def _ignores_strides(user: Node, node: Node) -> bool:
    """A write to a part of a tensor is a copy with that part's strides, and then a scatter."""
    return user.target in _SCATTERS and user.args[0] is not node and user.args[1] is node


def _objection(node: Node, device: torch.device, is_inference: bool) -> str | None:
    rule = RULES.get(str(node.target))
    if rule is None:
        return "Scull has no lowering for it"
    produced = results(node)
    if not produced:
        return "it has no result"
    named = torch.fx.map_arg(arguments(node), value)
    operands = [value(x) for x in node.all_input_nodes]
    if "batch_norm" in node.target.__name__:
        # Outside training its saved statistics are empty, and nothing reads them.
        produced, operands = produced[:1], [named["input"], named.get("grad_out", named["input"])]
    for operand in (*operands, *produced):
        if reason := _operand_objection(operand):
            return reason
    # PyTorch lets a number on the CPU meet tensors anywhere.
    tensors = [x for x in operands if isinstance(x, torch.Tensor) and (x.ndim or not x.is_cpu)]
    if any(x.device != device for x in (*tensors, *produced)):
        return f"a tensor is not on {device}, where Scull runs this graph"
    if device.type == "cuda" and (rule.is_for_cpu or rule.is_product):
        return "on a GPU it stays with PyTorch"
    # A region is traced for each size, which takes longer than one inference with a whole model.
    if is_inference and rule.is_product and has_free_symbols((*tensors, *produced)):
        return "its sizes change"
    if rule.is_product and produced[0].dtype == torch.bfloat16 and _multiplies_bfloat16():
        return "PyTorch uses this CPU's instructions for bfloat16"
    if rule.is_product and produced[0].dtype == torch.bool:
        return "it multiplies masks"
    if any(isinstance(x, complex) for x in named.values()):
        return "Scull has no complex numbers"
    if named.get("pin_memory"):
        return "its result is pinned"
    if rule.types is Types.FLOAT and not produced[0].is_floating_point():
        return "its lowering is for floats"
    if (
        rule.kind is not Kind.VIEW
        and any(dense_order(x) is None or example(x.storage_offset()) != 0 for x in produced)
        and not all(_ignores_strides(user, node) for user in node.users)
    ):
        return "its result is not dense"
    return rule.refuse(named) if rule.refuse else None


def classify(
    graph: torch.fx.Graph, is_inference: bool = False
) -> tuple[dict[Node, Kind], dict[Node, str]]:
    """Returns the kind of each node that Scull can take, and the reason for each that it cannot."""
    kinds: dict[Node, Kind] = {}
    reasons: dict[Node, str] = {}
    device = _find_device(graph)
    for node in graph.nodes:
        if node.op != "call_function":
            continue
        if node.target is operator.getitem:
            if whole := kinds.get(node.args[0]):
                kinds[node] = whole if whole is Kind.VIEW else Kind.PART
        elif reason := _objection(node, device, is_inference):
            reasons[node] = reason
        else:
            kinds[node] = RULES[str(node.target)].kind
    return kinds, reasons
